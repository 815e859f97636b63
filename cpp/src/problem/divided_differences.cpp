#include "problem/divided_differences.hpp"

#include <cmath>

#include "base/quad_double.hpp"
#include "base/tolerances.hpp"

namespace quantilepath::detail {
namespace {

// In the divided difference, each entry is the reciprocal of this product, in the user's units.
template <class Number>
Number product_of_distances(const RowOverPoints& row, Index entry) {
  const Index column = row.columns[entry];
  Number product = 1 / row.column_scale[column];
  for (Index other = 0; other < row.size; ++other) {
    if (other != entry) product *= Number{row.points[column]} - row.points[row.columns[other]];
  }
  return product;
}

// Evenly spaced points give small whole numbers times powers of two, whose products are exact.
bool is_plainly_exact(const RowOverPoints& row) {
  constexpr double kSplitter = 0x1p40 + 1;  // leaves the 13 leading bits of a number
  const auto is_short = [](double value) {
    return value * kSplitter - (value * kSplitter - value) == value;
  };
  for (Index entry = 0; entry < row.size; ++entry) {
    const double point = row.points[row.columns[entry]];
    if (point != std::round(point) || !is_short(product_of_distances<double>(row, entry)) ||
        !is_short(row.values[entry]) || row.multiple(entry) != row.multiple(0)) {
      return false;
    }
  }
  return true;
}

}  // namespace

double RowOverPoints::multiple(Index entry) const {
  return values[entry] * product_of_distances<double>(*this, entry);
}

bool RowOverPoints::is_divided_difference() const {
  if (size == 0) return false;
  const double last = multiple(size - 1);
  for (Index entry = 0; entry < size - 1; ++entry) {
    if (!(std::abs(multiple(entry) - last) < kSameRow * std::abs(last))) return false;
  }
  return true;
}

bool RowOverPoints::find_tails(Tail* tails) const {
  if (is_plainly_exact(*this)) return false;
  const QuadDouble exact_multiple =
      product_of_distances<QuadDouble>(*this, size - 1) * values[size - 1];
  bool is_rounded = false;
  for (Index entry = 0; entry < size - 1; ++entry) {
    QuadDouble rest =
        exact_multiple / product_of_distances<QuadDouble>(*this, entry) - values[entry];
    for (double& part : tails[entry]) rest -= part = static_cast<double>(rest);
    is_rounded |= tails[entry][0] != 0;
  }
  return is_rounded;
}

}  // namespace quantilepath::detail
