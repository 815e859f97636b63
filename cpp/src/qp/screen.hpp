#pragma once

#include <cstdint>
#include <vector>

#include "qp/face.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// A safe screening rule for a dense design whose penalties and constraints are all unit rows. It
// finds the working rows whose multipliers may be out of bounds, and reads little of X.
//
// A multiplier divided by lambda is a column's product with the dual point r / lambda. So a row
// with some slack is safe until that point has travelled the slack divided by the column's norm.
// Then the slack is bounded anew, from a copy of X rounded to 16 bits. Both bounds are rigorous.
class Screen {
 public:
  explicit Screen(const Face& face);

  // The rows that may be violated at a positive lambda, in rising order. All rows outside the
  // working set are among them.
  const std::vector<Index>& suspects(Real lambda);

 private:
  void round(const Eigen::Ref<const Vector>& values, double norm, std::int16_t* out) const;
  [[nodiscard]] double safe_distance(Index row, double dual_norm) const;

  const Face& face_;
  const Model& model_;
  Offset stride_;
  double rounding_;  // rounding to 16 bits moves a vector by at most this
  double length_;    // of a vector before rounding; by Cauchy-Schwarz, no sum overflows
  Buffer<std::int16_t> columns_, coarse_dual_;

  Vector dual_;
  double travelled_ = 0;
  std::vector<double> safe_until_;  // from the first penalty on
  std::vector<Index> suspects_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
