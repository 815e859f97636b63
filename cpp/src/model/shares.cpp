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

// A row's entries start at begin(row), and column(row, at) is that of an entry.
template <class Begin, class Column>
void even_out(double* values, Index rows, Index columns, Begin begin, Column column) {
  constexpr double kLeastColumn = 1e-6;  // a smaller one has units of its own
  std::vector<double> largest(columns);
  for (Index row = 0; row < rows; ++row) {
    for (Offset at = begin(row); at < begin(row + 1); ++at) {
      largest[column(row, at)] = std::max(largest[column(row, at)], values[at]);
    }
  }
  const auto visit_row = [&](Index row, auto visit) {
    const auto share = [&](Offset at) {
      return largest[column(row, at)] < kLeastColumn ? -1 : values[at];
    };
    for_each_whole(begin(row), begin(row + 1), share, visit);
  };
  // Rows that sum to 1 by chance are left alone.
  constexpr Index kSamples = 256;
  Index votes = 0;
  for (Index row = 0; row < rows; row += rows / kSamples + 1) {
    --votes;
    visit_row(row, [&votes](Offset, Offset) { votes += 2; });
  }
  for (Index row = 0; votes > 0 && row < rows; ++row) {
    visit_row(row, [values](Offset first, Offset last) {
      double rest = 1;
      // Multiples of the rounding of 1 add up without error.
      for (Offset at = first; at < last; ++at) rest -= values[at] = (values[at] + 1) - 1;
      *std::max_element(values + first, values + last) += rest;
    });
  }
}

}  // namespace

std::vector<double> with_even_shares(const DenseView& X) {
  const auto entry = [&X](Offset row, Offset column) {
    return X.values[row * X.row_stride + column * X.column_stride];
  };
  int wholes = 0;
  for (const Offset row : {X.rows / 4, X.rows / 2, X.rows - 1}) {
    for_each_whole(
        0, X.columns, [&](Offset column) { return entry(row, column); },
        [&wholes](Offset, Offset) { ++wholes; });
  }
  if (wholes < 2) return {};
  std::vector<double> values(X.rows * X.columns);
  const auto begin = [&X](Offset row) { return row * X.columns; };
  for (Offset row = 0; row < X.rows; ++row) {
    for (Offset column = 0; column < X.columns; ++column)
      values[begin(row) + column] = entry(row, column);
  }
  even_out(values.data(), static_cast<Index>(X.rows), static_cast<Index>(X.columns), begin,
           [&begin](Index row, Offset at) { return at - begin(row); });
  return values;
}

void even_out_shares(SparseMatrix& rows, Index columns) {
  even_out(
      rows.values.data(), rows.lines(), columns, [&rows](Index row) { return rows.begin(row); },
      [&rows](Index, Offset at) { return rows.indices[at]; });
}

}  // namespace quantilepath::detail
