#include "quantilepath/instruction_set.hpp"

namespace quantilepath {

std::string instruction_set() {
#if defined(__AVX512F__)
  return "avx512";
#elif defined(__AVX2__)
  return "avx2";
#else
  return "baseline";
#endif
}

// This serves the static library. The shared one has several builds, and answers for itself.
std::vector<std::string> supported_instruction_sets() { return {instruction_set()}; }

}  // namespace quantilepath
