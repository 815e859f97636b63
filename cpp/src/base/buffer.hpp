#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace quantilepath::detail {

// For arrays that can be large: aligned to a cache line, and not zeroed by `resize`. Page faults
// cost more than a pass over such an array, so Linux is asked for huge pages.
template <class T>
struct BufferAllocator {
  using value_type = T;
  static constexpr std::size_t kHugePage = std::size_t{1} << 21U;

  static constexpr std::size_t kSmall = 4096;  // below this many bytes, aligning does not pay

  BufferAllocator() = default;
  template <class U>
  explicit BufferAllocator(const BufferAllocator<U>& /*other*/) {}

  static std::align_val_t alignment(std::size_t size) {
    const std::size_t bytes = size * sizeof(T);
    if (bytes < kSmall) return std::align_val_t{alignof(std::max_align_t)};
    return std::align_val_t{bytes >= kHugePage ? kHugePage : 64};
  }
  T* allocate(std::size_t size) {
    void* memory = ::operator new(size * sizeof(T), alignment(size));
#ifdef __linux__
    if (size * sizeof(T) >= kHugePage) madvise(memory, size * sizeof(T), MADV_HUGEPAGE);
#endif
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t size) { ::operator delete(memory, alignment(size)); }

  template <class U, class... Arguments>
  void construct(U* place, Arguments&&... arguments) {
    if constexpr (sizeof...(Arguments) == 0) {
      ::new (static_cast<void*>(place)) U;
    } else {
      ::new (static_cast<void*>(place)) U(std::forward<Arguments>(arguments)...);
    }
  }

  friend bool operator==(BufferAllocator /*a*/, BufferAllocator /*b*/) { return true; }
  friend bool operator!=(BufferAllocator /*a*/, BufferAllocator /*b*/) { return false; }
};

template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

}  // namespace quantilepath::detail
