#include "qp/solver.hpp"

#include "qp/certificate.hpp"
#include "qp/homotopy.hpp"
#include "qp/start.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {
namespace {

bool walk(SquaresTask& task, Offset pivots) {
  const Model& model = task.model;
  const WeightedColumns observations(model);
  if (task.verified.lambda == kInfinity) {
    Face face = least_penalty_point(model, observations, task.least_penalty);
    task.knots.aliased = optimise_at_infinity(face, task.monitor);
    return Homotopy(face, task).run(pivots);
  }
  Face face = restored_face(model, observations, task.verified.status, Vector::Zero(model.columns),
                            task.knots.aliased, task.monitor);
  return Homotopy(face, task).run(pivots);
}

// Double precision proves the coefficients optimal as they are. Where their rounding spoils that,
// a wider one proves the exact optimum of the same face, and that they fit as it does.
Solution certify(const Model& model, const VectorView& coef, double lambda,
                 const std::vector<Status>& status) {
  const WeightedColumns observations(model);
  const Vector given = theta_of(model, observations, coef);
  lambda /= squares_lambda_unit(model);
  if (!kIsExtended) {
    WorkingSet working(model, basic_rows(status));
    std::vector<Status> sides = status;
    std::replace(sides.begin(), sides.end(), kBasic, kIdle);
    working.mark(sides);
    return solution_of(model, observations, given,
                       verify(model, observations, working, sides, given, lambda));
  }
  Monitor monitor({});
  Face face = restored_face(model, observations, status, given, {}, monitor);
  const Vector theta = face.theta.at(lambda);
  verify_same_fit(observations, theta, given);
  return solution_of(model, observations, theta,
                     verify(model, observations, face.working, face.status, theta, lambda));
}

}  // namespace

SquaresSolver solver() { return {walk, certify}; }

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
