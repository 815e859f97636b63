// The arithmetic is kept apart from the code that uses it. That code is then the same for every
// instruction set, and only this file gains from fused multiply-adds.
#include "base/quad_double.hpp"

#include <utility>

#include "base/product_error.hpp"

namespace quantilepath::detail {
namespace {

// Adds `term` to `sum`, and returns the rounding error exactly.
inline double add_exactly(double& sum, double term) {
  const double before = std::exchange(sum, sum + term);
  const double taken = sum - before;
  return (before - (sum - taken)) + (term - taken);
}

}  // namespace

// After a cancellation the parts overlap, and each pass moves more of them to the front.
EIGEN_ALWAYS_INLINE QuadDouble QuadDouble::normalised(QuadDouble number) {
  auto& [first, second, third, fourth] = number.parts_;
  for (int pass = 0; pass < 2 * kParts; ++pass) {
    second = add_exactly(first, second);
    third = add_exactly(second, third);
    fourth = add_exactly(third, fourth);
    if (first + second == first && second + third == second) break;
  }
  return number;
}

QuadDouble operator+(QuadDouble a, QuadDouble b) {
  auto& [first, second, third, fourth] = a.parts_;
  const double from_first = add_exactly(first, b.parts_[0]);
  const double from_second = add_exactly(second, b.parts_[1]);
  fourth += b.parts_[3] + add_exactly(third, b.parts_[2]);
  fourth += add_exactly(third, from_second);
  fourth += add_exactly(third, add_exactly(second, from_first));
  return QuadDouble::normalised(a);
}

QuadDouble operator*(QuadDouble a, QuadDouble b) {
  constexpr int kLast = QuadDouble::kParts - 1;
  QuadDouble product = a.parts_[0] * b.parts_[0];
  auto& [first, second, third, fourth] = product.parts_;
  if (first == 0) return product;
  second = product_error(a.parts_[0], b.parts_[0], first);
  for (int k = 0; k < 2; ++k) {
    const double term = a.parts_[k] * b.parts_[1 - k];
    fourth += add_exactly(third, product_error(a.parts_[k], b.parts_[1 - k], term));
    fourth += add_exactly(third, add_exactly(second, term));
  }
  for (int k = 0; k < 3; ++k) {
    const double term = a.parts_[k] * b.parts_[2 - k];
    fourth += add_exactly(third, term) + product_error(a.parts_[k], b.parts_[2 - k], term);
  }
  for (int k = 0; k <= kLast; ++k) fourth += a.parts_[k] * b.parts_[kLast - k];
  return QuadDouble::normalised(product);
}

QuadDouble operator/(QuadDouble a, QuadDouble b) {
  QuadDouble quotient = 0;
  for (double& part : quotient.parts_) {
    part = a.parts_[0] / b.parts_[0];
    a -= b * part;
  }
  return QuadDouble::normalised(quotient);
}

}  // namespace quantilepath::detail
