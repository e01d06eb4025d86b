#include "lab/runtime/kernels/matrix.h"

#include <sys/mman.h>

#include <cstdint>

namespace cled::lab {

Floats::Floats(std::size_t size)
    : size_(size), data_(static_cast<float*>(operator new(size * sizeof(float), kAlignment))) {
  // Huge pages spare most page faults, and keep a panel from colliding with itself in the cache.
  // It is only advice, so a refusal does no harm.
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const std::size_t bytes = size * sizeof(float);
  if (bytes < kHugePage / 16) return;
  const std::size_t before = reinterpret_cast<std::uintptr_t>(data()) % kHugePage;
  madvise(reinterpret_cast<char*>(data()) - before,
          (before + bytes + kHugePage - 1) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace cled::lab
