// The thresholds here were found by timing. None of them can change an optimal value.
#include "plan/plan.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

#include "plan/precision.hpp"
#include "problem/costs.hpp"

namespace quantilepath::detail {
namespace {

template <class Choice, class Names>
Choice named(const Names& names, const std::string& name, const char* what) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end())
    throw std::invalid_argument(std::string("there is no ") + what + " named " + name);
  return static_cast<Choice>(found - names.begin());
}

void require_fit_for(bool suits, const std::string& choice) {
  if (!suits) throw std::invalid_argument("the plan cannot use \"" + choice + "\" on this problem");
}

// Decides whether the basis is a spline, and finds the tails of the divided differences for any
// other basis. Returns the faintest difference (see precision.hpp) that the basis must resolve.
double choose_trend(const Programme& programme, Purpose purpose, const Overrides& overrides,
                    Plan& plan) {
  // A stored path with constraints names its points if it was walked on a spline. If not, its bases
  // need not suit one.
  const bool may_be_spline = purpose != Purpose::kStoredPath || programme.design.has_given_points ||
                             !programme.has_constraints();
  // On a spline basis, a constrained fit takes about one pivot for each point. From an interior
  // start it takes hardly any, but that needs a general basis, in which 31 digits must resolve the
  // rows.
  constexpr Index kFewestPoints = 256;
  constexpr double kFaintestResolved = 1e-20;
  const bool may_start_inside = purpose == Purpose::kFit && programme.has_constraints() &&
                                programme.columns >= kFewestPoints && !overrides.basis;
  double faintest = 0;
  if (may_start_inside) faintest = complete_differences(programme.design, plan.tails);
  if (faintest > kFaintestResolved) return faintest;
  if (may_be_spline && overrides.basis.value_or("spline") == "spline")
    plan.trend = find_trend(programme);
  if (!may_start_inside && (!plan.trend || purpose == Purpose::kSquares)) {
    faintest = complete_differences(programme.design, plan.tails);
  }
  // The squared loss has no spline basis, but finds out for itself when a trend needs more digits.
  return plan.trend ? 1 : faintest;
}

// A pivot costs a dense basis the square of the number of its rows that are not unit rows. It costs
// a sparse basis its fill, which grows with the separate runs of entries in a row of X.
BasisKind best_basis(const Design& design) {
  constexpr Index kSmallBasis = 64;
  constexpr Index kManyCoupledRows = 400;
  constexpr double kRunsThatFillIn = 3.5;
  Index coupled = 0;
  for (Index row = design.first_penalty; row < design.first_artificial; ++row) {
    if (design.entries(row) > 1 && design.entries(row) < design.columns / 8) ++coupled;
  }
  const bool is_small = design.columns <= kSmallBasis && design.first_penalty > 2 * design.columns;
  if (std::min(coupled, design.columns) < kManyCoupledRows &&
      (design.dense_rows > 0 || is_small || design.runs_per_row() > kRunsThatFillIn)) {
    return BasisKind::kDense;
  }
  if (design.dense_rows > 0) return BasisKind::kSchur;
  return design.is_network ? BasisKind::kForest : BasisKind::kSparse;
}

void choose_basis(const Design& design, const Overrides& overrides, Plan& plan) {
  plan.basis = plan.trend ? BasisKind::kSpline : best_basis(design);
  if (!overrides.basis) return;
  if (overrides.basis == kTableauName) {
    plan.basis = BasisKind::kDense;
    return;
  }
  plan.basis = named<BasisKind>(kBasisNames, *overrides.basis, "basis");
  const std::array<bool, kBasisNames.size()> can_serve{true, design.dense_rows > 0,
                                                       design.dense_rows == 0, design.is_network,
                                                       plan.trend != nullptr};
  require_fit_for(can_serve.at(static_cast<std::size_t>(plan.basis)), *overrides.basis);
}

void choose_screens(const Design& design, Purpose purpose, const Overrides& overrides, Plan& plan) {
  // An entry of a sparse row costs about as much as this many packed ones.
  constexpr double kSparseCost = 10;
  // The column screen tracks at least 128 columns, and pays only if that leaves out most.
  constexpr Index kFewestScreenedColumns = 512;
  const Index n = design.first_penalty;
  const Index columns = design.columns;
  const bool is_dense = plan.basis == BasisKind::kDense;
  const double stored = design.dense_rows > 0 ? 0 : static_cast<double>(design.begin(n));
  plan.row_cost = design.dense_rows > 0 ? columns : kSparseCost * stored / n;
  plan.packs_rows = design.dense_rows > 0 || (is_dense && columns <= plan.row_cost);

  // With a row screen, a pivot costs at least one operation for each column. Without one, it costs
  // the entries of the columns that move. A dense column moves all rows, but only on a path are the
  // steps short enough to screen them.
  const bool has_dense_column = std::any_of(design.column_density.begin(),
                                            design.column_density.begin() + design.shape.features,
                                            [](double density) { return density >= 0.5; });
  const bool screening_pays =
      columns < 2 * std::sqrt(stored) ||
      (is_path(purpose) && has_dense_column && !design.reads_single_columns);
  const bool is_tall = is_dense ? n > 2 * columns : n > 4 * columns && screening_pays;
  // Dense rows cannot be found by column, and a spline always screens its rows, in blocks.
  const bool must_screen = design.dense_rows > 0 || plan.trend;
  plan.screens_rows = overrides.screens_rows.value_or(must_screen || plan.packs_rows || is_tall);
  require_fit_for(plan.screens_rows || !must_screen, "no row screen");
  plan.screens_columns =
      is_dense && overrides.screens_columns.value_or(columns > kFewestScreenedColumns);
}

// Each block of pivots in a window ends with a pass over the observations. With very many of them
// for each free column, the row screen costs less.
void choose_windows(const Design& design, Purpose purpose, const Overrides& overrides, Plan& plan) {
  constexpr Index kFewestRows = 64;
  constexpr Index kMostObservationsPerRow = 80;
  if (overrides.basis == kTableauName) {
    require_fit_for(is_path(purpose), kTableauName);
    plan.window_rows = 0;
  } else if (purpose != Purpose::kSquares && plan.basis == BasisKind::kDense && !overrides.basis) {
    const Index checked = plan.packs_rows ? design.first_penalty : 0;
    const Index rows = std::max(kFewestRows, checked / kMostObservationsPerRow);
    // The tableau must be computed first, which takes some further pivots to repay.
    if (rows + rows / 4 <= design.columns) plan.window_rows = rows;
  }
  // A further stretch must start with a fit. At a large df that costs half of the whole path,
  // unless X is tall.
  constexpr Index kLargeDf = 400;
  constexpr Index kMostObservationsPerColumn = 8;
  plan.shares_products = plan.may_use_windows() && design.dense_rows >= kLargeDf &&
                         design.columns >= kLargeDf &&
                         design.dense_rows / kMostObservationsPerColumn <= design.columns;
}

// With heavy ties, a seventh of many rows usually has the very same optimum.
bool subsample_pays(const Programme& programme) {
  constexpr Index kFewestRows = 20000;
  constexpr Index kFewestPerColumn = 200;
  return programme.dense_rows >= kFewestRows &&
         programme.dense_rows / kFewestPerColumn >= programme.columns;
}

// Each Newton step solves a dense system in the columns, and sweeps the penalties and constraints.
bool smoothing_pays(const Programme& programme, const Plan& plan) {
  constexpr Index kFewestRows = 600;
  constexpr Index kMostColumns = 1500;
  const Index n = programme.first_penalty;
  return !plan.is_sparse() && plan.least_precision == kStandard && programme.columns >= 2 &&
         programme.columns <= kMostColumns && n >= std::max(kFewestRows, 8 * programme.columns) &&
         programme.first_artificial - n <= n / 4;
}

// Conjugate gradients keep all rows but the unit ones as the observations are kept, so most must be
// observations. Sparse rows are cheap to multiply out, so it takes more columns to gain.
bool suits_rough_steps(const Programme& programme, const Plan& plan) {
  constexpr Index kFewestColumns = 400;
  constexpr Index kFewestSparseColumns = 800;
  const bool is_large = programme.dense_rows > 0
                            ? programme.columns >= std::min(kFewestColumns, programme.dense_rows)
                            : programme.columns >= kFewestSparseColumns && !plan.is_sparse();
  if (!is_large) return false;
  Index general = 0;
  for (Index row = programme.first_penalty; row < programme.first_artificial; ++row) {
    general += programme.unit_column(row) < 0 ? 1 : 0;
  }
  return general <= programme.first_penalty / 4;
}

// The work of an interior start, as a number of dense entries.
double entries_to_read(const Programme& programme, const Plan& plan) {
  constexpr double kSparseCost = 4;
  return plan.packs_rows || !plan.solves_steps_roughly
             ? 1.0 * programme.first_penalty * programme.columns
             : kSparseCost * static_cast<double>(programme.begin(programme.first_penalty));
}

// With a dense basis, pivots take a time that grows about as df^2.5, and an interior point one that
// grows with the entries of X. The trial ends near the df at which the two are equal.
void limit_trial(const Programme& programme, Plan& plan) {
  constexpr Offset kSparseTrialPivots = 40;
  if (plan.is_sparse()) {
    plan.trial_pivots = kSparseTrialPivots;
    return;
  }
  const double n = programme.first_penalty;
  const double p = programme.columns;
  plan.trial_df = static_cast<Index>(std::pow(entries_to_read(programme, plan), 0.375) *
                                     std::sqrt(std::min(p / n, 1.0)));
}

// The path is the better way to a fit only through windows, and only if its top, where the lasso
// holds nearly all columns, takes no work. On a tall X it takes a pivot for every row that the fit
// crosses, where a fit takes long steps.
bool walk_pays(const Programme& programme, const Plan& plan) {
  constexpr Index kFewestColumns = 400;
  return plan.may_use_windows() && plan.least_precision == kStandard &&
         programme.first_penalty / 2 <= programme.columns && programme.columns >= kFewestColumns &&
         programme.design.difference_order == 0 &&
         programme.shape.penalties >= 0.9 * programme.columns && programme.linear.empty();
}

// A path takes a time that grows as df^2, and rough interior steps one that grows with the entries
// of X. Near a df of n the path's pivots crowd, which only a very wide X makes up for.
void limit_walk(const Programme& programme, Plan& plan) {
  constexpr double kLeastDf = 128;
  plan.least_path_df = kLeastDf;
  if (!plan.solves_steps_roughly) return;
  const double n = programme.first_penalty;
  const double p = programme.columns;
  plan.most_path_df =
      std::min(0.3 * std::sqrt(entries_to_read(programme, plan)), 0.6 * n + 0.01 * p);
}

// An interior start saves pivots, so it gains nothing where most of the time goes on passes over
// the rows.
bool interior_point_pays(const Programme& programme, const Plan& plan) {
  constexpr Index kFewestColumns = 60;
  constexpr Index kFewestRows = 100;
  const Index n = programme.first_penalty;
  const bool passes_dominate = n / 4 / std::max(programme.columns, 1) > programme.columns;
  const bool is_large = plan.solves_steps_roughly && n >= kFewestRows;
  const bool dense_gains = plan.basis == BasisKind::kDense && !passes_dominate &&
                           (n > programme.columns || is_large) && plan.least_precision == kStandard;
  return programme.columns >= kFewestColumns && (dense_gains || plan.basis == BasisKind::kSparse);
}

// Pivots that join small pieces of a series are cheaper than those that split large ones, so a
// start through all the points pays if the optimum has short pieces.
bool interpolation_pays(const Programme& programme, double parameter) {
  constexpr Index kFewestRows = 256;
  const Index order = programme.design.difference_order;
  if (programme.first_penalty < kFewestRows || programme.shape.penalties == 0 || order == 0)
    return false;
  // Shape constraints on constant pieces take few pivots from a flat start.
  if (order == 1 && programme.has_constraints()) return false;
  // Only the penalties that join columns make pieces.
  double weight = 0;
  Index joins = 0;
  for (Index row = programme.first_penalty; row < programme.first_constraint; ++row) {
    if (programme.entries(row) < 2) continue;
    weight += programme.weight[row];
    ++joins;
  }
  const double piece_length = std::pow(parameter * weight / std::max(joins, 1), 1 / (order - 0.5));
  return piece_length <= std::sqrt(programme.columns) / 2;
}

void choose_guesses(const Programme& programme, Purpose purpose, double parameter,
                    const Overrides& overrides, Plan& plan) {
  const bool is_fit = purpose == Purpose::kFit;
  const bool is_finite = parameter < kInfiniteParameter;
  const bool has_plain_costs = programme.linear.empty() && programme.row_tau.empty();
  constexpr Index kFewestSubsampled = 128;
  // A spline basis always starts from one polynomial.
  std::array<bool, kGuessNames.size()> can{};
  if (!plan.trend && programme.columns > 0) {
    can[kSubsample] = is_fit && has_plain_costs && programme.dense_rows >= kFewestSubsampled;
    can[kSmoothed] = is_finite;
    can[kWalk] = can[kTrial] = can[kInterior] = is_fit && is_finite;
    can[kInterpolating] = is_fit && programme.design.reads_single_columns;
  }
  if (can[kInterior]) {
    plan.solves_steps_roughly = suits_rough_steps(programme, plan);
    limit_trial(programme, plan);
    limit_walk(programme, plan);
  }
  if (overrides.starts) {
    plan.are_guesses_forced = true;
    for (const std::string& name : *overrides.starts) {
      const auto guess = named<Guess>(kGuessNames, name, "start");
      require_fit_for(can.at(guess), name);
      plan.tries.at(guess) = true;
    }
    return;
  }
  plan.tries[kSubsample] = can[kSubsample] && subsample_pays(programme);
  plan.tries[kSmoothed] = can[kSmoothed] && smoothing_pays(programme, plan);
  plan.tries[kWalk] = can[kWalk] && !plan.tries[kSmoothed] && walk_pays(programme, plan);
  plan.tries[kInterior] = can[kInterior] && interior_point_pays(programme, plan);
  // After smoothing, the pull of each column tells well enough whether an interior point will pay.
  const bool may_stay_small = plan.is_sparse()
                                  ? programme.design.difference_order > 0
                                  : plan.solves_steps_roughly && !plan.tries[kSmoothed];
  plan.tries[kTrial] = plan.tries[kInterior] && may_stay_small && programme.shape.penalties > 0;
  plan.tries[kInterpolating] = can[kInterpolating] && interpolation_pays(programme, parameter);
}

}  // namespace

Plan choose_plan(const Programme& programme, Purpose purpose, double lambda,
                 const Overrides& overrides) {
  Plan plan;
  const double faintest_difference = choose_trend(programme, purpose, overrides, plan);
  choose_basis(programme.design, overrides, plan);
  choose_screens(programme.design, purpose, overrides, plan);
  choose_windows(programme.design, purpose, overrides, plan);
  const double parameter = Objective::in_lambda(programme).from_user(lambda);
  choose_precision(programme, purpose, parameter, faintest_difference, plan);
  if (overrides.precision) {
    const auto forced = named<Precision>(kPrecisionNames, *overrides.precision, "precision");
    require_fit_for(forced >= plan.least_precision, *overrides.precision);
    plan.least_precision = forced;
  }
  choose_guesses(programme, purpose, parameter, overrides, plan);
  return plan;
}

std::vector<Attempt> order_attempts(const Programme& programme, const Plan& plan, Index moving) {
  const bool is_forced = plan.are_guesses_forced;
  // No more columns can be free than there are observations.
  const double expected_df = moving / (1 + static_cast<double>(moving) / programme.first_penalty);
  const bool may_walk = plan.tries[kWalk] && (is_forced || expected_df > plan.least_path_df);
  // A sparse start that looks far may be near, and a dense one that looks near may be far. Only in
  // those cases is a trial worth its pivots.
  const bool looks_far = 2 * moving >= programme.columns;
  const bool is_in_doubt = plan.is_sparse() ? looks_far : !looks_far;

  const bool is_worth_a_trial = plan.tries[kTrial] && is_in_doubt && !is_forced;
  std::vector<Attempt> attempts;
  if (may_walk && plan.tries[kInterior] && (expected_df <= plan.most_path_df || is_worth_a_trial)) {
    attempts.push_back({kWalk, true});
  } else if (plan.tries[kTrial] && (is_in_doubt || is_forced)) {
    attempts.push_back({kTrial});
  }
  if (plan.tries[kInterior] && (looks_far || !attempts.empty())) attempts.push_back({kInterior});
  if (may_walk) attempts.push_back({kWalk});
  return attempts;
}

Statistics describe(const Plan& plan) {
  Statistics statistics;
  statistics.basis = kBasisNames.at(static_cast<std::size_t>(plan.basis));
  statistics.screens_rows = plan.screens_rows;
  statistics.screens_columns = plan.screens_columns;
  return statistics;
}

}  // namespace quantilepath::detail
