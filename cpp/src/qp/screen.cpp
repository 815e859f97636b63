#include "qp/screen.hpp"

#include <limits>

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

Screen::Screen(const Face& face)
    : face_(face),
      model_(face.model),
      stride_((Offset{model_.shape.observations} + 31) / 32 * 32),
      rounding_(std::sqrt(static_cast<double>(stride_)) / 2 + 1),
      length_(std::numeric_limits<std::int16_t>::max() - rounding_),
      columns_(stride_ * model_.columns, 0),
      coarse_dual_(stride_, 0),
      dual_(Vector::Zero(model_.shape.observations)),
      safe_until_(end_of_terms(model_) - model_.first_penalty, 0.0) {
  for (Index column = 0; column < model_.columns; ++column) {
    round(face.observations.dense_column(column), face.observations.norms[column],
          columns_.data() + column * stride_);
  }
}

void Screen::round(const Eigen::Ref<const Vector>& values, double norm, std::int16_t* out) const {
  const double factor = norm > 0 ? length_ / norm : 0;
  const Real* entries = values.data();
  for (Index row = 0, rows = count(values); row < rows; ++row) {
    const double scaled = rounded(entries[row]) * factor;
    out[row] = static_cast<std::int16_t>(scaled + std::copysign(0.5, scaled));
  }
}

double Screen::safe_distance(Index row, double dual_norm) const {
  const Index column = model_.unit_column(row);
  const double entry = model_.design.sparse.values[model_.begin(row)];
  const double norm = face_.observations.norms[column];
  const std::int16_t* entries = columns_.data() + column * stride_;
  std::int32_t sum = 0;
  for (Offset at = 0; at < stride_; ++at) sum += entries[at] * coarse_dual_[at];

  const double unit = norm * dual_norm / (length_ * length_);
  const double error = unit * rounding_ * (2 * length_ + rounding_);
  const double multiplier = -std::copysign(1.0, entry) * (sum * unit + rounded(face_.pull[column]));
  const double reach = has_bound(model_, row, kUpper)   ? abs(multiplier)
                       : has_bound(model_, row, kLower) ? -multiplier
                                                        : -kInfinity;
  const double slack = price(model_, row) * abs(entry) - reach - error;
  return slack > 0 ? slack / norm : 0;
}

const std::vector<Index>& Screen::suspects(Real lambda) {
  Vector dual = face_.residual.at(lambda) / lambda;
  travelled_ += (dual - dual_).cast<double>().norm();
  dual_.swap(dual);
  const double dual_norm = dual_.cast<double>().norm();
  round(dual_, dual_norm, coarse_dual_.data());

  for (const Index row : face_.loose) safe_until_[row - model_.first_penalty] = 0;
  suspects_.resize(safe_until_.size());
  Index expired = 0;
  for (Index term = 0, terms = count(safe_until_); term < terms; ++term) {
    suspects_[expired] = term + model_.first_penalty;
    expired += safe_until_[term] <= travelled_ ? 1 : 0;
  }
  Index kept = 0;
  for (Index k = 0; k < expired; ++k) {
    const Index row = suspects_[k];
    const double distance = face_.status[row] == kBasic ? safe_distance(row, dual_norm) : 0;
    safe_until_[row - model_.first_penalty] = travelled_ + distance;
    suspects_[kept] = row;
    kept += distance > 0 ? 0 : 1;
  }
  suspects_.resize(kept);
  return suspects_;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
