#include "engine/freedom.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

Index Freedom::degrees() {
  if (simplex_.residuals().tied_structural_rows() == 0) return simplex_.basic_observations();
  simplex_.residuals().take_changed_rows(changed_);
  if (!basis_) build();
  for (const Index row : changed_) {
    if (is_tight_[row] == 0 && simplex_.residuals().is_tight(row)) insert(row);
  }
  // Rows outside the basis go first, so that none of them is brought in only to be dropped.
  for (const bool in_basis : {false, true}) {
    for (const Index row : changed_) {
      if (is_tight_[row] != 0 && !simplex_.residuals().is_tight(row) &&
          (in_basis || position_of_row_[row] < 0)) {
        remove(row);
      }
    }
  }
  return model_.columns - flat_ - rank_;
}

void Freedom::build() {
  is_tight_.assign(model_.rows, 0);
  position_of_row_.assign(model_.rows, -1);
  product_.assign(model_.rows, 0);
  direction_ = Direction(model_.columns);
  expansion_ = Expansion(model_.columns);
  std::vector<Index> tight;
  for (Index row = model_.first_penalty; row < model_.first_anchor; ++row) {
    if (!simplex_.residuals().is_tight(row)) continue;
    is_tight_[row] = 1;
    tight.push_back(row);
  }
  basis_ = std::make_unique<SparseBasis>(model_);
  // If all the rows are independent, one basis holds them for good and nothing is ever solved.
  std::vector<Index> all;
  for (Index row = model_.first_penalty; row < model_.first_anchor; ++row) {
    if (simplex_.states().status[row] != kIdle) all.push_back(row);
  }
  const auto is_row = [this](Index row) { return !model_.is_anchor(row); };
  if (count(all) <= model_.columns) basis_->crash(all);
  if (count(all) > model_.columns || std::count_if(basis_->rows().begin(), basis_->rows().end(), is_row) < count(all)) {
    basis_->crash(tight);
  }
  for (Index position = 0; position < model_.columns; ++position) {
    position_of_row_[basis_->rows()[position]] = position;
    rank_ += is_tight_[basis_->rows()[position]];
    flat_ += simplex_.states().status[model_.first_anchor + position] == kBasic ? 1 : 0;
  }
  dependent_ = count(tight) - rank_;
}

// A loose row stays in the basis as a placeholder, like an anchor, until another needs its place.
void Freedom::insert(Index row) {
  if (position_of_row_[row] < 0) {
    combination_.assign(1, {row, 1});
    basis_->expand(combination_, expansion_);
    Index best = -1;
    Real largest = kTolerance.singular;
    for (const Index position : expansion_.scattered) {
      if (is_tight_[basis_->rows()[position]] == 0 && abs(expansion_.values[position]) > largest) {
        largest = abs(expansion_.values[position]);
        best = position;
      }
    }
    if (best >= 0) {
      basis_->direction(best, direction_);
      exchange(best, row);
    }
  }
  is_tight_[row] = 1;
  ++(position_of_row_[row] >= 0 ? rank_ : dependent_);
}

void Freedom::remove(Index row) {
  is_tight_[row] = 0;
  const Index position = position_of_row_[row];
  --(position >= 0 ? rank_ : dependent_);
  if (position < 0 || dependent_ == 0) return;

  // A dependent row that moves along this row's edge depended on it, and takes its place.
  basis_->direction(position, direction_);
  const SparseMatrix& columns = model_.by_column;
  touched_.clear();
  for (Index k = 0; k < direction_.size; ++k) {
    const Index column = direction_.columns[k];
    for (Offset at = model_.first_structural_entry(column); at < columns.end(column); ++at) {
      const Index other = columns.indices[at];
      if (is_tight_[other] == 0 || position_of_row_[other] >= 0) continue;
      product_[other] += direction_.values[k] * columns.values[at];
      touched_.push_back(other);
    }
  }
  Index best = -1;
  Real largest = kTolerance.singular * direction_.largest;
  for (const Index other : touched_) {
    if (const Real size = abs(std::exchange(product_[other], Real{0})); size > largest) {
      largest = size;
      best = other;
    }
  }
  if (best < 0) return;
  combination_.assign(1, {best, 1});
  basis_->expand(combination_, expansion_);
  exchange(position, best);
  ++rank_;
  --dependent_;
}

void Freedom::exchange(Index position, Index row) {
  position_of_row_[basis_->rows()[position]] = -1;
  position_of_row_[row] = basis_->exchange(position, row, direction_, expansion_);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
