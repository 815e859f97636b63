#pragma once

#include <cstdint>
#include <vector>

#include "qp/face.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// For a dense design under unit rows: which working rows may be violated, from few reads of X.
//
// A multiplier divided by lambda is a column's product with the dual point r / lambda. So a row
// with some slack is safe until that point has travelled the slack over the column's norm. Then
// the slack is bounded anew, from a copy of X rounded to 16 bits. Both bounds are rigorous.
class Screen {
 public:
  explicit Screen(const Face& face);

  // The rows that may be violated at a positive lambda, rising; all loose rows are among them.
  const std::vector<Index>& suspects(Real lambda);

 private:
  void round(const Eigen::Ref<const Vector>& values, double norm, std::int16_t* out) const;
  [[nodiscard]] double safe_distance(Index row, double dual_norm) const;

  const Face& face_;
  const Model& model_;
  Offset stride_;
  double rounding_;  // moves a vector by at most this
  double length_;    // of a vector before rounding; by Cauchy-Schwarz, no sum overflows
  Buffer<std::int16_t> columns_, coarse_dual_;

  Vector dual_;
  double travelled_ = 0;
  std::vector<double> safe_until_;  // from the first penalty on
  std::vector<Index> suspects_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
