#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>

namespace quantilepath::detail {

// Why a step cannot be trusted. `kCauseNames` has the same order.
enum class Cause : std::uint8_t {
  kSingularBasis,
  kIllConditioned,
  kSmallPivot,
  kNearlyRepeatedColumns,
  kLargeCoefficients,
  kLargeMultipliers,
  kStall,
  kUnblockedStep,
  kDrift,
  kMissedDescent,  // at a point of a path that had been verified
  kLostFeasibility,
  kBorderline,  // between feasible and infeasible, or between bounded and unbounded
  kUnproved,
};

inline constexpr std::array kCauseNames{"singular basis",
                                        "ill-conditioned basis",
                                        "small pivot",
                                        "nearly repeated columns",
                                        "large coefficients",
                                        "large multipliers",
                                        "stall",
                                        "unblocked step",
                                        "drift",
                                        "missed descent",
                                        "lost feasibility",
                                        "borderline problem",
                                        "failed certificate"};

// Thrown when the working precision is too low to trust the next step. api/recovery.hpp decides
// what to do about it.
struct PrecisionFailure : std::runtime_error {
  PrecisionFailure(Cause its_cause, const char* message)
      : std::runtime_error(message), cause(its_cause) {}

  Cause cause;
};

// A recomputation has found a violated constraint, and has given it the status kUpper. Pivots can
// repair that.
struct LostFeasibility : PrecisionFailure {
  LostFeasibility() : PrecisionFailure(Cause::kLostFeasibility, "a constraint is no longer met") {}
};

}  // namespace quantilepath::detail
