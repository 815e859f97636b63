#pragma once

#include <array>
#include <vector>

#include "base/real.hpp"
#include "plan/trend_layout.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Coefficients of the powers of the distance from some centre.
using Polynomial = Eigen::Array<Real, TrendLayout::kHighestOrder + 1, 1, Eigen::DontAlign>;

// The same polynomial about a centre that lies `distance` further on.
inline Polynomial shifted(const Polynomial& p, Real distance) {
  const Real top = p[3] * distance;
  const Real second = p[2] + top;
  const Real first = p[1] + second * distance;
  return {p[0] + first * distance, first + (second + top) * distance, second + 2 * top, p[3]};
}

// A polynomial that holds from one key up to the next piece's.
struct Piece {
  Index first_key;
  double centre;
  Polynomial polynomial;

  [[nodiscard]] Polynomial about(double point) const {
    return shifted(polynomial, Real{point} - centre);
  }
};

// A piecewise polynomial that is zero outside its pieces. The last piece only marks the end.
struct Spline {
  struct Jump {
    Index key;
    Real size;  // of the change in the leading coefficient
    double resolution = 1;
  };

  // The resolution: about the largest divided difference of this degree that a change of 1 in the
  // fit can cause in this piece. It scales the tolerances of the rows there.
  [[nodiscard]] double resolution(Index piece, Index degree) const {
    return degree == 0 ? 1 : resolutions[piece][degree - 1];
  }

  Index leaving_key = 0;  // of the leaving row, if this is a direction
  std::vector<Piece> pieces;
  std::vector<Jump> jumps;  // at its knots, from the last to the first
  std::vector<std::array<double, TrendLayout::kHighestOrder>> resolutions;  // if a shape needs them
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
