#include "qp/sparse/newton_system.hpp"

#include <numeric>
#include <utility>

#include "qp/sparse/series.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {
namespace {

std::vector<Index> rows_up_to(Index end) {
  std::vector<Index> rows(end);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

}  // namespace

NewtonSystem::NewtonSystem(const Model& model)
    : model_(model),
      entries_(model.begin(end_of_terms(model))),
      factors_(model.design.sparse, model.columns, rows_up_to(end_of_terms(model))) {
  for (Offset at = 0; at < model.begin(end_of_terms(model)); ++at) {
    entries_[at] = sparse_entry(model, at);
  }
}

// A series is given more room, since its df is usually too large for a dense factor.
bool NewtonSystem::analyse() {
  const Offset products_per_entry = is_series(model_) ? 2000 : 100;
  const Offset values_per_entry = is_series(model_) ? 50 : 20;
  const Offset entries = model_.begin(end_of_terms(model_));
  return factors_.analyse(products_per_entry * entries, values_per_entry * entries);
}

void NewtonSystem::factorize(Vector stiffness, Monitor& monitor) {
  stiffness_ = std::move(stiffness);
  factors_.clear();
  for (Index row = 0; row < end_of_terms(model_); ++row) {
    const Real weight =
        model_.is_observation(row) ? model_.weight[row] : stiffness_[row - model_.first_penalty];
    if (weight > 0) factors_.add_row(row, entries_.data() + model_.begin(row), weight);
  }
  // This holds a coefficient that nothing else does where it is.
  for (Index column = 0; column < model_.columns; ++column) {
    factors_.add_diagonal(column, 1 / kGreatestStiffness);
  }
  factors_.factorize(kTolerance.drop / 10, monitor);
}

Vector NewtonSystem::imbalance(const Vector& theta, const Vector& multipliers) const {
  Vector sum = Vector::Zero(model_.columns);
  for (Index row = 0; row < end_of_terms(model_); ++row) {
    const Real factor = model_.is_observation(row)
                            ? model_.weight[row] * residual_of(model_, row, theta)
                            : multipliers[row - model_.first_penalty];
    add_row(model_, row, factor, sum);
  }
  return sum;
}

Vector NewtonSystem::solve(Vector imbalance, Vector& misses) {
  for (Index at = 0; at < count(misses); ++at) {
    add_row(model_, model_.first_penalty + at, stiffness_[at] * misses[at], imbalance);
  }
  factors_.solve_in_place(imbalance);
  for (Index at = 0; at < count(misses); ++at) {
    misses[at] = stiffness_[at] * (misses[at] - dot(model_, model_.first_penalty + at, imbalance));
  }
  return imbalance;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
