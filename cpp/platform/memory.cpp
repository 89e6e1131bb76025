#include "platform/memory.hpp"

#include <array>
#include <atomic>
#include <cstring>

#include "platform/system.hpp"

namespace krigo {
namespace {

constexpr std::size_t cache_line = 64, huge_page = std::size_t{1} << 21;

// Faulting in fresh pages can take as long as the likelihood that fills them, so the last few
// blocks of moderate size are kept for the next call. A spare block starts with its size.
std::array<std::atomic<std::byte*>, 4> spare_blocks{};
std::atomic<std::size_t> next_spare{0};

bool is_kept(std::size_t size) { return huge_page <= size && size <= 10 * huge_page; }

void keep(std::byte* block) {
    delete[] spare_blocks[next_spare++ % spare_blocks.size()].exchange(block);
}

std::byte* take_spare(std::size_t size) {
    for (auto& spare : spare_blocks) {
        std::byte* block = spare.exchange(nullptr);
        if (block == nullptr) continue;
        if (std::memcmp(block, &size, sizeof size) == 0) return block;
        delete[] spare.exchange(block);
    }
    return nullptr;
}

} // namespace

Allocation::Allocation(std::size_t bytes) {
    if (bytes == 0) return;
    // One fault of a huge page costs less than the small faults of a quarter of it.
    const std::size_t alignment = bytes >= huge_page / 4 ? huge_page : cache_line;
    size_ = (bytes + alignment - 1) / alignment * alignment;
    if (is_kept(size_)) owner_.reset(take_spare(size_));
    std::size_t space = size_ + alignment;
    const bool fresh = !owner_;
    if (fresh) owner_.reset(new std::byte[space]);
    start_ = owner_.get();
    std::align(alignment, size_, start_, space);
    if (fresh && alignment == huge_page) system::ask_for_huge_pages(start_, size_);
}

Allocation::~Allocation() {
    if (!owner_ || !is_kept(size_)) return;
    std::memcpy(owner_.get(), &size_, sizeof size_);
    keep(owner_.release());
}

} // namespace krigo
