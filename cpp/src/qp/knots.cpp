#include "qp/knots.hpp"

#include "qp/solver.hpp"
#include "results/returned.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

void append_knot(least_squares::Knots& knots, double lambda, Index df, Index df_above) {
  knots.df.push_back(df);
  knots.df_above.push_back(knots.lambdas.empty() ? df : df_above);
  // Knots that only a wider precision tells apart must still fall strictly.
  const double above = knots.lambdas.empty() ? kInfinity : knots.lambdas.back();
  knots.lambdas.push_back(std::min(lambda, std::nextafter(above, 0.0)));
}

double intercept_of(const Model& model, const std::vector<double>& coef, const Vector& theta) {
  if (!model.has_intercept) return 0;
  const Real centred = theta[model.columns - 1];
  return user_intercept(model, coef, rounded(centred), rounded(centred - rounded(centred)));
}

// The residual is orthogonal to every move within the face, so rounding the numbers adds about the
// square of what it does to the fitted values.
double returned_loss(const Model& model, const std::vector<double>& coef, double intercept,
                     double loss) {
  const double rounding = rounding_of_fit(model, {coef, intercept});
  const double total_weight = model.mean_weight * model.first_penalty;
  if (rounding * rounding * total_weight <=
      kReturnedLoss * loss + kRoundedData * kRoundedData * total_weight) {
    return loss * squares_loss_unit(model);
  }
  const std::vector<double> residuals = returned_residuals(model, {coef, intercept});
  double squares = 0;
  for (Index row = 0; row < model.first_penalty; ++row) {
    squares += model.weight[row] * residuals[row] * residuals[row];
  }
  return squares / 2 * squares_loss_unit(model);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
