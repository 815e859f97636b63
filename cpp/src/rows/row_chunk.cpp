#include "rows/row_chunk.hpp"

#include <array>

#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

constexpr Index kChunkEntries = 4096;
constexpr Index kLargestChunk = 256;
constexpr Index kRowsAtOnce = 4;

auto entries_at(const double* values) {
  return Eigen::Map<const Eigen::Array<double, kPack, 1>>(values).cast<Real>();
}

// A row is read in whole packs. The last one ends with the row, and so overlaps the one before.
Index pack_start(Index first, Index features) { return std::min(first, features - kPack); }

template <Index kRows>
void subtract_products(const double* rows, Offset stride, Index features, const Real* theta,
                       Real* out) {
  std::array<Pack, kRows> sums;
  sums.fill(Pack::Zero());
  for (Index first = 0; first < features; first += kPack) {
    const Pack factor = Eigen::Map<const Pack>(theta + first);
    for (Index k = 0; k < kRows; ++k) {
      sums[k] += entries_at(rows + k * stride + pack_start(first, features)) * factor;
    }
  }
  for (Index k = 0; k < kRows; ++k) out[k] -= sums[k].sum();
}

}  // namespace

RowChunk::RowChunk(const Model& model, Index stride, const Vector& theta)
    : model_(model),
      theta_(theta),
      stride_(stride),
      capacity_(std::min(
          model.first_penalty,
          std::clamp(kChunkEntries / (model.columns + 1) / kPack * kPack, kPack, kLargestChunk))),
      residuals_(capacity_),
      weights_(capacity_),
      levels_(Vector::Constant(capacity_, model.tau)),
      factors_(capacity_) {
  if (model.dense_rows == 0) return;
  const Index features = model.shape.features;
  constexpr Index kManyColumns = 1024;
  constexpr Index kColumnsPerNonzero = 16;
  for (Index column = 0; features >= kManyColumns && column < features; ++column) {
    if (theta[column] != 0) support_.push_back(column);
  }
  is_theta_sparse_ = features >= kManyColumns && count(support_) <= features / kColumnsPerNonzero;
  if (is_theta_sparse_) return;
  scaled_theta_.setZero(padded(features));
  // The last pack's entries move to its end, behind zeros for the overlap.
  const Index overlap = features < kPack ? 0 : padded(features) - features;
  for (Index column = 0; column < features; ++column) {
    scaled_theta_[column + (column < features / kPack * kPack ? 0 : overlap)] =
        theta[column] * model.design.column_scale[column];
  }
}

bool RowChunk::advance() {
  first_ += size_ * stride_;
  size_ = std::clamp((model_.first_penalty - first_ + stride_ - 1) / stride_, 0, capacity_);
  if (size_ == 0) return false;
  const Index features = model_.shape.features;
  const Real intercept = model_.dense_rows > 0 && model_.has_intercept ? theta_[features] : 0;
  for (Index k = 0; k < size_; ++k) {
    weights_[k] = model_.weight[row(k)];
    residuals_[k] = model_.target[row(k)] - intercept;
  }
  for (Index k = 0; !model_.row_tau.empty() && k < size_; ++k) levels_[k] = model_.row_tau[row(k)];
  if (model_.dense_rows == 0) {
    for (Index k = 0; k < size_; ++k) residuals_[k] -= dot(model_, row(k), theta_);
    return true;
  }
  if (is_theta_sparse_) {
    subtract_sparse_products();
    return true;
  }
  whole_rows_ = model_.design.dense.block({first_, stride_, size_, 0, features}, room_);
  const auto [rows, stride] = whole_rows_;
  if (features < kPack) {
    for (Index column = 0; column < features; ++column) {
      for (Index k = 0; k < size_; ++k) {
        residuals_[k] -= scaled_theta_[column] * rows[k * stride + column];
      }
    }
    return true;
  }
  Index k = 0;
  for (; k + kRowsAtOnce <= size_; k += kRowsAtOnce) {
    subtract_products<kRowsAtOnce>(rows + k * stride, stride, features, scaled_theta_.data(),
                                   &residuals_[k]);
  }
  for (; k < size_; ++k) {
    subtract_products<1>(rows + k * stride, stride, features, scaled_theta_.data(), &residuals_[k]);
  }
  return true;
}

void RowChunk::subtract_sparse_products() {
  const Design& design = model_.design;
  for (Index k = 0; k < size_; ++k) {
    Real fitted = 0;
    design.dense.for_each_listed(
        row(k), support_.data(), count(support_), [&](Index at, double value) {
          fitted += theta_[support_[at]] * (value * design.column_scale[support_[at]]);
        });
    residuals_[k] -= fitted;
  }
}

void RowChunk::add_to(Vector& sum) {
  if (model_.dense_rows == 0) {
    for (Index k = 0; k < size_; ++k) add_row(model_, row(k), factors_[k], sum);
    return;
  }
  const Index features = model_.shape.features;
  if (model_.has_intercept) sum[features] += factors().sum();
  if (!is_theta_sparse_) return add_columns(whole_rows_, 0, features, sum);
  // The rows have not been read yet. If they need converting, tiles keep that within the cache. The
  // last tile takes the remainder, so that none is narrower than a pack.
  constexpr Index kTileWidth = 256;
  for (Index left = 0, right = 0; right < features; left = right) {
    right = left + 2 * kTileWidth > features ? features : left + kTileWidth;
    add_columns(model_.design.dense.block({first_, stride_, size_, left, right}, room_), left,
                right, sum);
  }
}

// `block` holds the columns from `left` to before `right`.
void RowChunk::add_columns(DenseDesign::Block block, Index left, Index right, Vector& sum) const {
  const auto [rows, stride] = block;
  const Index width = right - left;
  const double* scale = model_.design.column_scale.data() + left;
  for (Index column = 0; width < kPack && column < width; ++column) {
    Real total = 0;
    for (Index k = 0; k < size_; ++k) total += factors_[k] * rows[k * stride + column];
    sum[left + column] += total * scale[column];
  }
  for (Index first = 0; width >= kPack && first < width; first += kPack) {
    const Index start = pack_start(first, width);
    std::array<Pack, kRowsAtOnce> totals;
    totals.fill(Pack::Zero());
    Index k = 0;
    for (; k + kRowsAtOnce <= size_; k += kRowsAtOnce) {
      for (Index part = 0; part < kRowsAtOnce; ++part) {
        totals[part] += entries_at(rows + (k + part) * stride + start) * factors_[k + part];
      }
    }
    for (; k < size_; ++k) totals[0] += entries_at(rows + k * stride + start) * factors_[k];
    const Pack total = (totals[0] + totals[1] + totals[2] + totals[3]) * entries_at(scale + start);
    // Only the last pack can overlap, and the others are faster at a fixed size.
    if (start == first) {
      sum.segment<kPack>(left + first).array() += total;
    } else {
      sum.segment(left + first, width - first).array() += total.tail(width - first);
    }
  }
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
