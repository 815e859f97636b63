#include "lp/simplex/move_metric.hpp"

#include <Eigen/Cholesky>

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

constexpr double kSmallestVariance = 0.05;  // times a column's density
// Reaches are stored in single precision, rounded up, and are never zero.
constexpr double kRoundUp = 1 + 1e-6;
constexpr float kSmallestReach = 1e-15F;

constexpr double kRare = 0.05;  // a column with a lower density is rare

constexpr Index kMostWhitened = 400;  // columns
// Whitening pays once correlation has made the bound about this many times too long.
constexpr double kLooseBound = 2.2;

// The Cholesky factor of the correlations of a sample's standardised rows, or an empty matrix if it
// fails.
Eigen::MatrixXd correlation_factor(const Eigen::MatrixXd& sample) {
  const Eigen::Index size = sample.rows();
  const auto rows = static_cast<double>(sample.cols());
  Eigen::MatrixXd factor = Eigen::MatrixXd::Zero(size, size);
  if constexpr (!kIsExtended) {
    factor.selfadjointView<Eigen::Lower>().rankUpdate(sample, 1 / rows);
    factor.diagonal() = factor.diagonal().cwiseMax(1) * (1 + 1e-7);
    const Eigen::LLT<Eigen::MatrixXd> factors(factor);
    return factors.info() == Eigen::Success ? Eigen::MatrixXd(factors.matrixL())
                                            : Eigen::MatrixXd();
  }
  // A wider precision moves far along columns that nearly repeat each other, which the correlations
  // themselves cannot resolve. Gram-Schmidt keeps twice as many digits.
  constexpr double kLeastSpread = 1e-9;
  Eigen::MatrixXd columns = Eigen::MatrixXd::Zero(sample.cols() + size, size);
  columns.topRows(sample.cols()) = sample.transpose() / std::sqrt(rows);
  for (Eigen::Index k = 0; k < size; ++k) {
    const double missing = 1 - columns.col(k).squaredNorm();
    columns(sample.cols() + k, k) = missing > kLeastSpread ? std::sqrt(missing) : kLeastSpread;
    for (Eigen::Index earlier = 0; earlier < k; ++earlier) {
      factor(k, earlier) = columns.col(earlier).dot(columns.col(k));
      columns.col(k) -= factor(k, earlier) * columns.col(earlier);
    }
    columns.col(k) /= factor(k, k) = columns.col(k).norm();
  }
  return factor;
}

}  // namespace

MoveMetric::MoveMetric(const Model& model)
    : model_(model), reader_(model), is_admitted_(model.columns) {
  constexpr Index kFewRareEntries = 4;
  for (Index row = 0; !model.plan.packs_rows && row < model.screened_rows; ++row) {
    Index rare = 0;
    for_each_entry(model, row, [&](Index column, double) {
      if (model.design.column_density[column] < kRare) ++rare;
    });
    rare_entries_ = std::max(rare_entries_, rare);
  }
  if (rare_entries_ > kFewRareEntries) rare_entries_ = 0;
}

bool MoveMetric::is_rare(Index column) const {
  return rare_entries_ > 0 && model_.design.column_density[column] < kRare;
}

void MoveMetric::admit(const std::vector<Index>& columns) {
  const Index first_new = count(columns_);
  const auto add = [this](Index column) {
    if (std::exchange(is_admitted_[column], 1) == 0) columns_.push_back(column);
  };
  for (const Index column : columns) add(column);
  if (model_.has_intercept) add(model_.shape.features);

  // Once many columns move, one more pass for all the rest is cheaper than a pass for each.

  if (3 * count(columns_) <= model_.columns) {
    describe_columns(first_new);
    if (whitening_.size() == 0) {
      extend_reaches(first_new);
      return;
    }
  }
  columns_.resize(model_.columns);
  std::iota(columns_.begin(), columns_.end(), 0);
  std::fill(is_admitted_.begin(), is_admitted_.end(), 1);
  describe_columns(0);
  measure_whole_rows();
}

// Finds centres and spreads from a sample of rows, and a whitening if the columns need one.
void MoveMetric::describe_columns(Index first_new) {
  const Index rows = model_.screened_rows;
  const Index size = count(columns_);
  const bool may_whiten =
      model_.plan.packs_rows && model_.columns <= kMostWhitened && rows >= 10 * model_.columns;
  const Index stride = rows / (128 + (may_whiten ? 4 * size : 0)) + 1;
  const Index first = may_whiten ? 0 : first_new;
  Eigen::MatrixXd sample(size - first, (rows + stride - 1) / stride);
  for (Index at = 0; at < sample.cols(); ++at) {
    reader_.read(at * stride, &columns_[first], size - first,
                 [&](Index k, double value) { sample(k, at) = value; });
  }
  centre_.conservativeResize(size);
  spread_.conservativeResize(size);
  for (Index k = first; k < size; ++k) {
    auto values = sample.row(k - first).array();
    const bool is_intercept = columns_[k] == model_.shape.features;
    if (k >= first_new) centre_[k] = model_.has_intercept && !is_intercept ? values.mean() : 0;
    values -= centre_[k];
    const double least = kSmallestVariance * model_.design.column_density[columns_[k]];
    if (k >= first_new) spread_[k] = std::sqrt(std::max(values.square().mean(), least));
    values /= spread_[k];
    if (!is_rare(columns_[k])) continue;
    centre_[k] = 0;
    spread_[k] = 1;
  }

  whitening_.resize(0, 0);
  if (!may_whiten) return;
  const Eigen::MatrixXd factor = correlation_factor(sample);
  if (factor.size() == 0) return;
  inverse_whitening_ =
      factor.triangularView<Eigen::Lower>().solve(Eigen::MatrixXd::Identity(size, size));
  if (inverse_whitening_.squaredNorm() > kLooseBound * kLooseBound * size) {
    whitening_ = factor.transpose();
  }
}

void MoveMetric::extend_reaches(Index first_new) {
  reach_.resize(model_.screened_rows, kSmallestReach);
  const Index size = count(columns_) - first_new;
  const Eigen::ArrayXd precision = spread_.tail(size).inverse();
  for (Index row = 0; row < model_.screened_rows; ++row) {
    double square = double{reach_[row]} * reach_[row];
    reader_.read(row, &columns_[first_new], size, [&](Index k, double value) {
      value = (value - centre_[first_new + k]) * precision[k];
      square += value * value;
    });
    reach_[row] = static_cast<float>(std::sqrt(square) * kRoundUp);
  }
}

void MoveMetric::measure_whole_rows() {
  constexpr Index kBatch = 96;
  const Index rows = model_.screened_rows;
  const Index features = model_.shape.features;
  const Eigen::ArrayXd shift = centre_ / spread_;
  const Eigen::ArrayXd scale =
      Eigen::Map<const Eigen::ArrayXd>(model_.design.column_scale.data(), model_.columns) / spread_;
  const auto standardised = [&](Index row) {
    return Eigen::Map<const Eigen::ArrayXd>(model_.design.dense.row(row, room_), features) *
               scale.head(features) -
           shift.head(features);
  };
  reach_.resize(rows);
  Eigen::Map<Eigen::ArrayXf> reach(reach_.data(), rows);

  if (whitening_.size() > 0) {
    Eigen::MatrixXd batch = Eigen::MatrixXd::Ones(model_.columns, kBatch);
    Eigen::MatrixXd whitened;
    for (Index first = 0; first < rows; first += kBatch) {
      const Index size = std::min(kBatch, rows - first);
      for (Index k = 0; k < size; ++k) {
        if (model_.dense_rows > 0) {
          batch.col(k).head(features) = standardised(first + k);
        } else {
          read_range(model_, first + k, 0, batch.col(k));
          batch.col(k) = batch.col(k).array() / spread_ - shift;
        }
      }
      whitened.noalias() = inverse_whitening_ * batch;
      reach.segment(first, size) = whitened.leftCols(size).colwise().squaredNorm().cast<float>();
    }
  } else if (model_.dense_rows > 0) {
    const double intercept = model_.has_intercept ? 1 : 0;
    for (Index row = 0; row < rows; ++row) {
      reach[row] = static_cast<float>(standardised(row).square().sum() + intercept);
    }
  } else {
    const double of_zeros = shift.square().sum();
    for (Index row = 0; row < rows; ++row) {
      double square = of_zeros;
      for_each_entry(model_, row, [&](Index column, double value) {
        value /= spread_[column];
        square += value * (value - 2 * shift[column]);
      });
      reach[row] = static_cast<float>(square);
    }
  }
  reach = reach.max(kSmallestReach * kSmallestReach).sqrt() * static_cast<float>(kRoundUp);
}

double MoveMetric::length(const Vector& move) {
  // Centring the columns shifts part of the move onto the intercept.
  standardised_.resize(count(columns_));
  double shift = 0;
  double rare = 0;
  Index intercept = -1;
  for (Index k = 0; k < count(columns_); ++k) {
    const double value = rounded(move[columns_[k]]);
    shift += centre_[k] * value;
    standardised_[k] = spread_[k] * value;
    if (is_rare(columns_[k])) rare = std::max(rare, std::abs(std::exchange(standardised_[k], 0.0)));
    if (columns_[k] == model_.shape.features) intercept = k;
  }
  if (intercept >= 0) standardised_[intercept] += shift;
  if (whitening_.size() == 0) {
    return std::sqrt(standardised_.squaredNorm() + rare_entries_ * rare * rare) * kRoundUp;
  }
  whitened_.noalias() = whitening_ * standardised_;
  return whitened_.norm() * kRoundUp;
}

void MoveMetric::prepare(const Vector& move) {
  const Index features = model_.shape.features;
  scaled_.setZero(features);
  moving_.clear();
  first_ = features;
  Index last = 0;
  for (const Index column : columns_) {
    if (column == features || move[column] == 0) continue;
    scaled_[column] = move[column] * model_.design.column_scale[column];
    moving_.push_back(column);
    first_ = std::min(first_, column);
    last = std::max(last, column + 1);
  }
  span_ = std::max(last - first_, 0);
  is_scattered_ = count(moving_) * 6 <= span_ + 12;
  offset_ = model_.has_intercept ? move[features] : 0;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
