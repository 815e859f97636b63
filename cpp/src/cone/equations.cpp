#include "cone/equations.hpp"

#include <numeric>

#include "cone/cholesky.hpp"
#include "linalg/sparse_ldl.hpp"

namespace quantilepath::detail::cone {
namespace {

constexpr double kLeastPivot = 1e-15;
constexpr Index kBatch = 256;  // vectors whose outer products are added at once

// The diagonal part of the curvature, from which each group takes an outer product.
Array curvature_diagonal(const Subproblem& part, const Linearisation& at) {
  Array diagonal = at.diagonal;
  const SparseMatrix& groups = part.groups;
  for (Index group = 0; group < groups.lines(); ++group) {
    for (Offset member = groups.begin(group); member < groups.end(group); ++member) {
      const double factor = groups.values[member];
      diagonal[groups.indices[member]] += factor * factor / at.lengths[group];
    }
  }
  return diagonal;
}

// By member, the vectors of those outer products.
Array radial_vectors(const Subproblem& part, const Linearisation& at) {
  Array radial =
      at.directions * Eigen::Map<const Array>(part.groups.values.data(), part.groups.entries());
  for (Index group = 0; group < part.groups.lines(); ++group) {
    const double square = members_of(part.groups, group, at.directions).square().sum();
    members_of(part.groups, group, radial) /=
        std::sqrt(at.lengths[group] * (at.slacks[group] + square));
  }
  return radial;
}

// Adds weight * v v', where v has the pattern of a line and the entries at the same places.
void add_sparse_product(const SparseMatrix& pattern, Index line, const double* entries,
                        double weight, Cholesky& sum) {
  for (Offset first = pattern.begin(line); first < pattern.end(line); ++first) {
    const double weighted = weight * entries[first];
    for (Offset second = first; second < pattern.end(line); ++second) {
      sum(pattern.indices[second], pattern.indices[first]) += weighted * entries[second];
    }
  }
}

// Makes `sum` the sum of weights[j] a a' over the rows.
void sum_rows(const PackedRows& rows, const Array& weights, Cholesky& sum, Monitor& monitor) {
  sum.reset(rows.columns());
  Matrix batch(rows.columns(), std::min(kBatch, rows.dense_rows()));
  Index size = 0;
  for (Index row = 0; row < rows.dense_rows(); ++row) {
    if (weights[row] > 1 / kNoBound)
      batch.col(size++) = std::sqrt(weights[row]) * rows.dense.row(row);
    if (size < kBatch && row + 1 < rows.dense_rows()) continue;
    sum.add_outer_products(batch.leftCols(std::exchange(size, 0)));
    monitor.look();
  }
  for (Index line = 0; line < rows.sparse.lines(); ++line) {
    add_sparse_product(rows.sparse, line, rows.sparse.values.data(),
                       weights[rows.dense_rows() + line], sum);
  }
}

// A sparse factorisation over all lines of `pattern`, or null if a dense one would be faster.
std::unique_ptr<standard::SparseLdl> sparse_factor(const SparseMatrix& pattern, Index columns) {
  constexpr Index kFewColumns = 100;
  constexpr double kDenseSpeed = 8;  // dense products in the time of one sparse product
  if (columns <= kFewColumns) return nullptr;
  std::vector<Index> lines(pattern.lines());
  std::iota(lines.begin(), lines.end(), 0);
  auto factor = std::make_unique<standard::SparseLdl>(pattern, columns, lines);
  const double size = columns;
  const double products = std::min(size * size * size / 6 / kDenseSpeed, 1e18);
  if (!factor->analyse(static_cast<Offset>(products), Offset{columns} * columns)) return nullptr;
  return factor;
}

// The normal equations (H + A' K^-1 A) dtheta = imbalance + A' K^-1 shortfall.
class ByColumns : public Equations {
 public:
  explicit ByColumns(const Subproblem& part) : part_(part) {}

  void factorize(const Linearisation& at, Monitor& monitor) final {
    weights_ = at.compliances.inverse();
    factorize_sum(at, monitor);
  }

  void solve(Vector& imbalance, Array& shortfall) final {
    part_.add_rows(weights_ * shortfall, imbalance);
    solve_in_place(imbalance);
    shortfall = weights_ * (shortfall - part_.times(imbalance));
  }

 protected:
  [[nodiscard]] const Subproblem& part() const { return part_; }
  [[nodiscard]] const Array& weights() const { return weights_; }

 private:
  virtual void factorize_sum(const Linearisation& at, Monitor& monitor) = 0;
  virtual void solve_in_place(Vector& side) = 0;

  const Subproblem& part_;
  Array weights_;
};

class DenseByColumns final : public ByColumns {
 public:
  using ByColumns::ByColumns;

 private:
  void factorize_sum(const Linearisation& at, Monitor& monitor) override {
    sum_rows(part(), weights(), factor_, monitor);
    const Array diagonal = curvature_diagonal(part(), at);
    for (Index column = 0; column < part().columns(); ++column) {
      factor_(column, column) += diagonal[column];
    }
    const Array radial = radial_vectors(part(), at);
    for (Index group = 0; group < part().groups.lines(); ++group) {
      add_sparse_product(part().groups, group, radial.data(), -1, factor_);
    }
    factor_.factorize(kLeastPivot, monitor);
  }
  void solve_in_place(Vector& side) override { factor_.solve_in_place(side); }

  Cholesky factor_;
};

// For columns that are nearly collinear: the factor comes from the matrix's square root.
class RotatedByColumns final : public ByColumns {
 public:
  using ByColumns::ByColumns;

 private:
  void factorize_sum(const Linearisation& at, Monitor& monitor) override {
    factor_.reset(part().columns());
    for (Index column = 0; column < part().columns(); ++column) {
      factor_(column, column) = std::sqrt(at.diagonal[column]);
    }
    Vector vector(part().columns());
    for (Index row = 0; row < part().rows(); ++row, monitor.tick()) {
      if (!(weights()[row] > 1 / kNoBound)) continue;
      vector = std::sqrt(weights()[row]) * part().entries_of(row);
      factor_.rotate_in(vector);
    }
    // A group's curvature is the square of (I - shrinkage u u') / sqrt(l).
    const SparseMatrix& groups = part().groups;
    for (Index group = 0; group < groups.lines(); ++group) {
      const double slack = at.slacks[group];
      const double total = slack + members_of(groups, group, at.directions).square().sum();
      const double shrinkage = 1 / (total + std::sqrt(slack * total));
      for (Offset own = groups.begin(group); own < groups.end(group); ++own, monitor.tick()) {
        vector.setZero();
        for (Offset other = groups.begin(group); other < groups.end(group); ++other) {
          const double entry =
              (own == other ? 1 : 0) - shrinkage * at.directions[own] * at.directions[other];
          vector[groups.indices[other]] =
              entry * groups.values[other] / std::sqrt(at.lengths[group]);
        }
        factor_.rotate_in(vector);
      }
    }
  }
  void solve_in_place(Vector& side) override { factor_.solve_in_place(side); }

  Cholesky factor_;
};

class SparseByColumns final : public ByColumns {
 public:
  explicit SparseByColumns(const Subproblem& its_part)
      : ByColumns(its_part), pattern_(its_part.sparse) {
    const SparseMatrix& groups = its_part.groups;
    for (Index group = 0; group < groups.lines(); ++group) {
      for (Offset at = groups.begin(group); at < groups.end(group); ++at) {
        pattern_.push(groups.indices[at], 0);
      }
      pattern_.end_line();
    }
    factor_ = sparse_factor(pattern_, its_part.columns());
  }

  [[nodiscard]] bool pays() const { return factor_ != nullptr; }

 private:
  void factorize_sum(const Linearisation& at, Monitor& monitor) override {
    const SparseMatrix& rows = part().sparse;
    factor_->clear();
    for (Index row = 0; row < rows.lines(); ++row) {
      factor_->add_row(row, rows.values.data() + rows.begin(row), weights()[row]);
    }
    const Array diagonal = curvature_diagonal(part(), at);
    for (Index column = 0; column < part().columns(); ++column) {
      factor_->add_diagonal(column, diagonal[column]);
    }
    const Array radial = radial_vectors(part(), at);
    for (Index group = 0; group < part().groups.lines(); ++group) {
      factor_->add_row(rows.lines() + group, radial.data() + part().groups.begin(group), -1);
    }
    factor_->factorize(kLeastPivot, monitor);
  }
  void solve_in_place(Vector& side) override { factor_->solve_in_place(side); }

  SparseMatrix pattern_;  // the rows, then the groups
  std::unique_ptr<standard::SparseLdl> factor_;
};

// The rows that do not just add to the curvature's diagonal.
std::vector<Index> general_rows(const PackedRows& rows) {
  std::vector<Index> general;
  for (Index row = 0; row < rows.rows(); ++row) {
    if (rows.unit_column(row) < 0) general.push_back(row);
  }
  return general;
}

// Some rows as a dense matrix. They must include all the dense ones.
Matrix as_dense(const PackedRows& rows, const std::vector<Index>& chosen) {
  Matrix matrix = Matrix::Zero(count(chosen), rows.columns());
  matrix.topRows(rows.dense_rows()) = rows.dense;
  for (Index place = rows.dense_rows(); place < count(chosen); ++place) {
    matrix.row(place) = rows.entries_of(chosen[place]);
  }
  return matrix;
}

// For more columns than rows: (K + A H^-1 A') dz = shortfall - A H^-1 imbalance. Unit rows count as
// curvature. Groups must not overlap, so that H^-1 is a diagonal plus an outer product for each.
class ByRows final : public Equations {
 public:
  ByRows(const Subproblem& part, std::vector<Index> general)
      : part_(part),
        general_(std::move(general)),
        copy_(count(general_) > part.dense_rows() ? as_dense(part, general_) : Matrix()),
        rows_(count(general_) > part.dense_rows() ? copy_ : part.dense),
        batch_(count(general_), kBatch) {}

  void factorize(const Linearisation& at, Monitor& monitor) override {
    at_ = &at;
    invert_curvature();
    factor_.reset(count(general_));
    Index size = 0;
    const auto next_vector = [&] {
      if (size == kBatch) {
        factor_.add_outer_products(batch_);
        size = 0;
        monitor.look();
      }
      return batch_.col(size++);
    };
    for (Index column = 0; column < part_.columns(); ++column) {
      next_vector() = std::sqrt(inverse_[column]) * rows_.col(column);
    }
    const SparseMatrix& groups = part_.groups;
    for (Index group = 0; group < groups.lines(); ++group) {
      auto vector = next_vector();
      vector.setZero();
      for (Offset member = groups.begin(group); member < groups.end(group); ++member) {
        vector += radial_[member] * rows_.col(groups.indices[member]);
      }
    }
    factor_.add_outer_products(batch_.leftCols(size));
    for (Index row = 0; row < count(general_); ++row) {
      factor_(row, row) += at.compliances[general_[row]];
    }
    factor_.factorize(kLeastPivot, monitor);
  }

  void solve(Vector& imbalance, Array& shortfall) override {
    for_each_unit_row([&](Index row, Index column, double entry) {
      imbalance[column] += entry * shortfall[row] / at_->compliances[row];
    });
    Vector change = shortfall(general_);
    change.noalias() -= rows_ * divided(imbalance);
    factor_.solve_in_place(change);
    imbalance.noalias() += rows_.transpose() * change;
    imbalance = divided(imbalance);
    shortfall(general_) = change.array();
    for_each_unit_row([&](Index row, Index column, double entry) {
      shortfall[row] = (shortfall[row] - entry * imbalance[column]) / at_->compliances[row];
    });
  }

  [[nodiscard]] bool inverts_curvature() const override { return true; }

 private:
  template <class Visit>
  void for_each_unit_row(Visit visit) const {
    for (Index row = part_.dense_rows(); row < part_.rows(); ++row) {
      const Index column = part_.unit_column(row);
      if (column >= 0) visit(row, column, part_.unit_entry(row));
    }
  }

  // By Sherman and Morrison's formula, with its denominator as a sum of positive terms.
  void invert_curvature() {
    Array others = at_->diagonal;
    inverse_ = curvature_diagonal(part_, *at_);
    for_each_unit_row([&](Index row, Index column, double entry) {
      others[column] += entry * entry / at_->compliances[row];
      inverse_[column] += entry * entry / at_->compliances[row];
    });
    inverse_ = inverse_.inverse();
    const SparseMatrix& groups = part_.groups;
    radial_.resize(groups.entries());
    for (Index group = 0; group < groups.lines(); ++group) {
      double denominator = at_->slacks[group];
      for (Offset member = groups.begin(group); member < groups.end(group); ++member) {
        const Index column = groups.indices[member];
        const double direction = at_->directions[member];
        denominator += direction * direction * others[column] * inverse_[column];
        radial_[member] = groups.values[member] * direction * inverse_[column];
      }
      members_of(groups, group, radial_) /= std::sqrt(at_->lengths[group] * denominator);
    }
  }

  // H^-1 times a vector.
  [[nodiscard]] Vector divided(const Vector& vector) const {
    Vector result = inverse_ * vector.array();
    const SparseMatrix& groups = part_.groups;
    for (Index group = 0; group < groups.lines(); ++group) {
      double product = 0;
      for (Offset member = groups.begin(group); member < groups.end(group); ++member) {
        product += radial_[member] * vector[groups.indices[member]];
      }
      for (Offset member = groups.begin(group); member < groups.end(group); ++member) {
        result[groups.indices[member]] += product * radial_[member];
      }
    }
    return result;
  }

  const Subproblem& part_;
  std::vector<Index> general_;
  Matrix copy_;
  const Matrix& rows_;  // the general ones
  Matrix batch_;
  const Linearisation* at_ = nullptr;
  Array inverse_, radial_;  // the diagonal of H^-1, and by member the vectors of its outer products
  Cholesky factor_;
};

bool has_overlaps(const Subproblem& part) {
  std::vector<std::uint8_t> is_member(part.columns());
  return std::any_of(part.groups.indices.begin(), part.groups.indices.end(),
                     [&](Index column) { return std::exchange(is_member[column], 1) != 0; });
}

}  // namespace

std::unique_ptr<Equations> equations_for(const Subproblem& part, bool is_careful) {
  constexpr Index kMostRotated = 1000;
  if (is_careful && part.columns() <= kMostRotated) return std::make_unique<RotatedByColumns>(part);
  if (part.dense_rows() == 0) {
    auto sparse = std::make_unique<SparseByColumns>(part);
    if (sparse->pays()) return sparse;
  }
  std::vector<Index> general = general_rows(part);
  constexpr double kWide = 1.3;  // columns for each row
  if (part.columns() > kWide * count(general) && !has_overlaps(part)) {
    return std::make_unique<ByRows>(part, std::move(general));
  }
  return std::make_unique<DenseByColumns>(part);
}

Index rank_of(const PackedRows& rows, Monitor& monitor) {
  // The pivots are those of the rows' squares, so this resolves about five digits.
  constexpr double kDependent = 1e-11;
  if (rows.dense_rows() == 0) {
    if (const auto factor = sparse_factor(rows.sparse, rows.columns())) {
      factor->clear();
      for (Index row = 0; row < rows.rows(); ++row) {
        factor->add_row(row, rows.sparse.values.data() + rows.sparse.begin(row), 1);
      }
      return factor->factorize(kDependent, monitor).kept;
    }
  }
  Cholesky factor;
  if (rows.rows() > rows.columns()) {
    sum_rows(rows, Array::Ones(rows.rows()), factor, monitor);
  } else {
    std::vector<Index> all(rows.rows());
    std::iota(all.begin(), all.end(), 0);
    factor.reset(rows.rows());
    factor.add_outer_products(as_dense(rows, all));
  }
  return factor.factorize(kDependent, monitor);
}

}  // namespace quantilepath::detail::cone
