#pragma once

#include <Eigen/Core>
#include <cmath>

namespace quantilepath::detail {

// Gives a number made of several doubles the operations that follow from its +, *, /, negation, ==
// and <.
template <class Number>
class WideNumber {
  friend Number;
  WideNumber() = default;
  friend Number operator-(Number a, Number b) { return a + -b; }
  friend Number& operator+=(Number& a, Number b) { return a = a + b; }
  friend Number& operator-=(Number& a, Number b) { return a = a - b; }
  friend Number& operator*=(Number& a, Number b) { return a = a * b; }
  friend Number& operator/=(Number& a, Number b) { return a = a / b; }

  friend bool operator<=(Number a, Number b) { return a < b || a == b; }
  friend bool operator!=(Number a, Number b) { return !(a == b); }
  friend bool operator>(Number a, Number b) { return b < a; }
  friend bool operator>=(Number a, Number b) { return b <= a; }

  friend Number abs(Number a) { return static_cast<double>(a) < 0 ? -a : a; }
  // Each of Newton's steps doubles the digits.
  friend Number sqrt(Number a) {
    Number root = std::sqrt(static_cast<double>(a));
    for (std::size_t size = sizeof(double); size < sizeof(Number) && root > 0; size *= 2) {
      root = (root + a / root) * 0.5;
    }
    return root;
  }
};

// `kCost` is about the cost of one operation, counted in operations on doubles.
template <class Number, int kCost>
struct WideTraits : Eigen::NumTraits<double> {
  using Real = Number;
  using NonInteger = Number;
  using Literal = Number;
  using Nested = Number;
  static constexpr int AddCost = kCost;
  static constexpr int MulCost = kCost;
};

}  // namespace quantilepath::detail
