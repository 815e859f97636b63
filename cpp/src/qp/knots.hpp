// What every homotopy does to give its numbers in the user's units.
#pragma once

#include <vector>

#include "qp/terms.hpp"
#include "quantilepath/least_squares.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// Adds a knot's lambda and its degrees of freedom.
void append_knot(least_squares::Knots& knots, double lambda, Index df, Index df_above);

// The intercept that goes with `coef`, which is theta in the user's units.
double intercept_of(const Model& model, const std::vector<double>& coef, const Vector& theta);

// The loss that the user's numbers give. `loss` is that of the exact optimum, in the model's units.
double returned_loss(const Model& model, const std::vector<double>& coef, double intercept,
                     double loss);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
