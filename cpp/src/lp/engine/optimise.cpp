#include "lp/engine/optimise.hpp"

#include "base/precision_failure.hpp"
#include "quantilepath/errors.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

bool release_artificial(Simplex& simplex, Index column) {
  const Index artificial = simplex.model().first_artificial + column;
  if (simplex.states().status[artificial] != kBasic) return false;
  const std::vector<Index>& rows = simplex.basis().rows();
  const auto position = rows[column] == artificial
                            ? column
                            : std::find(rows.begin(), rows.end(), artificial) - rows.begin();
  simplex.release_artificial(static_cast<Index>(position));
  return true;
}

// Throws Infeasible. At the optimum of phase 1, the constraints with a nonzero multiplier cannot
// all hold: the multipliers are a Farkas certificate.
[[noreturn]] void report_conflict(Simplex& simplex) {
  const Model& model = simplex.model();
  std::vector<Real> multipliers(model.rows, Real{0});
  for (Index row = model.first_constraint; row < model.first_artificial; ++row) {
    if (simplex.states().status[row] == kUpper) multipliers[row] = 1;
  }
  for (Index position = 0; position < model.columns; ++position) {
    multipliers[simplex.basis().rows()[position]] = simplex.multipliers().value(position).slope;
  }
  Infeasible error;
  for (Index index = 0; index < model.shape.inequalities; ++index) {
    if (multipliers[model.first_constraint + index] > kTolerance.flat_slope)
      error.inequality_rows.push_back(index);
  }
  for (Index index = 0; index < model.shape.equalities; ++index) {
    // The two halves of an equality may cancel.
    const Index row = model.first_equality + index;
    if (abs(multipliers[row] - multipliers[row + model.shape.equalities]) > kTolerance.flat_slope) {
      error.equality_rows.push_back(index);
    }
  }
  throw Infeasible(error);
}

// Pivots the row out, or snaps its multiplier to the bound. Returns false if only a recomputation
// can tell which is right.
bool try_to_pivot(Simplex& simplex, const Leaving& leaving) {
  Multipliers& multipliers = simplex.multipliers();
  const Real parameter = simplex.parameter();
  const Verdict verdict = simplex.open_edge(leaving, parameter);
  if (verdict != Verdict::kLeaves) return verdict == Verdict::kStays;

  const bool is_alternative = multipliers.pricing() == Pricing::kAlternativeOptimum;
  // At lambda = 0 the optimum of least penalty is the optimum at a lambda just above. A long step
  // towards it can cross many penalty rows at once, while any observation stops it.
  const Real towards_least = parameter == 0 ? kJustAboveZero * leaving.excess.slope : Real{0};
  const Real descent = is_alternative ? towards_least : multipliers.descent(leaving, parameter);
  const bool must_pivot =
      is_alternative || parameter >= kInfiniteParameter || descent > kSnappedDescent;
  const std::optional<Step> step = simplex.ratio_test(leaving, descent, must_pivot);
  if (!step && simplex.is_unbounded(leaving.side, parameter)) throw Unbounded();
  if (!step && simplex.excuse_unblocked(leaving, parameter)) return true;
  if (!step || simplex.residuals().has_missed_rows()) {
    if (simplex.is_fresh()) throw PrecisionFailure(Cause::kUnblockedStep, "no row stops a descent");
    return false;
  }
  if ((step->is_negligible && !must_pivot) || simplex.is_futile(leaving, *step, parameter)) {
    multipliers.snap_to_bound(leaving, parameter);
  } else {
    simplex.pivot(leaving, *step);
  }
  return true;
}

std::vector<Index> violated_constraints(const Simplex& simplex) {
  std::vector<Index> rows;
  for (Index row = simplex.model().first_constraint; row < simplex.model().first_artificial;
       ++row) {
    if (simplex.states().status[row] == kUpper) rows.push_back(row);
  }
  return rows;
}

// Throws DistantStart if the optimum is likely to be more than `most_pivots` away. The artificial
// rows leave first, since their edges cost no penalty and may well meet the constraints. After
// that, each multiplier that is still violated takes about one pivot.
void require_near_optimum(Simplex& simplex, const Budget& budget) {
  for (Index column = 0; column < simplex.model().columns; ++column) {
    release_artificial(simplex, column);
    if (simplex.pivots() > budget.pivots) throw DistantStart();
  }
  // That estimate does not hold in phase 1, where one pivot can mend thousands of multipliers.
  if (simplex.parameter() >= kInfiniteParameter) return;
  Offset expected = simplex.pivots();
  for (Index position = 0; position < simplex.basis().tracked(); ++position) {
    expected += simplex.multipliers().score(position) > 0 ? 1 : 0;
  }
  if (expected > budget.pivots) throw DistantStart();
}

// The intercept's artificial row goes first, so that it is never the one left for a flat direction.
void recompute_and_descend(Simplex& simplex, ColumnScreen& screen, const Budget& budget) {
  simplex.recompute();
  screen.price(Pricing::kViolated, simplex.parameter());
  if (simplex.model().has_intercept) release_artificial(simplex, simplex.model().shape.features);
  if (budget.pivots < kAnyPivots) require_near_optimum(simplex, budget);
  descend(simplex, screen, Pricing::kViolated, budget);
}

// Phase 1: minimises the violation of the constraints. Returns the largest violation that is left,
// or zero if the point is feasible.
double find_feasible_point(Simplex& simplex, ColumnScreen& screen, const Budget& budget) {
  const Model& model = simplex.model();
  const Costs costs = simplex.costs();
  const Real parameter = simplex.parameter();
  simplex.set_costs(costs.for_feasibility(rounded(parameter)), kInfiniteParameter);
  recompute_and_descend(simplex, screen, budget);
  simplex.set_costs(costs, parameter);
  const std::vector<Index> violated = violated_constraints(simplex);
  double conflict = 0;
  for (const Index row : violated) {
    const double violation = rounded(simplex.states().slack[row]);
    if (violation > feasibility_tolerance(model, row, simplex.theta(), simplex.states())) {
      conflict = std::max(conflict, violation);
    }
  }
  for (Index at = 0; conflict == 0 && at < count(violated); ++at)
    simplex.set_status(violated[at], kLower);
  return conflict;
}

}  // namespace

void reoptimise(Simplex& simplex, ColumnScreen& screen, const Budget& budget) {
  constexpr int kMostRepairs = 8;
  for (int repairs = 0;; ++repairs) {
    if (!violated_constraints(simplex).empty() &&
        find_feasible_point(simplex, screen, budget) > 0) {
      throw PrecisionFailure(Cause::kLostFeasibility, "the constraints can no longer be met");
    }
    try {
      recompute_and_descend(simplex, screen, budget);
      return;
    } catch (const LostFeasibility&) {
      if (!kIsExtended || repairs == kMostRepairs) throw;
    }
  }
}

void find_optimum(Simplex& simplex, ColumnScreen& screen, const Budget& budget) {
  if (!violated_constraints(simplex).empty()) {
    const double conflict = find_feasible_point(simplex, screen, budget);
    if (conflict > (kIsExtended ? 0 : kClearConflict)) report_conflict(simplex);
    if (conflict > 0) throw PrecisionFailure(Cause::kBorderline, "the constraints barely conflict");
  }
  reoptimise(simplex, screen, budget);

  // A basic artificial row with a zero multiplier is optimal, but theta is then not a vertex of the
  // real rows.
  bool found_artificial = false;
  for (Index column = 0; column < simplex.model().columns; ++column) {
    found_artificial |= release_artificial(simplex, column);
  }
  if (found_artificial) reoptimise(simplex, screen);
  if (simplex.is_unbounded_along_aliased_columns()) throw Unbounded();
}

void descend(Simplex& simplex, ColumnScreen& screen, Pricing pricing, const Budget& budget) {
  Multipliers& multipliers = simplex.multipliers();
  const Real parameter = simplex.parameter();

  if (multipliers.pricing() != pricing) screen.price(pricing, parameter);
  // A fit only has to be right at its end, where a recomputation checks every row. So its row
  // screen may miss rows on the way.
  constexpr double kFirstOptimism = 0.4;
  constexpr double kOptimismKept = 0.7;  // the factor on the optimism after a missed row
  double optimism = pricing == Pricing::kViolated ? kFirstOptimism : 0;
  simplex.residuals().set_optimism(optimism);
  // Rounds are counted, not pivots, because snapping a multiplier and recomputing make no pivot.
  for (Offset round = 0;; ++round) {
    if (round > patience(simplex.model()))
      throw PrecisionFailure(Cause::kStall, "the pivots make no progress");
    const std::optional<Leaving> leaving = multipliers.best();
    if (!leaving && simplex.is_fresh()) break;
    if (simplex.pivots() > budget.pivots ||
        simplex.basic_observations() > budget.basic_observations) {
      throw DistantStart();
    }
    if (leaving && !simplex.is_due_for_recomputation() && try_to_pivot(simplex, *leaving)) continue;

    simplex.recompute();
    if (!simplex.recomputed().flipped.empty())
      simplex.residuals().set_optimism(optimism *= kOptimismKept);
    screen.price(pricing, parameter);
  }
  simplex.residuals().set_optimism(0);
  if (multipliers.tolerance(parameter) > kTolerance.largest_multiplier_tolerance) {
    throw PrecisionFailure(Cause::kLargeMultipliers, "the multipliers are too large");
  }
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
