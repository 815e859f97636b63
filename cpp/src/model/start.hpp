#pragma once

#include <vector>

#include "model/types.hpp"

namespace quantilepath::detail {

// Where the pivots begin. It is only a guess: any start leads to the same optimal value.
struct Start {
  std::vector<double> theta;
  bool is_warm = false;        // theta is a vertex of a similar problem
  std::vector<Index> basis{};  // if known: independent rows that nearly fit theta, rising
};

}  // namespace quantilepath::detail
