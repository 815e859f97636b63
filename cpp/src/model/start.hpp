#pragma once

#include <vector>

#include "model/types.hpp"

namespace quantilepath::detail {

// Where the pivots begin. It is only a guess: any start leads to the same optimal value.
struct Start {
  std::vector<double> theta;
  bool is_warm = false;        // theta is a vertex of a similar problem
  std::vector<Index> basis{};  // if known: independent rows that nearly fit theta, rising
  // If known: by row, the multiplier at which it rests if it is tied. Then `basis` may
  // hold dependent rows, or too few, and observations must not be screened.
  std::vector<double> multipliers{};
};

}  // namespace quantilepath::detail
