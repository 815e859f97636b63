#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "base/compiler.hpp"

namespace quantilepath::detail {

// product_error(a, b, product) is exactly a b - product, where `product` is a b after rounding.
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA) || defined(__FP_FAST_FMA) || \
    (defined(_MSC_VER) && (defined(__AVX2__) || defined(_M_ARM64)))

inline double product_error(double a, double b, double product) { return std::fma(a, b, -product); }

#else

// The number rounded to 26 bits. What remains of it then fits in 26 bits too, with its sign.
inline double upper_half(double value) {
  constexpr std::uint64_t kLastKept = std::uint64_t{1} << 27U;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  bits = (bits + kLastKept / 2) & ~(kLastKept - 1);
  std::memcpy(&value, &bits, sizeof bits);
  return value;
}

// Without the instruction, the C library's fma is slow, and MinGW's is not even exact. The products
// of halves have no rounding error (Dekker's method).
inline double product_error(double a, double b, double product) {
  const double a_upper = upper_half(a);
  const double b_upper = upper_half(b);
  const double a_lower = a - a_upper;
  const double b_lower = b - b_upper;
  return a_upper * b_upper - product + a_upper * b_lower + a_lower * b_upper + a_lower * b_lower;
}

#endif

}  // namespace quantilepath::detail
