#include "lp/basis/rank_tracker.hpp"

#include "base/precision_failure.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

namespace {

std::vector<Index> higher_differences(const Model& model) {
  std::vector<Index> rows;
  for (Index row = model.first_penalty; row < model.first_constraint; ++row) {
    if (model.entries(row) > 2) rows.push_back(row);
  }
  return rows;
}

}  // namespace

RankTracker::RankTracker(const Model& model)
    : model_(model), basis_(model), direction_(model.columns), expansion_(model.columns) {}

void RankTracker::span(const std::vector<Index>& wanted) {
  // Artificial rows between stretches of higher differences can make the basis exponentially
  // ill-conditioned. The differences themselves are safe placeholders, so if there are any, the
  // basis starts from all of them.
  const std::vector<Index> start = higher_differences(model_);
  basis_.crash(start.empty() ? wanted : start);
  position_of_row_.assign(model_.rows, -1);
  is_held_.assign(model_.rows, 0);
  for (Index position = 0; position < model_.columns; ++position) {
    position_of_row_[basis_.rows()[position]] = position;
  }
  for (const Index row : wanted) is_held_[row] = position_of_row_[row] >= 0 ? 1 : 0;
  if (start.empty()) return;
  for (const Index row : wanted) hold(row);
}

void RankTracker::solve_transposed_for(Index row) {
  combination_.assign(1, {row, 1});
  basis_.solve_transposed_for(combination_, expansion_);
}

bool RankTracker::hold(Index row) {
  if (position_of_row_[row] >= 0) {
    is_held_[row] = 1;
    return true;
  }
  solve_transposed_for(row);
  Index best = -1;
  Real largest = 0;
  Real largest_held = 1;
  for (const Index position : expansion_.scattered) {
    const Real size = abs(expansion_.values[position]);
    if (holds(basis_.rows()[position])) {
      largest_held = larger(largest_held, size);
    } else if (size > largest) {
      largest = size;
      best = position;
    }
  }
  if (!(largest > kTolerance.singular * largest_held)) return false;
  replace(best, row);
  return true;
}

const Direction& RankTracker::solve_for_edge(Index position) {
  basis_.solve_for_edge(position, direction_);
  if (!(direction_.largest * kTolerance.singular <= kLargestRankError)) {
    throw PrecisionFailure(Cause::kIllConditioned,
                           "the basis of the penalties and constraints is too ill-conditioned");
  }
  return direction_;
}

void RankTracker::replace(Index position, Index row) {
  const Index replaced = basis_.rows()[position];
  position_of_row_[replaced] = -1;
  is_held_[replaced] = 0;
  solve_transposed_for(row);
  position_of_row_[row] = basis_.exchange(position, row, solve_for_edge(position), expansion_);
  is_held_[row] = 1;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
