// Rows of D and C that are divided differences over the columns' points.
//
// A divided difference of degree m is zero on every polynomial of lower degree. Its entries rounded
// to doubles lose that property, and a large lambda magnifies the loss into a different problem. So
// a row that equals such a difference but for rounding stands for the exact one.
#pragma once

#include <array>
#include <vector>

#include "base/sparse_matrix.hpp"

namespace quantilepath::detail {

// An entry's exact value less its stored double, as a sum of doubles of falling size.
using Tail = std::array<double, 3>;

// A row's entries in rising columns, with each column's point and scale.
struct RowOverPoints {
  const Index* columns;
  const double* values;
  Index size;
  const double* points;
  const double* column_scale;

  // Whether the row is a multiple of the divided difference over its columns' points.
  [[nodiscard]] bool is_divided_difference() const;
  // That multiple, worked out from one entry. It is the row's value on the polynomial x^(size - 1).
  [[nodiscard]] double multiple(Index entry) const;
  // Writes each entry's tail, taking the last entry as exact. Returns whether any is not zero.
  bool find_tails(Tail* tails) const;
};

}  // namespace quantilepath::detail
