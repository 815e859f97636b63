#include "lp/basis/schur_basis.hpp"

#include "base/precision_failure.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

SchurBasis::SchurBasis(const Model& model, Monitor& monitor)
    : FactoredBasis(model),
      rank_tracker_(model),
      inverse_(monitor),
      kernel_direction_(Vector::Zero(padded(model.columns))),
      scratch_(kernel_direction_),
      weights_(kernel_direction_),
      reader_(model) {}

void SchurBasis::crash(const std::vector<Index>& candidates) {
  rank_tracker_.basis().crash(candidates);
  std::vector<Index> rows = rank_tracker_.basis().rows();
  std::sort(rows.begin(), rows.end());
  factorize(rows);
}

void SchurBasis::factorize(const std::vector<Index>& rows) {
  const auto first_sparse = std::lower_bound(rows.begin(), rows.end(), model_.first_penalty);
  rank_tracker_.span({first_sparse, rows.end()});
  rows_ = rank_tracker_.basis().rows();
  placeholders_.clear();
  auto observation = rows.begin();
  for (Index position = 0; position < model_.columns; ++position) {
    if (rank_tracker_.holds(rows_[position])) continue;
    if (observation == first_sparse)
      throw PrecisionFailure(Cause::kSingularBasis, "the basis is singular");
    rows_[position] = *observation++;
    placeholders_.push_back(position);
  }
  invert_kernel();
}

void SchurBasis::invert_kernel() {
  observations_ = placeholders_;
  const Index size = count(placeholders_);
  Matrix kernel(size, size);
  for (Index k = 0; k < size; ++k) {
    work_.setZero(model_.columns);
    add_row(model_, rows_[observations_[k]], 1, work_);
    rank_tracker_.basis().solve_transposed(work_);
    kernel.row(k) = work_(placeholders_);
  }
  inverse_.invert(kernel);
  exchanges_ = 0;
}

void SchurBasis::solve_kernel(Vector& vector) {
  zero_padding(scratch_.data(), inverse_.size());
  inverse_.multiply(scratch_.data(), kernel_direction_.data());
  for (Index k = 0; k < inverse_.size(); ++k) vector[placeholders_[k]] = kernel_direction_[k];
  rank_tracker_.basis().solve(vector);
}

void SchurBasis::solve(Vector& vector) {
  work_ = vector;
  for (const Index position : placeholders_) work_[position] = 0;
  rank_tracker_.basis().solve(work_);
  for (Index k = 0; k < inverse_.size(); ++k) {
    scratch_[k] = vector[observations_[k]] - dot(model_, rows_[observations_[k]], work_);
  }
  solve_kernel(vector);
}

void SchurBasis::solve_for_edge(Index position, Direction& out) {
  const bool is_observation = model_.is_observation(rows_[position]);
  const Direction* edge = is_observation ? nullptr : &rank_tracker_.solve_for_edge(position);
  while (true) {
    for (Index k = 0; k < inverse_.size(); ++k) {
      Real target = observations_[k] == position ? 1 : 0;
      if (!is_observation) {
        reader_.read(rows_[observations_[k]], edge->columns.data(), edge->size,
                     [&](Index at, double value) { target -= edge->values[at] * value; });
      }
      scratch_[k] = target;
    }
    work_.setZero(model_.columns);
    work_[position] = 1;
    solve_kernel(work_);
    out.amplification = out.largest = largest_magnitude(work_);
    if (exchanges_ == 0 || inverse_.size() == 0) break;

    const Index probe = observations_[exchanges_ % inverse_.size()];
    const Real error = dot(model_, rows_[probe], work_) - (probe == position ? 1 : 0);
    if (abs(error) <= kTolerance.drift * model_.columns * out.largest) break;
    invert_kernel();
  }
  // Every column is listed, in one order, so that the row screen never has to pack them again.
  std::iota(out.columns.begin(), out.columns.end(), 0);
  out.size = model_.columns;
  out.values.head(out.size) = work_;
}

void SchurBasis::solve_transposed(Vector& vector) {
  const Index size = inverse_.size();
  coordinates_ = vector;
  rank_tracker_.basis().solve_transposed(coordinates_);
  scratch_.head(size) = coordinates_(placeholders_);
  zero_padding(scratch_.data(), size);
  inverse_.multiply_transposed(scratch_.data(), weights_.data());
  for (Index k = 0; k < size; ++k) add_row(model_, rows_[observations_[k]], -weights_[k], vector);
  rank_tracker_.basis().solve_transposed(vector);
  for (Index k = 0; k < size; ++k) vector[observations_[k]] = weights_[k];
}

void SchurBasis::solve_transposed_for(const Combination& combination, Expansion& out) {
  work_.setZero(model_.columns);
  for (const auto& [row, factor] : combination) add_row(model_, row, factor, work_);
  solve_transposed(work_);
  out.leading = model_.columns;
  out.values.head(out.leading) = work_;
}

// As in the dense basis, a leaving sparse row first joins the kernel, and an entering one is taken
// out of it afterwards.
Index SchurBasis::exchange(Index position, Index entering, const Direction& /*direction*/,
                           const Expansion& expansion) {
  const Index old_size = inverse_.size();
  const auto slot = static_cast<Index>(
      std::find(observations_.begin(), observations_.end(), position) - observations_.begin());
  if (slot == old_size) {
    kernel_direction_[old_size] = 1;
    zero_padding(kernel_direction_.data(), old_size + 1);

    placeholders_.push_back(position);
    observations_.push_back(position);
  }
  inverse_.replace_row(slot, kernel_direction_.data(), weights_.data(), expansion.values[position]);
  ++exchanges_;
  rows_[position] = entering;
  if (model_.is_observation(entering)) return position;

  Index replaced = 0;
  coordinates_(placeholders_).cwiseAbs().maxCoeff(&replaced);
  const Index target = placeholders_[replaced];
  rank_tracker_.replace(target, entering);
  inverse_.shrink(replaced, slot);
  *std::find(observations_.begin(), observations_.end(), target) = position;
  std::swap(rows_[position], rows_[target]);
  placeholders_[replaced] = placeholders_.back();
  placeholders_.pop_back();
  observations_[slot] = observations_.back();
  observations_.pop_back();
  return target;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
