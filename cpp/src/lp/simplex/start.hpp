#pragma once

#include <exception>
#include <limits>
#include <vector>

#include "base/types.hpp"

namespace quantilepath::detail {

inline constexpr Offset kAnyPivots = std::numeric_limits<Offset>::max();

// How far a trial of a start may go.
struct Budget {
  Offset pivots = kAnyPivots;
  Index basic_observations = std::numeric_limits<Index>::max();
};

// Thrown when a start proves to need more than its budget.
struct DistantStart : std::exception {};

// Where the pivots begin. It is only a guess: any start leads to the same optimal value.
struct Start {
  [[nodiscard]] bool has_multipliers() const { return !multipliers.empty(); }

  std::vector<double> theta;
  bool is_warm = false;        // theta is a vertex of a similar problem
  std::vector<Index> basis{};  // if known: the rows that nearly fit theta, rising
  // If known: by row, the superbasic multiplier that it takes if its residual is zero and it is
  // not basic. Then the observations must not be screened.
  std::vector<double> multipliers{};
  // If known: when each observation that theta fits exactly takes its upper side with probability
  // 1/2 - a . tilt, their multipliers nearly balance those of the others.
  std::vector<double> tilt{};
  Budget budget{};
};

}  // namespace quantilepath::detail
