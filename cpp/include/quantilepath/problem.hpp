// The problem, as views of the caller's arrays:
//
//   minimise   sum_i w_i rho_tau(y_i - intercept - x_i . coef) + c . coef
//                  + lambda (||D coef||_1 + sum_j ridge_j coef_j^2 / 2)
//   subject to C coef >= d,  E coef = f
#pragma once

#include <cstdint>
#include <memory>
#include <variant>

namespace quantilepath {

struct VectorView {
  const double* values = nullptr;
  std::int64_t size = 0;
};

/// Entry (i, j) is values[i * row_stride + j * column_stride].
struct DenseView {
  const double* values = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 1;
};

enum class EntryType : std::uint8_t { kFloat64, kFloat32, kInt32, kInt16, kUint16, kInt8, kUint8 };

/// Like `DenseView`, for entries of any type; the strides count entries. The answers are those of
/// the same numbers as doubles, but X is never held as doubles by a quantile fit or path.
struct TypedView {
  EntryType type = EntryType::kFloat64;
  const void* values = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 1;
};

/// Compressed sparse rows, with rising column indices in each row.
struct SparseView {
  const std::int64_t* row_starts = nullptr;
  const std::int32_t* column_indices = nullptr;
  const double* values = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

/// An unset matrix is the identity for X and D, and has no rows for C and E.
using MatrixView = std::variant<std::monostate, DenseView, SparseView, TypedView>;

namespace detail {
class Design;
}

/// X, D, C, E and the trend's points, read and scaled once. It owns its numbers, never changes, and
/// is safe to share between threads.
using SharedDesign = std::shared_ptr<const detail::Design>;

struct Problem {
  MatrixView X;
  VectorView y;
  VectorView sample_weight;  ///< Unset: all ones.
  bool fit_intercept = true;
  double tau = 0.5;
  MatrixView D;
  MatrixView C;
  VectorView d;
  MatrixView E;
  VectorView f;
  /// For each column, its place on the axis of a trend. Unset: 0, 1, 2, ... A row of D, C or E that
  /// is a multiple of the divided difference over its columns' places, to twelve digits, stands for
  /// exactly that. Rounded entries alone would not be zero on polynomials.
  VectorView trend_points;
  VectorView linear;  ///< c, with an entry for each column. Unset: zero.
  /// A level for each row, from 0 to 1 inclusive, in place of `tau`. Unset: all rows have `tau`.
  VectorView row_tau;
  /// For each row of D, the value of its coefficient at which it costs nothing: a row with the one
  /// entry v in column j adds |v (coef_j - center)|. Other rows must have 0. Unset: all zero.
  VectorView penalty_center;
  /// The weight of each coefficient's square, none negative. Unset: zero. A call that cannot take
  /// a ridge refuses it.
  VectorView ridge;
  /// From `share_design` on a problem with the same matrices, points and `fit_intercept`. Fits and
  /// paths then use it in place of a copy of their own. The views above must still be set.
  SharedDesign design{};
};

}  // namespace quantilepath
