#pragma once

#include "cone/newton.hpp"

namespace quantilepath::detail::cone {

// Residuals count for no more than this in the size of a subproblem, so that outliers do not loosen
// its tolerances. A typical response is 1.
inline constexpr double kOutlier = 100;

// A guess at which rows have no residual at the optimum, and which groups are zero.
struct Face {
  Flags is_tight;
  Flags is_zero;
};

// A point whose zeros are exact and whose multipliers are in their boxes and balls.
struct Candidate {
  Point point;
  Flags is_tight;
  double error = kNoBound;
};

// The point with no more change than makes its zeros exact.
Candidate rounded_to_face(const Subproblem& part, const Face& face, Point point);

// Newton's method for the optimum on a face, from a point near it whose other rows have their
// multipliers on their bounds. If the face is the right one, the error falls to that of rounding.
// Where the optimum or its multipliers are not unique, they stay near the given ones.
Candidate solve_on_face(const Subproblem& part, const Face& face, Point point, Newton& newton,
                        Monitor& monitor);

}  // namespace quantilepath::detail::cone
