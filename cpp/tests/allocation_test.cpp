// A pivot allocates nothing: only buffers that grow, and checkpoints, do.
#include "problems.hpp"

#ifdef __GLIBC__
namespace {
std::int64_t allocations = 0;
}

// NOLINTBEGIN: Eigen calls malloc itself, so counting in operator new would miss it.
extern "C" void* __libc_malloc(std::size_t size);
extern "C" void* malloc(std::size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}
// NOLINTEND

int main() {
  using quantilepath::tests::Data;
  quantilepath::tests::Tally tally;
  for (const Data& data : {Data(40000, 10, 1, 0, false), Data(3000, 3000, 0, 3, false)}) {
    const std::int64_t before = allocations;
    const std::int64_t pivots = quantilepath::fit_path(data.problem()).record().pivots;
    const std::int64_t made = allocations - before;
    tally.expect(made > 0 && made < pivots / 5,
                 std::to_string(made) + " allocations in " + std::to_string(pivots) + " pivots");
  }
  return tally.finish();
}
#else
int main() { return 77; }
#endif
