#pragma once

#include "base/product_error.hpp"
#include "base/wide_number.hpp"

namespace quantilepath::detail {

// About 31 significant digits, as an unevaluated sum of two doubles. The compiler must not
// contract or reorder the arithmetic here.
class DoubleDouble : WideNumber<DoubleDouble> {
 public:
  DoubleDouble() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): it stands in for double.
  constexpr DoubleDouble(double value) : high_(value), low_(0) {}

  explicit operator double() const { return high_; }
  explicit operator float() const { return static_cast<float>(high_); }

  friend DoubleDouble operator-(DoubleDouble a) { return {-a.high_, -a.low_}; }
  friend DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
    const double sum = a.high_ + b.high_;
    const double part = sum - a.high_;
    const double error = (a.high_ - (sum - part)) + (b.high_ - part);
    return normalised(sum, error + (a.low_ + b.low_));
  }
  friend DoubleDouble operator*(DoubleDouble a, DoubleDouble b) {
    const double product = a.high_ * b.high_;
    const double error = product_error(a.high_, b.high_, product);
    return normalised(product, error + (a.high_ * b.low_ + a.low_ * b.high_));
  }
  friend DoubleDouble operator/(DoubleDouble a, DoubleDouble b) {
    const double quotient = a.high_ / b.high_;
    return normalised(quotient, (a - b * quotient).high_ / b.high_);
  }

  friend bool operator==(DoubleDouble a, DoubleDouble b) {
    return a.high_ == b.high_ && a.low_ == b.low_;
  }
  friend bool operator<(DoubleDouble a, DoubleDouble b) {
    return a.high_ < b.high_ || (a.high_ == b.high_ && a.low_ < b.low_);
  }

 private:
  constexpr DoubleDouble(double high, double low) : high_(high), low_(low) {}

  static DoubleDouble normalised(double large, double small) {
    const double sum = large + small;
    return {sum, small - (sum - large)};
  }

  double high_;
  double low_;
};

}  // namespace quantilepath::detail

template <>
struct Eigen::NumTraits<quantilepath::detail::DoubleDouble>
    : quantilepath::detail::WideTraits<quantilepath::detail::DoubleDouble, 10> {};
