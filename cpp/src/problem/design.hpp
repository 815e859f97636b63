#pragma once

#include <vector>

#include "base/sparse_matrix.hpp"
#include "problem/dense_design.hpp"
#include "problem/divided_differences.hpp"
#include "problem/row_layout.hpp"

namespace quantilepath::detail {

// What a problem is read for. A path outlives the call, so it copies a dense X. A stored path also
// keeps nearly constant columns as they are, since its bases were chosen for those very numbers.
enum class Purpose : std::uint8_t { kFit, kPath, kStoredPath, kSquares };

inline bool is_path(Purpose purpose) {
  return purpose == Purpose::kPath || purpose == Purpose::kStoredPath;
}

// The power of two nearest to a positive magnitude, and 1 for zero.
double power_of_two(double magnitude);

// The entries of all rows, scaled so that a typical one is 1. It is only ever held as const, so
// folds, resamples and responses can share one.
//
// All scales are powers of two, so these are the user's matrices exactly, except that a column
// which is constant but for rounding is made constant.
class Design : public RowLayout {
 public:
  // Rows whose weight is zero do not affect the scales.
  Design(const Problem& problem, const RowLayout& layout, const double* weights, Purpose purpose,
         Monitor& monitor);

  // Whether the scales also fit the observations that have a positive weight in `weights`.
  [[nodiscard]] bool suits(const double* weights) const;

  // A sparse row's entries are sparse.indices and sparse.values in [begin, end).
  [[nodiscard]] Offset begin(Index row) const { return sparse.begin(row - dense_rows); }
  [[nodiscard]] Offset end(Index row) const { return sparse.end(row - dense_rows); }
  [[nodiscard]] Index entries(Index row) const { return static_cast<Index>(end(row) - begin(row)); }
  [[nodiscard]] RowOverPoints over_points(Index row) const {
    return {sparse.indices.data() + begin(row), sparse.values.data() + begin(row), entries(row),
            points.data(), column_scale.data()};
  }
  // What a penalty or constraint was divided by.
  [[nodiscard]] double row_unit(Index row) const { return row_unit_[row - first_penalty]; }
  [[nodiscard]] double runs_per_row() const;

  DenseDesign dense;    // the first `dense_rows` rows; multiplied by column_scale as they are read
  SparseMatrix sparse;  // all other rows

  std::vector<double> column_scale;
  std::vector<double> column_density;  // the fraction of the observations with an entry
  std::vector<Index> centred_columns;
  double penalty_unit = 1;  // the largest `row_unit` of a penalty

  // Each column's place on its axis, if some penalty or constraint has several entries.
  std::vector<double> points;
  bool has_given_points = false;

  bool reads_single_columns = false;  // each observation has one entry, as with no X
  bool is_network = false;  // also, every other row has one entry or is a first difference
  // The number of entries, less one, of the longest penalty or constraint row that is short beside
  // the number of columns. Such rows are usually differences, and this is then their order.
  Index difference_order = 0;

 private:
  // The sum of the magnitudes of each column's entries, and their number, over the observations
  // with weight and in the units of `sparse`.
  struct Magnitudes {
    std::vector<double> total, nonzeros;
  };

  [[nodiscard]] Magnitudes magnitudes(const double* weights) const;
  void read_dense(const TypedView& X, const double* weights, Purpose purpose, Monitor& monitor);
  void read_sparse(const MatrixView& X, const double* weights);
  void scale_empty_columns();
  void limit_coupled_scales();
  void read_penalties_and_constraints(const Problem& problem);
  void read_points(const VectorView& given);
  void describe_rows();

  std::vector<double> row_unit_;
  Index weighted_rows_;
};

}  // namespace quantilepath::detail
