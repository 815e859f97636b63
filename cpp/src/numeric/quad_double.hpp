#pragma once

#include <array>
#include <cmath>

#include "numeric/wide_number.hpp"

namespace quantilepath::detail {

// About 62 significant digits, as an unevaluated sum of four doubles of falling size. It is the
// last resort, so it is written to be short. The compiler must not contract or reorder it.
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
    std::array<double, 2 * kParts> terms{};
    for (int k = 0; k < kParts; ++k) {
      terms[2 * k] = a.parts_[k];
      terms[2 * k + 1] = b.parts_[k];
    }
    return sum_of(terms);
  }
  friend EIGEN_DONT_INLINE QuadDouble operator*(QuadDouble a, QuadDouble b) {
    // Each of the six large products and its rounding error, then the four small ones together.
    std::array<double, 13> terms{};
    double* term = terms.data();
    for (int order = 0; order < kParts - 1; ++order) {
      for (int k = 0; k <= order; ++k, term += 2) {
        term[0] = a.parts_[k] * b.parts_[order - k];
        term[1] = std::fma(a.parts_[k], b.parts_[order - k], -term[0]);
      }
    }
    for (int k = 0; k < kParts; ++k) *term += a.parts_[k] * b.parts_[kParts - 1 - k];
    return sum_of(terms);
  }
  friend EIGEN_DONT_INLINE QuadDouble operator/(QuadDouble a, QuadDouble b) {
    std::array<double, kParts> terms{};
    for (double& term : terms) {
      term = a.parts_[0] / b.parts_[0];
      a -= b * term;
    }
    return sum_of(terms);
  }

  friend bool operator==(QuadDouble a, QuadDouble b) { return a.parts_ == b.parts_; }
  friend bool operator<(QuadDouble a, QuadDouble b) { return a.parts_ < b.parts_; }

 private:
  static constexpr int kParts = 4;

  // Adds terms [first, last) without error: the rounded sum ends first, and the errors behind it.
  static void distil(double* first, double* last) {
    for (double* small = last - 1; small != first; --small) {
      const double sum = small[-1] + *small;
      const double part = sum - small[-1];
      *small = (small[-1] - (sum - part)) + (*small - part);
      small[-1] = sum;
    }
  }

  template <std::size_t kTerms>
  static QuadDouble sum_of(std::array<double, kTerms>& terms) {
    QuadDouble sum = 0;
    for (int k = 0; k < kParts; ++k) {
      distil(terms.data() + k, terms.data() + kTerms);
      sum.parts_[k] = terms[k];
    }
    // After a cancellation the parts overlap, and each pass moves more of them to the front.
    for (int pass = 0; pass < kParts; ++pass) {
      const QuadDouble before = sum;
      distil(sum.parts_.data(), sum.parts_.data() + kParts);
      if (sum == before) break;
    }
    return sum;
  }

  std::array<double, kParts> parts_;
};

}  // namespace quantilepath::detail

template <>
struct Eigen::NumTraits<quantilepath::detail::QuadDouble>
    : quantilepath::detail::WideTraits<quantilepath::detail::QuadDouble, 250> {};
