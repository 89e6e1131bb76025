#include "runtime/memory.hpp"

#include <sys/mman.h>

#include <array>
#include <atomic>

namespace krigo {
namespace {

constexpr std::size_t cache_line = 64, huge_page = std::size_t{1} << 21;

// The system zeroes a fresh huge page, which takes as long as a likelihood of 250 rows. So a few
// blocks of just that size are kept for the next call.
std::array<std::atomic<std::byte*>, 4> spare_blocks{};

} // namespace

Allocation::Allocation(std::size_t bytes) {
    if (bytes == 0) return;
    // One fault of a huge page costs less than the small faults of a quarter of it.
    const std::size_t alignment = bytes >= huge_page / 4 ? huge_page : cache_line;
    size_ = (bytes + alignment - 1) / alignment * alignment;
    for (auto& spare : spare_blocks)
        if (size_ == huge_page && !owner_) owner_.reset(spare.exchange(nullptr));
    std::size_t space = size_ + alignment;
    const bool fresh = !owner_;
    if (fresh) owner_.reset(new std::byte[space]);
    start_ = owner_.get();
    std::align(alignment, size_, start_, space);
#ifdef MADV_HUGEPAGE
    if (fresh && alignment == huge_page) madvise(start_, size_, MADV_HUGEPAGE);
#endif
}

Allocation::~Allocation() {
    for (auto& spare : spare_blocks)
        if (size_ == huge_page && owner_) owner_.reset(spare.exchange(owner_.release()));
}

} // namespace krigo
