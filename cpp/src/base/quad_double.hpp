#pragma once

#include <array>
#include <cmath>
#include <utility>

#include "base/wide_number.hpp"

namespace quantilepath::detail {

// About 62 significant digits, as an unevaluated sum of four doubles of falling size. Terms of one
// size are added together, and their rounding errors are carried to the next size. The compiler
// must not contract or reorder that.
class QuadDouble : WideNumber<QuadDouble> {
 public:
  QuadDouble() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): it stands in for double.
  constexpr QuadDouble(double value) : parts_{value, 0, 0, 0} {}

  explicit operator double() const { return parts_[0]; }
  explicit operator float() const { return static_cast<float>(parts_[0]); }

  friend QuadDouble operator-(QuadDouble a) {
    for (double& part : a.parts_) part = -part;
    return a;
  }
  friend EIGEN_DONT_INLINE QuadDouble operator+(QuadDouble a, QuadDouble b) {
    auto& [first, second, third, fourth] = a.parts_;
    const double from_first = add(first, b.parts_[0]);
    const double from_second = add(second, b.parts_[1]);
    fourth += b.parts_[3] + add(third, b.parts_[2]);
    fourth += add(third, from_second);
    fourth += add(third, add(second, from_first));
    return normalised(a);
  }
  friend EIGEN_DONT_INLINE QuadDouble operator*(QuadDouble a, QuadDouble b) {
    QuadDouble product = a.parts_[0] * b.parts_[0];
    auto& [first, second, third, fourth] = product.parts_;
    if (first == 0) return product;
    second = std::fma(a.parts_[0], b.parts_[0], -first);
    for (int k = 0; k < 2; ++k) {
      const double term = a.parts_[k] * b.parts_[1 - k];
      fourth += add(third, std::fma(a.parts_[k], b.parts_[1 - k], -term));
      fourth += add(third, add(second, term));
    }
    for (int k = 0; k < 3; ++k) {
      const double term = a.parts_[k] * b.parts_[2 - k];
      fourth += add(third, term) + std::fma(a.parts_[k], b.parts_[2 - k], -term);
    }
    for (int k = 0; k < kParts; ++k) fourth += a.parts_[k] * b.parts_[kParts - 1 - k];
    return normalised(product);
  }
  friend EIGEN_DONT_INLINE QuadDouble operator/(QuadDouble a, QuadDouble b) {
    QuadDouble quotient = 0;
    for (double& part : quotient.parts_) {
      part = a.parts_[0] / b.parts_[0];
      a -= b * part;
    }
    return normalised(quotient);
  }

  friend bool operator==(QuadDouble a, QuadDouble b) { return a.parts_ == b.parts_; }
  friend bool operator<(QuadDouble a, QuadDouble b) { return a.parts_ < b.parts_; }

 private:
  static constexpr int kParts = 4;

  // Adds `term` to `sum`, and returns the rounding error exactly.
  static double add(double& sum, double term) {
    const double before = std::exchange(sum, sum + term);
    const double taken = sum - before;
    return (before - (sum - taken)) + (term - taken);
  }

  // Leaves each part too small to change the one before it. After a cancellation the parts
  // overlap, and each pass moves more of them to the front.
  static QuadDouble normalised(QuadDouble number) {
    auto& [first, second, third, fourth] = number.parts_;
    for (int pass = 0; pass < 2 * kParts; ++pass) {
      second = add(first, second);
      third = add(second, third);
      fourth = add(third, fourth);
      if (first + second == first && second + third == second) break;
    }
    return number;
  }

  std::array<double, kParts> parts_;
};

}  // namespace quantilepath::detail

template <>
struct Eigen::NumTraits<quantilepath::detail::QuadDouble>
    : quantilepath::detail::WideTraits<quantilepath::detail::QuadDouble, 250> {};
