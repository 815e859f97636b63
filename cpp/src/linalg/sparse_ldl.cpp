#include "linalg/sparse_ldl.hpp"

#include <Eigen/OrderingMethods>
#include <utility>

#include "base/tolerances.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The pattern of the matrix's lower triangle, by rows, with the diagonal.
SparseMatrix SparseLdl::lower_pattern() const {
  SparseMatrix lower;
  std::vector<Index> seen_by(columns_, -1);
  for (Index column = 0; column < columns_; ++column) {
    for (Offset at = holders_.begin(column); at < holders_.end(column); ++at) {
      const Index row = holders_.indices[at];
      if (first_slot_[row] < 0) continue;
      for (const Index* other = &row_columns_[row_starts_[row]]; *other < column; ++other) {
        if (std::exchange(seen_by[*other], column) != column) lower.push(*other, 1);
      }
    }
    lower.push(column, 1);
    lower.end_line();
  }
  return lower;
}

void SparseLdl::choose_order(const SparseMatrix& lower) {
  const std::vector<Index> starts(lower.starts.begin(), lower.starts.end());
  const Eigen::Map<const Eigen::SparseMatrix<double, Eigen::ColMajor, Index>> upper(
      columns_, columns_, lower.entries(), starts.data(), lower.indices.data(),
      lower.values.data());
  Eigen::AMDOrdering<Index>()(upper.selfadjointView<Eigen::Upper>(), column_of_step_);
  step_of_column_ = column_of_step_.inverse();
}

bool SparseLdl::analyse(Offset most_products, Offset most_values) {
  if (pairs_ > most_values) return false;
  const SparseMatrix lower = lower_pattern();
  choose_order(lower);
  SparseMatrix upper;
  upper.transpose(lower, 0, columns_, 0, columns_);

  const Offset most_entries = std::min<Offset>(most_values, std::numeric_limits<Index>::max());
  // A row of L is what its entries reach on their way up the elimination tree.
  std::vector<Index> parent(columns_, -1);
  std::vector<Index> seen_by(columns_);
  std::vector<Index> height(columns_);
  for (Index step = 0; step < columns_; ++step) {
    seen_by[step] = step;
    const Index column = column_of_step_.indices()[step];
    for (const SparseMatrix* half : {&lower, &std::as_const(upper)}) {
      for (Offset at = half->begin(column); at < half->end(column); ++at) {
        for (Index node = step_of_column_.indices()[half->indices[at]];
             node < step && std::exchange(seen_by[node], step) != step; node = parent[node]) {
          if (parent[node] < 0) parent[node] = step;
          earlier_.push(node, 0);
          most_products -= ++height[node];
        }
      }
    }
    earlier_.push(step, 0);
    earlier_.end_line();
    if (most_products < 0 || earlier_.entries() > most_entries) return false;
  }
  factor_.transpose(earlier_, 0, columns_, 0, columns_);
  find_slots();
  return true;
}

void SparseLdl::find_slots() {
  slots_.resize(pairs_);
  std::vector<Index> place(columns_);
  const Index* step_of = step_of_column_.indices().data();
  for (Index step = 0; step < columns_; ++step) {
    for (Offset at = factor_.begin(step); at < factor_.end(step); ++at) {
      place[factor_.indices[at]] = static_cast<Index>(at);
    }
    const Index column = column_of_step_.indices()[step];
    for (Offset at = holders_.begin(column); at < holders_.end(column); ++at) {
      const Index row = holders_.indices[at];
      if (first_slot_[row] < 0) continue;
      const Index* columns = &row_columns_[row_starts_[row]];
      const Index size = entries(row);
      const Offset own = std::find(columns, columns + size, column) - columns;
      for (Offset other = 0; other < size; ++other) {
        if (step_of[columns[other]] < step) continue;
        const auto [first, second] = std::minmax(own, other);
        slots_[first_slot_[row] + second * (second + 1) / 2 + first] =
            place[step_of[columns[other]]];
      }
    }
  }
}

// Subtracts an earlier column from the current one, together with the following columns that have
// the same pattern (a supernode), whose sum needs no indices. Returns the link after them.
inline Offset SparseLdl::subtract_columns(Offset link, Offset last_link) {
  constexpr Offset kLongColumn = 8;
  const Real* values = factor_.values.data();
  Index node = earlier_.indices[link++];
  const Offset first = ++next_[node];
  const Offset size = factor_.end(node) - first;
  const Real ratio = values[first] * values[factor_.begin(node)];
  if (size < kLongColumn) {
    for (Offset at = first; at < first + size; ++at)
      work_[factor_.indices[at]] -= ratio * values[at];
    return link;
  }
  auto block = block_.head(size);
  block = ratio * Eigen::Map<const Vector>(values + first, size);
  // In the elimination tree a parent's pattern includes its child's, so equal sizes mean equal
  // patterns.
  for (; link < last_link && earlier_.indices[link] == factor_.indices[factor_.begin(node) + 1];
       ++link) {
    node = earlier_.indices[link];
    if (factor_.end(node) - next_[node] - 1 != size) break;
    const Real* column = values + ++next_[node];
    block += column[0] * values[factor_.begin(node)] * Eigen::Map<const Vector>(column, size);
  }
  for (Offset k = 0; k < size; ++k) work_[factor_.indices[first + k]] -= block[k];
  return link;
}

SparseLdl::Pivots SparseLdl::factorize(double least_pivot, Monitor& monitor) {
  constexpr Index kColumnsPerLook = 256;
  next_ = factor_.starts;
  block_.resize(columns_);
  const Index* indices = factor_.indices.data();
  Real* values = factor_.values.data();
  work_.resize(columns_);
  Pivots pivots;

  for (Index step = 0; step < columns_; ++step) {
    if (step % kColumnsPerLook == 0) monitor.look();
    const Offset first = factor_.begin(step);
    const Offset last = factor_.end(step);
    for (Offset at = first; at < last; ++at) work_[indices[at]] = values[at];
    for (Offset link = earlier_.begin(step); link < earlier_.end(step) - 1;) {
      link = subtract_columns(link, earlier_.end(step) - 1);
    }
    if (work_[step] < kInexactPivot * values[first]) ++pivots.inexact;

    // If a pivot has cancelled altogether, its unknown is set to zero.
    values[first] = work_[step] > least_pivot * values[first] ? 1 / work_[step] : 0;
    if (values[first] != 0) ++pivots.kept;
    for (Offset at = first + 1; at < last; ++at) values[at] = work_[indices[at]];
  }
  return pivots;
}

void SparseLdl::solve_in_place(Vector& vector) {
  const Index* indices = factor_.indices.data();
  const Real* values = factor_.values.data();
  work_ = step_of_column_ * vector;
  for (Index step = 0; step < columns_; ++step) {
    const Real value = work_[step] * values[factor_.begin(step)];
    for (Offset at = factor_.begin(step) + 1; at < factor_.end(step); ++at) {
      work_[indices[at]] -= value * values[at];
    }
  }
  for (Index step = columns_ - 1; step >= 0; --step) {
    Real value = work_[step];
    for (Offset at = factor_.end(step) - 1; at > factor_.begin(step); --at) {
      value -= work_[indices[at]] * values[at];
    }
    work_[step] = value * values[factor_.begin(step)];
  }
  vector = column_of_step_ * work_;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
