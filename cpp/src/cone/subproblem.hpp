#pragma once

#include <vector>

#include "cone/cone_problem.hpp"

namespace quantilepath::detail::cone {

// Some rows of a model over some of its columns, packed for products. The dense ones come first.
class PackedRows {
 public:
  // Both lists are in rising order.
  PackedRows(const Model& model, const std::vector<Index>& its_rows,
             const std::vector<Index>& its_columns);

  [[nodiscard]] Index rows() const { return dense_rows() + sparse.lines(); }
  [[nodiscard]] Index columns() const { return static_cast<Index>(dense.cols()); }
  [[nodiscard]] Index dense_rows() const { return static_cast<Index>(dense.rows()); }
  // The column of a sparse row's only entry, or -1.
  [[nodiscard]] Index unit_column(Index row) const {
    const Index line = row - dense_rows();
    return line >= 0 && sparse.end(line) == sparse.begin(line) + 1
               ? sparse.indices[sparse.begin(line)]
               : -1;
  }
  [[nodiscard]] double unit_entry(Index row) const {
    return sparse.values[sparse.begin(row - dense_rows())];
  }

  [[nodiscard]] Vector entries_of(Index row) const;
  [[nodiscard]] Array times(const Vector& theta) const;
  // Adds factors[j] times each row j to `sum`.
  void add_rows(const Array& factors, Vector& sum) const;

  Matrix dense;
  SparseMatrix sparse;
};

// The problem at one lambda, on working sets of its rows and columns. The other columns are zero,
// and the other rows keep their multipliers, which makes them a linear term.
struct Subproblem : PackedRows, Conditions {
  // `pull` is the sum of z a over all rows at `point`, less c.
  Subproblem(const Model& model, const Conditions& whole, std::vector<Index> its_rows,
             std::vector<Index> its_columns, const Point& point, const Vector& pull);
  Subproblem(const Subproblem&) = delete;
  Subproblem& operator=(const Subproblem&) = delete;
  ~Subproblem() = default;

  [[nodiscard]] Point part_of(const Point& whole) const;
  void store(const Point& part, Point& whole) const;

  [[nodiscard]] Array residuals(const Vector& theta) const { return targets - times(theta); }
  [[nodiscard]] Array clean_residuals(const Vector& theta) const {
    return without_rounding(residuals(theta), residual_terms(theta));
  }
  [[nodiscard]] Vector imbalance(const Point& point) const;

  // The numbers of its rows, columns and members in the whole problem.
  std::vector<Index> row_list, column_list;
  std::vector<Offset> member_list;
  Vector fixed_pull;  // of the other rows, less c
};

}  // namespace quantilepath::detail::cone
