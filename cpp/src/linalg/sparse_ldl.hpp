#pragma once

#include <vector>

#include "base/monitor.hpp"
#include "base/real.hpp"
#include "base/sparse_matrix.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// A sparse L D L' factorisation of the sum of weight * a a' over some rows a, in approximate
// minimum-degree order. Eigen's own neither gives up on fill before it allocates, nor skips the
// pivots that cancel as an interior point nears its vertex.
//
// Call `analyse` once. Then, for each matrix: `clear`, `add_row` and `add_diagonal`, `factorize`.
class SparseLdl {
 public:
  struct Pivots {
    Index kept = 0;     // the matrix's rank, as far as the pivots show it
    Index inexact = 0;  // those that have cancelled to less than kInexactPivot
  };

  // Only the pattern of `matrix` is read, and it must outlive this. Its rows have rising columns.
  // `rows` lists, in rising order, those that may be added.
  template <class Entry>
  SparseLdl(const Compressed<Entry>& matrix, Index columns, const std::vector<Index>& rows)
      : row_starts_(matrix.starts),
        row_columns_(matrix.indices),
        columns_(columns),
        first_slot_(rows.empty() ? 0 : rows.back() + 1, -1) {
    Compressed<Entry> transposed;
    transposed.transpose(matrix, 0, count(first_slot_), 0, columns);
    holders_.starts = std::move(transposed.starts);
    holders_.indices = std::move(transposed.indices);
    for (const Index row : rows) {
      first_slot_[row] = pairs_;
      pairs_ += Offset{entries(row)} * (entries(row) + 1) / 2;
    }
  }

  // False if a factorisation would take more products, or store more values, than these.
  bool analyse(Offset most_products, Offset most_values);

  void clear() { std::fill(factor_.values.begin(), factor_.values.end(), 0.0); }
  // `values` are the row's entries. The weight may be negative, if the sum stays semidefinite.
  template <class Entry>
  void add_row(Index row, const Entry* values, Real weight) {
    const Index* slot = slots_.data() + first_slot_[row];
    for (Index second = 0, size = entries(row); second < size; ++second) {
      const Real weighted = weight * values[second];
      for (Index first = 0; first <= second; ++first) {
        factor_.values[*slot++] += weighted * values[first];
      }
    }
  }
  void add_diagonal(Index column, Real value) {
    factor_.values[factor_.begin(step_of_column_.indices()[column])] += value;
  }

  // A pivot that cancels to `least_pivot` times its diagonal entry is skipped, and solves then set
  // its unknown to zero.
  Pivots factorize(double least_pivot, Monitor& monitor);
  void solve_in_place(Vector& vector);

 private:
  [[nodiscard]] Index entries(Index row) const {
    return static_cast<Index>(row_starts_[row + 1] - row_starts_[row]);
  }
  Offset subtract_columns(Offset link, Offset last_link);
  [[nodiscard]] SparseMatrix lower_pattern() const;
  void choose_order(const SparseMatrix& lower);
  void find_slots();

  const std::vector<Offset>& row_starts_;
  const std::vector<Index>& row_columns_;
  Index columns_;
  SparseMatrix holders_;  // the rows with an entry in each column; it holds no values
  // For each row, where the products of its entries lie among the factor's values.
  std::vector<Offset> first_slot_;
  std::vector<Index> slots_;
  Offset pairs_ = 0;  // the number of those products
  Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, Index> column_of_step_, step_of_column_;
  Compressed<Real> factor_;   // L D by columns, with the reciprocal of each pivot
  Compressed<Real> earlier_;  // the pattern of L by rows
  std::vector<Offset> next_;  // each column's entry in the row that is being worked on
  Vector work_, block_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
