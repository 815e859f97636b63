// The solver is written once, over `Real`, and compiled in each precision. The wider ones are for
// the stretches that double precision cannot verify.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <functional>

#include "base/buffer.hpp"
#include "base/compiler.hpp"
#include "base/tolerances.hpp"
#include "base/types.hpp"

#if defined(QUANTILEPATH_WIDEST)
#include "base/quad_double.hpp"
#define QUANTILEPATH_PRECISION widest
#elif defined(QUANTILEPATH_EXTENDED)
#include "base/double_double.hpp"
#define QUANTILEPATH_PRECISION extended
#else
#define QUANTILEPATH_PRECISION standard
#endif

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

#if defined(QUANTILEPATH_WIDEST)
using Real = QuadDouble;
inline constexpr Precision kPrecision = kWidest;
#elif defined(QUANTILEPATH_EXTENDED)
using Real = DoubleDouble;
inline constexpr Precision kPrecision = kExtended;
#else
using Real = double;
inline constexpr Precision kPrecision = kStandard;
#endif

inline constexpr bool kIsExtended = kPrecision != kStandard;
inline constexpr Tolerances kTolerance = tolerances_of(kPrecision);

using Vector = Eigen::Matrix<Real, Eigen::Dynamic, 1>;
using Array = Eigen::Array<Real, Eigen::Dynamic, 1>;
using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic>;

using std::abs;
inline Real larger(Real a, Real b) { return a > b ? a : b; }
inline Real smaller(Real a, Real b) { return a < b ? a : b; }
inline double rounded(Real value) { return static_cast<double>(value); }

inline Vector to_reals(const std::vector<double>& values) {
  return Eigen::Map<const Eigen::VectorXd>(values.data(), count(values)).cast<Real>();
}

// The value at `place` in falling order, counted from 0.
inline Real nth_largest(Array values, Index place) {
  std::nth_element(values.begin(), values.begin() + place, values.end(), std::greater<>());
  return values[place];
}

// The tie tolerance: a residual below it is taken for zero, and its row is said to be tied with the
// fit. A nonbasic row that is tied makes the vertex degenerate.
inline double tie_tolerance(double theta_magnitude) {
  return kTolerance.tie + kTolerance.tie_per_magnitude * theta_magnitude;
}

template <class Derived>
double largest_magnitude(const Eigen::MatrixBase<Derived>& vector) {
  return vector.size() == 0 ? 0 : rounded(vector.cwiseAbs().maxCoeff());
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
