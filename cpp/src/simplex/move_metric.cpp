#include "simplex/move_metric.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

constexpr Index kSampledRows = 128;
constexpr double kSmallestSpread = 0.05;
// Reaches are stored in single precision, rounded up, and are never zero.
constexpr double kRoundUp = 1 + 1e-6;
constexpr float kSmallestReach = 1e-15F;

}  // namespace

MoveMetric::MoveMetric(const Model& model) : model_(model), is_admitted_(model.columns) {}

void MoveMetric::admit(std::vector<Index> columns) {
  const Index rows = model_.screened_rows;
  if (reach_.empty()) reach_.assign(rows, kSmallestReach);
  // Once many columns move, one more pass for all the rest is cheaper than a pass for each.
  const bool admits_all = 3 * (count(columns_) + count(columns)) > model_.columns;
  if (admits_all) {
    columns.resize(model_.columns);
    std::iota(columns.begin(), columns.end(), 0);
    columns_.clear();
    centre_.clear();
    spread_.clear();
  } else if (model_.has_intercept && !covers(model_.shape.features) &&
             std::count(columns.begin(), columns.end(), model_.shape.features) == 0) {
    columns.push_back(model_.shape.features);
  }
  const Index size = count(columns);

  RowReader reader(model_);
  Eigen::ArrayXd entries(size);
  const auto read = [&](Index row) {
    if (admits_all) {
      read_range(model_, row, 0, entries.matrix());
    } else {
      reader.read(row, columns.data(), size, [&](Index k, double value) { entries[k] = value; });
    }
  };
  Eigen::ArrayXd centre = Eigen::ArrayXd::Zero(size);
  Eigen::ArrayXd square = centre;
  double sampled = 0;
  for (Index row = 0; row < rows; row += rows / kSampledRows + 1, ++sampled) {
    read(row);
    centre += entries;
    square += entries.square();
  }
  centre *= model_.has_intercept ? 1 / sampled : 0;
  Eigen::ArrayXd spread = square / sampled - centre.square();
  for (Index k = 0; k < size; ++k) {
    spread[k] = std::sqrt(std::max(spread[k], kSmallestSpread * model_.column_density[columns[k]]));
    if (columns[k] == model_.shape.features) {
      centre[k] = 0;
      spread[k] = 1;
    }
    is_admitted_[columns[k]] = 1;
    columns_.push_back(columns[k]);
    centre_.push_back(centre[k]);
    spread_.push_back(spread[k]);
  }

  Eigen::ArrayXd precision = spread.inverse();
  if (admits_all && model_.dense_rows > 0) {
    const Index features = model_.shape.features;
    const Eigen::ArrayXd shift = (centre * precision).head(features);
    precision *= Eigen::Map<const Eigen::ArrayXd>(model_.column_scale.data(), size);
    for (Index row = 0; row < rows; ++row) {
      const Eigen::Map<const Eigen::ArrayXd> values(model_.dense.row(row), features);
      reach_[row] = static_cast<float>((values * precision.head(features) - shift).square().sum());
    }
    Eigen::Map<Eigen::ArrayXf> reach(reach_.data(), rows);
    const float rest = model_.has_intercept ? 1 : kSmallestReach * kSmallestReach;
    reach = (reach + rest).sqrt() * static_cast<float>(kRoundUp);
    return;
  }
  for (Index row = 0; row < rows; ++row) {
    read(row);
    const double before = admits_all ? kSmallestReach : reach_[row];
    const double added = ((entries - centre) * precision).square().sum();
    reach_[row] = static_cast<float>(std::sqrt(before * before + added) * kRoundUp);
  }
}

double MoveMetric::length(const Vector& move) const {
  // Centring the columns shifts part of the move onto the intercept.
  double shift = model_.has_intercept ? rounded(move[model_.shape.features]) : 0;
  double square = -shift * shift;
  for (Index k = 0; k < count(columns_); ++k) {
    const double value = rounded(move[columns_[k]]);
    shift += centre_[k] * value;
    square += (spread_[k] * value) * (spread_[k] * value);
  }
  return std::sqrt(std::max(square, 0.0) + shift * shift) * kRoundUp;
}

void MoveMetric::prepare(const Vector& move) {
  const Index features = model_.shape.features;
  scaled_.setZero(features);
  moving_.clear();
  first_ = features;
  Index last = 0;
  for (const Index column : columns_) {
    if (column == features || move[column] == 0) continue;
    scaled_[column] = move[column] * model_.column_scale[column];
    moving_.push_back(column);
    first_ = std::min(first_, column);
    last = std::max(last, column + 1);
  }
  span_ = std::max(last - first_, 0);
  is_scattered_ = count(moving_) * 6 <= span_ + 12;
  offset_ = model_.has_intercept ? move[features] : 0;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
