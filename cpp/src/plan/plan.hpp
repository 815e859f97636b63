#pragma once

#include <array>
#include <limits>
#include <memory>
#include <vector>

#include "plan/trend_layout.hpp"
#include "problem/programme.hpp"
#include "quantilepath/plan.hpp"

namespace quantilepath::detail {

// Each enumeration has the order of its names, which are those of `Overrides` and `Statistics`.
enum class BasisKind : std::uint8_t { kDense, kSchur, kSparse, kForest, kSpline };
inline constexpr std::array kBasisNames{"dense", "schur", "sparse", "forest", "spline"};

// The guesses at an optimum, in the order in which a fit tries them; see lp/start/guesses.hpp.
enum Guess : std::uint8_t { kSubsample, kSmoothed, kTrial, kInterior, kInterpolating };
inline constexpr std::array kGuessNames{"subsample", "smoothed", "trial", "interior",
                                        "interpolating"};

inline constexpr std::array kPrecisionNames{"double", "double-double", "quad-double"};

// How a programme is to be solved.
struct Plan {
  // Whether the basis is factorised as a general sparse matrix would be, row by row.
  [[nodiscard]] bool is_sparse() const {
    return basis == BasisKind::kSparse || basis == BasisKind::kForest;
  }

  BasisKind basis = BasisKind::kDense;
  std::unique_ptr<const TrendLayout> trend;  // set if the basis is a spline
  // What the design's sparse entries lack of exact divided differences; empty if nothing is
  // lacking. The spline basis has no need of it, since it works from the points.
  std::vector<Tail> tails;

  // Whether the ratio test looks only at the observations near the fit. If not, it finds those
  // that move through the columns that do.
  bool screens_rows = true;
  bool packs_rows = true;  // whether screened rows are full enough to be multiplied as dense ones
  double row_cost = 0;     // of a product with an observation, in packed entries
  // Whether a pivot may track only the multipliers that are near their bounds.
  bool screens_columns = false;

  std::array<bool, kGuessNames.size()> tries{};  // by `Guess`
  // A trial ends once it has taken more pivots, or interpolates more observations, than these.
  Offset trial_pivots = std::numeric_limits<Offset>::max();
  Index trial_df = std::numeric_limits<Index>::max();
  bool solves_steps_roughly = false;  // those of an interior start, by conjugate gradients
  bool are_guesses_forced = false;    // then none is passed over because it seems not to pay

  // Above standard if the scales within the problem lie too far apart for that.
  Precision least_precision = kStandard;
  // Whether that is so of the coefficients, so that even tiny ones matter.
  bool has_fine_scales = false;
};

// Every choice that is made before the first pivot. `lambda` is where the work begins, in the
// user's units.
Plan choose_plan(const Programme& programme, Purpose purpose, double lambda,
                 const Overrides& overrides);

// The plan's part of the statistics.
Statistics describe(const Plan& plan);

}  // namespace quantilepath::detail
