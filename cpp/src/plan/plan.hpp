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

// The dense basis of a path that has gone on in windows; see lp/window/windows.hpp.
inline constexpr const char* kTableauName = "tableau";

// The guesses at an optimum, in the order in which a fit tries them; see lp/start/guesses.hpp.
enum Guess : std::uint8_t { kSubsample, kSmoothed, kWalk, kTrial, kInterior, kInterpolating };
inline constexpr std::array kGuessNames{"subsample", "smoothed", "path",
                                        "trial",     "interior", "interpolating"};

inline constexpr std::array kPrecisionNames{"double", "double-double", "quad-double"};

// How a programme is to be solved.
struct Plan {
  // Whether the basis is factorised as a general sparse matrix would be, row by row.
  [[nodiscard]] bool is_sparse() const {
    return basis == BasisKind::kSparse || basis == BasisKind::kForest;
  }

  [[nodiscard]] bool may_use_windows() const {
    return window_rows < std::numeric_limits<Index>::max();
  }

  BasisKind basis = BasisKind::kDense;
  std::unique_ptr<const TrendLayout> trend;  // set if the basis is a spline
  // The tails of the design's sparse entries, which make divided differences exact; empty if all
  // are zero. The spline basis does not need them, since it works from the points.
  std::vector<Tail> tails;

  // Whether the ratio test looks only at the observations near the fit. If not, it looks at those
  // with an entry in a column that moves.
  bool screens_rows = true;
  bool packs_rows = true;  // whether screened rows are full enough to be multiplied as dense ones
  double row_cost = 0;     // of a product with an observation, in packed entries
  // Whether a pivot may track only the multipliers that are near their bounds.
  bool screens_columns = false;
  // A path goes on in windows once its basis has this many general (not unit) rows.
  Index window_rows = std::numeric_limits<Index>::max();
  // Whether threads share the products of one walk. If not, each walks a stretch of lambda.
  bool shares_products = false;

  std::array<bool, kGuessNames.size()> tries{};  // by `Guess`
  // A trial ends once it has taken more pivots, or interpolates more observations, than these.
  Offset trial_pivots = std::numeric_limits<Offset>::max();
  Index trial_df = std::numeric_limits<Index>::max();
  // A fit walks down the path only if its df is expected above the first of these. At the second,
  // the path takes as long as an interior start.
  double least_path_df = 0;
  double most_path_df = 0;
  bool solves_steps_roughly = false;  // those of an interior start, by conjugate gradients
  bool are_guesses_forced = false;    // then none is passed over because it seems not to pay

  // The first precision to try. It is above kStandard if the problem's scales lie too far apart for
  // one double.
  Precision least_precision = kStandard;
  // Whether the scales of the coefficients lie that far apart. Tiny coefficients, residuals and
  // rates then matter, and may not be taken for the rounding of the data.
  bool has_fine_scales = false;
};

// Every choice that is made before the first pivot. `lambda` is where the work begins, in the
// user's units.
Plan choose_plan(const Programme& programme, Purpose purpose, double lambda,
                 const Overrides& overrides);

// What a fit tries after its first guess, in order, until one reaches the optimum.
struct Attempt {
  Guess guess;               // kWalk, kTrial or kInterior
  bool may_give_up = false;  // a walk does so once it is seen to lose to an interior start
};

// `moving` is about how many columns must move from the first guess.
std::vector<Attempt> order_attempts(const Programme& programme, const Plan& plan, Index moving);

// The plan's part of the statistics.
Statistics describe(const Plan& plan);

}  // namespace quantilepath::detail
