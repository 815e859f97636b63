// Reading dense matrices of any type. These are the only loops that are compiled for each type.
#pragma once

#include <optional>

#include "base/types.hpp"
#include "quantilepath/problem.hpp"

namespace quantilepath::detail {

// Returns visit(values), with the values in their own type.
template <class Visit>
auto with_values(const TypedView& matrix, Visit visit) {
  switch (matrix.type) {
    case EntryType::kFloat32:
      return visit(static_cast<const float*>(matrix.values));
    case EntryType::kInt32:
      return visit(static_cast<const std::int32_t*>(matrix.values));
    case EntryType::kInt16:
      return visit(static_cast<const std::int16_t*>(matrix.values));
    case EntryType::kUint16:
      return visit(static_cast<const std::uint16_t*>(matrix.values));
    case EntryType::kInt8:
      return visit(static_cast<const std::int8_t*>(matrix.values));
    case EntryType::kUint8:
      return visit(static_cast<const std::uint8_t*>(matrix.values));
    case EntryType::kFloat64:
      break;
  }
  return visit(static_cast<const double*>(matrix.values));
}

// Empty unless the matrix is dense.
std::optional<TypedView> dense_view(const MatrixView& matrix);

Offset entry_size(EntryType type);  // in bytes

// The `rows` rows first, first + step, and so on.
TypedView select_rows(TypedView matrix, Offset first, Offset step, Offset rows);

// The columns from `first` to before `last`.
TypedView select_columns(TypedView matrix, Offset first, Offset last);

// It is inline so that, in a loop over scattered entries, their cache misses overlap.
inline double read_entry(const TypedView& matrix, Offset row, Offset column) {
  return with_values(matrix, [&](const auto* values) {
    return static_cast<double>(values[row * matrix.row_stride + column * matrix.column_stride]);
  });
}

// Writes all entries to `out`, row by row.
void read_entries(const TypedView& matrix, double* out);

// Like `read_entries`, but they keep their type.
void copy_entries(const TypedView& matrix, void* out);

}  // namespace quantilepath::detail
