#include "model/shares.hpp"

#include <algorithm>
#include <cmath>

#include "numeric/tolerances.hpp"

namespace quantilepath::detail {
namespace {

// Calls visit(first, last) for each run of places in [begin, end) whose shares sum to about 1.
template <class Share, class Visit>
void for_each_whole(Offset begin, Offset end, Share share, Visit visit) {
  double sum = 0;
  for (Offset first = begin, at = begin; at < end; ++at) {
    const bool is_share = share(at) >= 0 && share(at) < 1;
    sum += is_share ? share(at) : 0;
    while (sum > 1 + kDataRounding) sum -= share(first++);
    // A last share can be lost in the sum.
    const bool has_tail =
        at + 1 < end && share(at + 1) > 0 && sum + share(at + 1) <= 1 + kDataRounding;
    const bool is_whole = is_share && sum > 1 - kDataRounding && !has_tail;
    if (is_whole) visit(first, at + 1);
    if (is_share && !is_whole) continue;
    first = at + 1;
    sum = 0;
  }
}

}  // namespace

bool has_shares(const DenseView& X) {
  int wholes = 0;
  for (const Offset row : {X.rows / 4, X.rows / 2, X.rows - 1}) {
    const double* values = X.values + row * X.row_stride;
    for_each_whole(
        0, X.columns, [&](Offset column) { return values[column * X.column_stride]; },
        [&wholes](Offset, Offset) { ++wholes; });
  }
  return wholes > 1;
}

void even_out_shares(SparseMatrix& rows, Index columns) {
  constexpr double kLeastColumn = 1e-6;  // a smaller one has units of its own
  std::vector<double> largest(columns);
  for (Offset at = 0; at < rows.entries(); ++at) {
    largest[rows.indices[at]] = std::max(largest[rows.indices[at]], rows.values[at]);
  }
  const auto share = [&](Offset at) {
    return largest[rows.indices[at]] < kLeastColumn ? -1 : rows.values[at];
  };
  // Rows that sum to 1 by chance are left alone.
  Offset wholes = 0;
  for (Index row = 0; row < rows.lines(); ++row) {
    for_each_whole(rows.begin(row), rows.end(row), share, [&wholes](Offset, Offset) { ++wholes; });
  }
  for (Index row = 0; 2 * wholes > rows.lines() && row < rows.lines(); ++row) {
    for_each_whole(rows.begin(row), rows.end(row), share, [&](Offset first, Offset last) {
      double* values = rows.values.data();
      double rest = 1;
      // Multiples of the rounding of 1 add up without error.
      for (Offset at = first; at < last; ++at) rest -= values[at] = (values[at] + 1) - 1;
      *std::max_element(values + first, values + last) += rest;
    });
  }
}

}  // namespace quantilepath::detail
