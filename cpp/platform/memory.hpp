// Aligned, uninitialised memory.
#pragma once

#include <memory>

#include "platform/arrays.hpp"

namespace krigo {

// Starts on a cache line; a large one starts on a huge page and asks for huge pages.
class Allocation {
public:
    Allocation() = default;
    explicit Allocation(std::size_t bytes);
    Allocation(Allocation&&) = default;
    Allocation& operator=(Allocation&&) = default;
    ~Allocation();

    void* start() const { return start_; }

private:
    std::unique_ptr<std::byte[]> owner_;
    void* start_ = nullptr;
    std::size_t size_ = 0;
};

template <class T>
class Buffer {
public:
    Buffer() = default;
    explicit Buffer(Index size) : memory_(size * sizeof(T)) {}

    T* data() { return static_cast<T*>(memory_.start()); }
    const T* data() const { return static_cast<const T*>(memory_.start()); }
    T& operator[](Index i) { return data()[i]; }
    const T& operator[](Index i) const { return data()[i]; }

private:
    Allocation memory_;
};

} // namespace krigo
