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

ColumnSummary summarise(const DenseDesign& design, Index rows, Index columns,
                        const double* weights) {
  constexpr int kBatch = 8;
  ColumnSummary summary(columns);
  for (Index row = 0; row < rows;) {
    const bool whole = row + kBatch <= rows;
    (whole ? summarise<kBatch> : summarise<1>)(design.row(row), design.stride(), columns,
                                               weights + row, summary.least.data(),
                                               summary.most.data(), summary.total.data(),
                                               summary.nonzeros.data());
    row += whole ? kBatch : 1;
  }
  return summary;
}

}  // namespace

DenseDesign::DenseDesign(const DenseView& X, const double* weights, bool has_intercept,
                         Ownership ownership, Monitor& monitor)
    : centre(X.columns),
      magnitude(X.columns),
      density(X.columns),
      values_(X.values),
      stride_(X.row_stride) {
  const auto rows = static_cast<Index>(X.rows);
  const auto columns = static_cast<Index>(X.columns);
  if (ownership == Ownership::kCopy || (X.column_stride != 1 && columns > 1)) copy(X, monitor);

  const ColumnSummary summary = summarise(*this, rows, columns, weights);
  const auto weighted = static_cast<double>(rows - std::count(weights, weights + rows, 0.0));
  bool centred = false;
  for (Index column = 0; column < columns; ++column) {
    if (!std::isfinite(summary.total[column])) {
      for (Index index = 0; index < rows; ++index) {
        if (!std::isfinite(row(index)[column])) {
          refuse_entry("X", row(index)[column], index, column);
        }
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
      centred = true;
    }
  }
  if (!centred) return;
  if (owned_.empty()) copy(X, monitor);
  for (Index index = 0; index < rows; ++index) {
    double* entries = owned_.data() + index * stride_;
    for (Index column = 0; column < columns; ++column) entries[column] -= centre[column];
  }
}

void DenseDesign::flatten_constant_columns(Index rows) {
  for (Index column = 0; column < count(centre); ++column) {
    const double half_range = 2 * magnitude[column];
    if (half_range == 0 || half_range > kRoundedEntry * std::abs(centre[column])) continue;
    magnitude[column] = density[column] = 0;
    for (Index index = 0; index < rows; ++index) owned_[index * stride_ + column] = 0;
  }
}

void DenseDesign::copy(const DenseView& X, Monitor& monitor) {
  owned_.resize(X.rows * X.columns);
  values_ = owned_.data();
  stride_ = X.columns;
  constexpr Offset kTile = 32;  // rows whose lines stay in cache while the columns go by
  for (Offset first = 0; first < X.rows; first += kTile) {
    monitor.tick();
    const Offset last = std::min(first + kTile, X.rows);
    for (Offset index = first; X.column_stride == 1 && index < last; ++index) {
      std::copy_n(X.values + index * X.row_stride, X.columns, owned_.data() + index * stride_);
    }
    for (Offset column = 0; X.column_stride != 1 && column < X.columns; ++column) {
      for (Offset index = first; index < last; ++index) {
        owned_[index * stride_ + column] =
            X.values[index * X.row_stride + column * X.column_stride];
      }
    }
  }
}

bool is_mostly_zero(const DenseView& X) {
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
    if (X.values[index * X.row_stride + pick(X.columns) * X.column_stride] != 0) ++nonzeros;
  }
  return nonzeros <= kSamples / 8;
}

}  // namespace quantilepath::detail
