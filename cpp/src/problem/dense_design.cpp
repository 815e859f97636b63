#include "problem/dense_design.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/tolerances.hpp"
#include "problem/validate.hpp"

namespace quantilepath::detail {
namespace {

struct ColumnSummary {
  explicit ColumnSummary(Index columns)
      : least(columns, std::numeric_limits<double>::infinity()),
        most(columns, -std::numeric_limits<double>::infinity()),
        total(columns),
        nonzeros(columns) {}

  std::vector<double> least, most, total, nonzeros;
};

// Takes several rows at a time, so that the running values are loaded and stored less often.
template <int kRows>
void summarise(const double* __restrict first, Offset stride, Index columns,
               const double* __restrict weights, double* __restrict least, double* __restrict most,
               double* __restrict total, double* __restrict nonzeros) {
  for (Index column = 0; column < columns; ++column) {
    double low = least[column];
    double high = most[column];
    double sum = 0;
    double seen = 0;
    for (int row = 0; row < kRows; ++row) {
      const double value = first[row * stride + column];
      low = value < low ? value : low;
      high = value > high ? value : high;
      const double counts = weights[row] > 0 ? 1 : 0;
      sum += counts * std::abs(value);  // not finite if the value is not
      seen += value != 0 ? counts : 0.0;
    }
    least[column] = low;
    most[column] = high;
    total[column] += sum;
    nonzeros[column] += seen;
  }
}

ColumnSummary summarise(const DenseDesign& design, Index rows, Index columns, const double* weights,
                        Monitor& monitor) {
  constexpr int kBatch = 8;
  constexpr Index kRowsPerLook = 256;
  ColumnSummary summary(columns);
  RowRoom room;
  for (Index row = 0; row < rows;) {
    const bool whole = row + kBatch <= rows;
    if (row % kRowsPerLook == 0) monitor.tick();
    const auto [values, stride] = design.block({row, 1, whole ? kBatch : 1, 0, columns}, room);
    (whole ? summarise<kBatch> : summarise<1>)(values, stride, columns, weights + row,
                                               summary.least.data(), summary.most.data(),
                                               summary.total.data(), summary.nonzeros.data());
    row += whole ? kBatch : 1;
  }
  return summary;
}

// Rows that are not contiguous are slow to read, so they are copied. A narrow type is kept to save
// memory, though, and so its copy has to be small.
bool is_worth_reordering(const TypedView& X) {
  constexpr Offset kLargestNarrowCopy = Offset{1} << 26U;  // bytes
  if (X.column_stride == 1 || X.columns <= 1) return false;
  return X.type == EntryType::kFloat64 ||
         X.rows * X.columns * entry_size(X.type) <= kLargestNarrowCopy;
}

}  // namespace

DenseDesign::DenseDesign(const TypedView& X, const double* weights, bool has_intercept,
                         Ownership ownership, Monitor& monitor)
    : centre(X.columns), magnitude(X.columns), density(X.columns), entries_(X) {
  const auto rows = static_cast<Index>(X.rows);
  const auto columns = static_cast<Index>(X.columns);
  if (ownership == Ownership::kCopy || is_worth_reordering(X)) copy(monitor);

  const ColumnSummary summary = summarise(*this, rows, columns, weights, monitor);
  const auto weighted = static_cast<double>(rows - std::count(weights, weights + rows, 0.0));
  for (Index column = 0; column < columns; ++column) {
    if (!std::isfinite(summary.total[column])) {
      for (Index index = 0; index < rows; ++index) {
        const double value = entry(index, column);
        if (!std::isfinite(value)) refuse_entry("X", value, index, column);
      }
      require(false, "X has entries so large that their sum overflows");
    }
    const double half_range = summary.most[column] / 2 - summary.least[column] / 2;
    const double middle = summary.least[column] + half_range;
    magnitude[column] = summary.total[column] / std::max(summary.nonzeros[column], 1.0);
    density[column] = summary.nonzeros[column] / weighted;
    // Numbers within a factor of two of each other have an exact difference.
    if (has_intercept && half_range < std::abs(middle) / 4) {
      centre[column] = middle;
      magnitude[column] = half_range / 2;
      if (half_range == 0) density[column] = 0;
      is_centred_ = true;
    }
  }
  if (!is_centred_ || is_narrow()) return;
  if (owned_.empty()) copy(monitor);
  for (Index index = 0; index < rows; ++index) {
    double* entries = owned_.data() + index * X.columns;
    for (Index column = 0; column < columns; ++column) entries[column] -= centre[column];
  }
}

void DenseDesign::flatten_constant_columns(Index rows) {
  if (is_narrow()) return;  // its distinct values differ by more than the rounding of doubles
  for (Index column = 0; column < count(centre); ++column) {
    const double half_range = 2 * magnitude[column];
    if (half_range == 0 || half_range > kRoundedEntry * std::abs(centre[column])) continue;
    magnitude[column] = density[column] = 0;
    for (Index index = 0; index < rows; ++index) owned_[index * entries_.columns + column] = 0;
  }
}

const double* DenseDesign::converted(Range range, RowRoom& room) const {
  const TypedView part = select_columns(select_rows(entries_, range.first, range.step, range.size),
                                        range.left, range.right);
  room.resize(part.rows * part.columns);
  read_entries(part, room.data());
  for (Offset index = 0; is_centred_ && index < part.rows; ++index) {
    double* values = room.data() + index * part.columns;
    for (Index k = 0; k < part.columns; ++k) values[k] -= centre[range.left + k];
  }
  return room.data();
}

MatrixView DenseDesign::uncentred(RowRoom& room) const {
  if (is_narrow()) return entries_;
  const Offset columns = entries_.columns;
  if (!is_centred_) return DenseView{stored_row(0), entries_.rows, columns, entries_.row_stride, 1};
  room.resize(entries_.rows * columns);
  for (Index index = 0; index < entries_.rows; ++index) {
    for (Index column = 0; column < columns; ++column) {
      room[index * columns + column] = stored_row(index)[column] + centre[column];
    }
  }
  return DenseView{room.data(), entries_.rows, columns, columns, 1};
}

void DenseDesign::copy(Monitor& monitor) {
  constexpr Offset kTile = 64;  // rows; that many entries of any type fill whole cache lines
  constexpr Offset kWord = sizeof(double);
  const Offset row_size = entries_.columns * entry_size(entries_.type);
  owned_.resize(entries_.rows * row_size / kWord + 1);
  for (Offset first = 0; first < entries_.rows; first += kTile) {
    monitor.tick();
    copy_entries(select_rows(entries_, first, 1, std::min(kTile, entries_.rows - first)),
                 owned_.data() + first * row_size / kWord);
  }
  entries_ = {entries_.type, owned_.data(), entries_.rows, entries_.columns, entries_.columns, 1};
}

bool is_mostly_zero(const TypedView& X) {
  constexpr Offset kFewestColumns = 40;
  constexpr int kSamples = 512;
  if (X.columns < kFewestColumns) return false;
  Random random;
  const auto pick = [&random](Offset size) {
    return static_cast<Offset>((1 - random.uniform()) * static_cast<double>(size));
  };
  int nonzeros = 0;
  for (int sample = 0; sample < kSamples && nonzeros <= kSamples / 8; ++sample) {
    const Offset index = pick(X.rows);
    if (read_entry(X, index, pick(X.columns)) != 0) ++nonzeros;
  }
  return nonzeros <= kSamples / 8;
}

}  // namespace quantilepath::detail
