// Reading dense matrices of any type. These are the only loops that are compiled for each type.
#pragma once

#include <optional>

#include "base/types.hpp"
#include "quantilepath/problem.hpp"

namespace quantilepath::detail {

// Empty unless the matrix is dense.
std::optional<TypedView> dense_view(const MatrixView& matrix);

Offset entry_size(EntryType type);  // in bytes

// The `rows` rows first, first + step, and so on.
TypedView select_rows(TypedView matrix, Offset first, Offset step, Offset rows);

// The columns from `first` to before `last`.
TypedView select_columns(TypedView matrix, Offset first, Offset last);

double read_entry(const TypedView& matrix, Offset row, Offset column);

// Writes all entries to `out`, row by row.
void read_entries(const TypedView& matrix, double* out);

// Writes entry (row, j) to out[j], for each of the listed j that the matrix has. It takes off
// centre[j], unless `centre` is null.
void read_listed(const TypedView& matrix, Index row, const Index* columns, Index size,
                 const double* centre, double* out);

// Like `read_entries`, but they keep their type.
void copy_entries(const TypedView& matrix, void* out);

}  // namespace quantilepath::detail
