#pragma once

#include <string>
#include <vector>

namespace quantilepath {

/// The instructions that the core in use was compiled for: "baseline", "avx2" or "avx512". The
/// shared library chooses at its first call, and throws std::runtime_error from every call if the
/// environment variable QUANTILEPATH_INSTRUCTION_SET asks for a build that cannot run here.
std::string instruction_set();

/// The builds to choose from: those that are installed and that this processor runs, from the
/// slowest to the fastest.
std::vector<std::string> supported_instruction_sets();

}  // namespace quantilepath
