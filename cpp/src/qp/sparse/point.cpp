#include "qp/sparse/point.hpp"

#include "qp/certificate.hpp"
#include "qp/knots.hpp"
#include "qp/solver.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

Solution proved_solution(const Model& model, const WeightedColumns& observations,
                         const PrimalDual& point, Real lambda) {
  const Vector& theta = point.theta;
  const Certificate proof =
      verify(model, observations, point.multipliers, point.status, theta, lambda);
  Solution solution = solution_of(model, observations, theta, proof);
  solution.coef.resize(model.shape.features);
  for (Index column = 0; column < model.shape.features; ++column) {
    solution.coef[column] = rounded(theta[column]) * model.coefficient_unit(column);
  }
  solution.intercept = intercept_of(model, solution.coef, theta);
  solution.loss = returned_loss(model, solution.coef, solution.intercept,
                                rounded(proof.residual.squaredNorm()) / 2);
  Real penalty = 0;
  for (Index row = model.first_penalty; row < model.first_constraint; ++row) {
    if (!is_nonbasic(point.status[row])) continue;
    penalty += price(model, row) * abs(residual_of(model, row, theta));
  }
  solution.penalty = rounded(penalty) * squares_penalty_unit(model);
  return solution;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
