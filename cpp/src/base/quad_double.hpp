#pragma once

#include <array>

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
  friend QuadDouble operator+(QuadDouble a, QuadDouble b);
  friend QuadDouble operator*(QuadDouble a, QuadDouble b);
  friend QuadDouble operator/(QuadDouble a, QuadDouble b);

  friend bool operator==(QuadDouble a, QuadDouble b) { return a.parts_ == b.parts_; }
  friend bool operator<(QuadDouble a, QuadDouble b) { return a.parts_ < b.parts_; }

 private:
  static constexpr int kParts = 4;

  // Leaves each part too small to change the one before it.
  static QuadDouble normalised(QuadDouble number);

  std::array<double, kParts> parts_;
};

}  // namespace quantilepath::detail

template <>
struct Eigen::NumTraits<quantilepath::detail::QuadDouble>
    : quantilepath::detail::WideTraits<quantilepath::detail::QuadDouble, 250> {};
