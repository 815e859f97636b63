#include "lp/engine/degrees_of_freedom.hpp"

#include "base/precision_failure.hpp"
#include "linalg/echelon.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

DegreesOfFreedom::DegreesOfFreedom(Simplex& simplex)
    : simplex_(simplex),
      model_(simplex.model()),
      noise_(std::max(kTolerance.singular, model_.plan.has_fine_scales ? 0 : kRoundedData)),
      expansion_(model_.columns) {
  for (Index row = model_.first_penalty; row < model_.first_constraint && !model_.plan.trend;
       ++row) {
    can_track_rank_ &= model_.entries(row) <= 3;
  }
}

// How much the degenerate penalty and constraint rows add to the rank of the basic ones. That is
// the rank of their expansions at the positions of the basic observations. Random sums of the rows
// reveal a rank of r in r + 1 transposed solves.
Index DegreesOfFreedom::rank_of_degenerate_rows() {
  Basis& basis = simplex_.basis();
  Combination degenerate;
  std::vector<std::uint8_t> is_pinned(model_.columns);
  for (Index row = model_.first_penalty; row < model_.first_artificial; ++row) {
    if (!is_degenerate(row)) continue;
    degenerate.push_back({row, 0});
    if (const Index column = model_.unit_column(row); column >= 0) is_pinned[column] = 1;
  }
  // A basic observation that reads one column adds one to the rank, with no solve, if a degenerate
  // bound fixes that column. A count of zero under a bound at zero does so.
  Index repeated = 0;
  std::vector<Index> observations;
  for (Index position = 0; position < model_.columns; ++position) {
    const Index row = basis.rows()[position];
    if (!model_.is_observation(row)) continue;
    if (row >= model_.dense_rows && model_.entries(row) == 1 &&
        is_pinned[model_.design.sparse.indices[model_.begin(row)]] != 0) {
      ++repeated;
    } else {
      observations.push_back(position);
    }
  }

  Echelon echelon;
  while (echelon.rank() < std::min(count(degenerate), count(observations))) {
    for (Term& term : degenerate) term.factor = random_.uniform() - 0.5;
    basis.solve_transposed_for(degenerate, expansion_);
    Vector weights = expansion_.values(observations);
    const double noise = noise_ * std::max(largest_magnitude(weights), 1.0);
    if (!echelon.add(std::move(weights), noise)) break;
  }
  return repeated + echelon.rank();
}

// Tests whether the basic penalty and constraint rows still span the degenerate ones. Pivots keep
// every degenerate row in the span of those and of the rows that have changed, so it is enough to
// expand a random sum of the changed ones.
void DegreesOfFreedom::watch() {
  if (!basis_spans_degenerate_rows_ || model_.plan.trend ||
      simplex_.residuals().degenerate_penalties_and_constraints() == 0)
    return;
  simplex_.residuals().take_changed_rows(changed_);
  Combination degenerate;
  for (const Index row : changed_) {
    if (is_degenerate(row)) degenerate.push_back({row, 1 + random_.uniform()});
  }
  if (degenerate.empty()) return;
  simplex_.basis().solve_transposed_for(degenerate, expansion_);
  for_each_position(expansion_, [this, rows = simplex_.basis().rows().data()](Index position) {
    basis_spans_degenerate_rows_ &=
        !model_.is_observation(rows[position]) || abs(expansion_.values[position]) <= noise_;
  });
}

Index DegreesOfFreedom::degrees_of_trend() {
  Residuals& residuals = simplex_.residuals();
  // The differences alone are independent, so each degenerate one takes away a degree.
  if (model_.first_constraint == model_.first_artificial) {
    return simplex_.basic_observations() - residuals.degenerate_penalties_and_constraints();
  }
  if (!spline_) spline_ = std::make_unique<SplineDegrees>(model_);
  residuals.take_changed_rows(changed_);
  return std::min(spline_->dimension(residuals, changed_), simplex_.basic_observations());
}

Index DegreesOfFreedom::degrees() {
  Residuals& residuals = simplex_.residuals();
  if (residuals.degenerate_penalties_and_constraints() == 0) return simplex_.basic_observations();
  if (model_.plan.trend) return degrees_of_trend();
  watch();
  if (basis_spans_degenerate_rows_) return simplex_.basic_observations();
  try {
    // For one vertex with few degrees, a rank tracker costs more to build than it saves.
    constexpr Index kFewDegrees = 200;
    if (can_track_rank_ && (ranked_at_ >= 0 || simplex_.basic_observations() > kFewDegrees)) {
      residuals.take_changed_rows(changed_);
      if (!rank_tracker_) build();
      follow_changes();
      return model_.columns - flat_directions_ - rank_;
    }
  } catch (const PrecisionFailure&) {
    // Many changes leave placeholders that can spoil a rank tracker. A new one has none.
    rank_tracker_.reset();
  }
  // A pivot that leaves the same rows degenerate does not move them, and so keeps their rank.
  if (ranked_at_ != residuals.degeneracy_changes()) degenerate_rank_ = rank_of_degenerate_rows();
  ranked_at_ = residuals.degeneracy_changes();
  return simplex_.basic_observations() - degenerate_rank_;
}

void DegreesOfFreedom::follow_changes() {
  const Residuals& residuals = simplex_.residuals();
  for (const Index row : changed_) {
    if (is_tight_[row] != 0 || !residuals.is_tight(row)) continue;
    is_tight_[row] = 1;
    ++(rank_tracker_->hold(row) ? rank_ : dependent_);
  }
  // Dependent rows go first, so that none of them is brought in only to be dropped.
  for (const bool takes_held : {false, true}) {
    for (const Index row : changed_) {
      if (is_tight_[row] != 0 && !residuals.is_tight(row) &&
          (takes_held || !rank_tracker_->holds(row))) {
        remove(row);
      }
    }
  }
}

void DegreesOfFreedom::build() {
  rank_ = dependent_ = 0;

  is_tight_.assign(model_.rows, 0);
  product_.assign(model_.rows, 0);
  std::vector<Index> tight;
  for (Index row = model_.first_penalty; row < model_.first_artificial; ++row) {
    if (simplex_.residuals().is_tight(row)) tight.push_back(row);
  }
  rank_tracker_ = std::make_unique<RankTracker>(model_);
  rank_tracker_->span(tight);
  for (const Index row : tight) {
    is_tight_[row] = 1;
    ++(rank_tracker_->holds(row) ? rank_ : dependent_);
  }
  const auto& status = simplex_.states().status;
  flat_directions_ = static_cast<Index>(
      std::count(status.begin() + model_.first_artificial, status.end(), kBasic));
}

void DegreesOfFreedom::remove(Index row) {
  is_tight_[row] = 0;
  if (!rank_tracker_->holds(row)) {
    --dependent_;
    return;
  }
  rank_tracker_->let_go(row);
  --rank_;
  if (dependent_ == 0) return;

  // A dependent row that moves along this row's edge was a combination that included this row, so
  // it takes its place.
  const Direction& direction = rank_tracker_->solve_for_edge(rank_tracker_->position_of(row));
  const SparseMatrix& columns = model_.by_column;
  touched_.clear();
  for (Index k = 0; k < direction.size; ++k) {
    const Index column = direction.columns[k];
    for (Offset at = model_.first_penalty_or_constraint_entry(column); at < columns.end(column);
         ++at) {
      const Index other = columns.indices[at];
      if (is_tight_[other] == 0 || rank_tracker_->holds(other)) continue;
      product_[other] += direction.values[k] * entry_by_column(model_, at);
      touched_.push_back(other);
    }
  }
  Index best = -1;
  Real largest = kTolerance.singular * direction.largest;
  for (const Index other : touched_) {
    if (const Real size = abs(std::exchange(product_[other], Real{0})); size > largest) {
      largest = size;
      best = other;
    }
  }
  if (best < 0) return;
  rank_tracker_->replace(rank_tracker_->position_of(row), best);
  ++rank_;
  --dependent_;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
