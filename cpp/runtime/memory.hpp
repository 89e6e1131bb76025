// Aligned, uninitialised memory.
#pragma once

#include <memory>

#include "runtime/arrays.hpp"

namespace krigo {

struct Allocation {
    std::unique_ptr<std::byte[]> owner;
    void* start = nullptr;
};

// Starts on a cache line; large blocks start on a huge page and ask for huge pages.
Allocation allocate_aligned(std::size_t bytes);

template <class T>
class Buffer {
public:
    Buffer() = default;
    explicit Buffer(Index size) : memory_(allocate_aligned(size * sizeof(T))) {}

    T* data() { return static_cast<T*>(memory_.start); }
    const T* data() const { return static_cast<const T*>(memory_.start); }
    T& operator[](Index i) { return data()[i]; }
    const T& operator[](Index i) const { return data()[i]; }

private:
    Allocation memory_;
};

} // namespace krigo
