#pragma once

#include <exception>
#include <limits>
#include <vector>

#include "base/types.hpp"

namespace quantilepath::detail {

inline constexpr Offset kAnyPivots = std::numeric_limits<Offset>::max();

// Thrown when a start proves to be more than its `most_pivots` from the optimum.
struct DistantStart : std::exception {};

// Where the pivots begin. It is only a guess: any start leads to the same optimal value.
struct Start {
  [[nodiscard]] bool has_multipliers() const { return !multipliers.empty(); }

  std::vector<double> theta;
  bool is_warm = false;        // theta is a vertex of a similar problem
  std::vector<Index> basis{};  // if known: independent rows that nearly fit theta, rising
  // If known: by row, the multiplier at which it rests if it is tied. Then `basis` may
  // hold dependent rows, or too few, and observations must not be screened.
  std::vector<double> multipliers{};
  // If known: the observations that theta fits exactly about balance the others when each takes
  // its upper side with probability 1/2 - a . tilt.
  std::vector<double> tilt{};
  Offset most_pivots = kAnyPivots;
};

}  // namespace quantilepath::detail
