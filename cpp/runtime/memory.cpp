#include "runtime/memory.hpp"

#include <sys/mman.h>

namespace krigo {

Allocation allocate_aligned(std::size_t bytes) {
    if (bytes == 0) return {};
    constexpr std::size_t cache_line = 64, huge_page = std::size_t{1} << 21;
    // One fault of a huge page costs less than the small faults of a quarter of it.
    const std::size_t alignment = bytes >= huge_page / 4 ? huge_page : cache_line;
    bytes = (bytes + alignment - 1) / alignment * alignment;
    std::size_t space = bytes + alignment;
    Allocation memory{std::unique_ptr<std::byte[]>(new std::byte[space])};
    memory.start = memory.owner.get();
    std::align(alignment, bytes, memory.start, space);
#ifdef MADV_HUGEPAGE
    if (alignment == huge_page) madvise(memory.start, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

} // namespace krigo
