#include "problem/typed_view.hpp"

#include <algorithm>
#include <type_traits>

namespace quantilepath::detail {
namespace {

template <class From, class To>
void convert(const From* __restrict values, TypedView matrix, To* __restrict out) {
  // Where rows are not contiguous, a tile's cache lines are fetched for its first row and serve the
  // others.
  constexpr Offset kTileColumns = 64;
  const Offset width = matrix.column_stride == 1 ? matrix.columns : kTileColumns;
  for (Offset left = 0; left < matrix.columns; left += width) {
    const Offset right = std::min(left + width, matrix.columns);
    for (Offset row = 0; row < matrix.rows; ++row) {
      const From* from = values + row * matrix.row_stride;
      To* to = out + row * matrix.columns;
      if (matrix.column_stride == 1) {
        std::copy(from + left, from + right, to + left);
        continue;
      }
      for (Offset column = left; column < right; ++column) {
        to[column] = static_cast<To>(from[column * matrix.column_stride]);
      }
    }
  }
}

}  // namespace

std::optional<TypedView> dense_view(const MatrixView& matrix) {
  if (const auto* typed = std::get_if<TypedView>(&matrix)) return *typed;
  const auto* dense = std::get_if<DenseView>(&matrix);
  if (dense == nullptr) return std::nullopt;
  return TypedView{EntryType::kFloat64, dense->values,     dense->rows,
                   dense->columns,      dense->row_stride, dense->column_stride};
}

Offset entry_size(EntryType type) {
  return with_values({type}, [](const auto* values) { return Offset{sizeof(*values)}; });
}

TypedView select_rows(TypedView matrix, Offset first, Offset step, Offset rows) {
  matrix.values = with_values(matrix, [&](const auto* values) -> const void* {
    return values + first * matrix.row_stride;
  });
  matrix.row_stride *= step;
  matrix.rows = rows;
  return matrix;
}

TypedView select_columns(TypedView matrix, Offset first, Offset last) {
  matrix.values = with_values(matrix, [&](const auto* values) -> const void* {
    return values + first * matrix.column_stride;
  });
  matrix.columns = last - first;
  return matrix;
}

void read_entries(const TypedView& matrix, double* out) {
  with_values(matrix, [&](const auto* values) { convert(values, matrix, out); });
}

void copy_entries(const TypedView& matrix, void* out) {
  with_values(matrix, [&](const auto* values) {
    using Entry = std::decay_t<decltype(*values)>;
    convert(values, matrix, static_cast<Entry*>(out));
  });
}

}  // namespace quantilepath::detail
