#include "lp/engine/degrees_of_freedom.hpp"

#include "base/precision_failure.hpp"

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

// The rank of the tied rows on the edges of the basic observations. Random sums of them reveal it
// in one solve more than that rank.
Index DegreesOfFreedom::rank_of_ties() {
  Basis& basis = simplex_.basis();
  Combination ties;
  std::vector<std::uint8_t> is_pinned(model_.columns);
  for (Index row = model_.first_penalty; row < model_.first_artificial; ++row) {
    if (!is_degenerate(row)) continue;
    ties.push_back({row, 0});
    if (const Index column = model_.unit_column(row); column >= 0) is_pinned[column] = 1;
  }
  // An observation that a tied bound repeats, as a zero count does, adds one without a solve.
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

  std::vector<std::pair<Index, Vector>> echelon;
  while (count(echelon) < std::min(count(ties), count(observations))) {
    for (Term& term : ties) term.factor = random_.uniform() - 0.5;
    basis.solve_transposed_for(ties, expansion_);
    Vector weights = expansion_.values(observations);
    const double noise = noise_ * std::max(largest_magnitude(weights), 1.0);
    for (const auto& [pivot, earlier] : echelon) weights -= earlier * Real{weights[pivot]};
    Index pivot = 0;
    if (weights.cwiseAbs().maxCoeff(&pivot) <= noise) break;
    echelon.emplace_back(pivot, weights / weights[pivot]);
  }
  return repeated + count(echelon);
}

// Pivots among ties keep every tied row in the span of the basic penalty or constraint rows and the
// changed ones, so a random sum of those tells.
void DegreesOfFreedom::watch() {
  if (!ties_are_spanned_ || model_.plan.trend ||
      simplex_.residuals().degenerate_penalties_and_constraints() == 0)
    return;
  simplex_.residuals().take_changed_rows(changed_);
  Combination ties;
  for (const Index row : changed_) {
    if (is_degenerate(row)) ties.push_back({row, 1 + random_.uniform()});
  }
  if (ties.empty()) return;
  simplex_.basis().solve_transposed_for(ties, expansion_);
  for_each_position(expansion_, [this, rows = simplex_.basis().rows().data()](Index position) {
    ties_are_spanned_ &=
        !model_.is_observation(rows[position]) || abs(expansion_.values[position]) <= noise_;
  });
}

Index DegreesOfFreedom::degrees_of_trend() {
  Residuals& residuals = simplex_.residuals();
  // The differences alone are independent, so each tied one takes away a degree.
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
  if (ties_are_spanned_) return simplex_.basic_observations();
  try {
    // For one vertex with few degrees, a rank tracker costs more to build than it saves.
    constexpr Index kFewDegrees = 200;
    if (can_track_rank_ && (ranked_at_ >= 0 || simplex_.basic_observations() > kFewDegrees)) {
      residuals.take_changed_rows(changed_);
      if (!rank_tracker_) build();
      follow_changes();
      return model_.columns - flat_ - rank_;
    }
  } catch (const PrecisionFailure&) {
    rank_tracker_.reset();  // placeholders left by many changes can spoil it; a new one has none
  }
  // A pivot that leaves the same rows tied does not move them, and so keeps their rank.
  if (ranked_at_ != residuals.tie_changes()) tie_rank_ = rank_of_ties();
  ranked_at_ = residuals.tie_changes();
  return simplex_.basic_observations() - tie_rank_;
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
  flat_ = static_cast<Index>(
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

  // A dependent row that moves along this row's edge depended on it, and takes its place.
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
