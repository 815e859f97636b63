#include "qp/face.hpp"

#include <utility>

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

Face::Face(const Model& problem, const WeightedColumns& data, const Vector& start,
           std::vector<Status> sides, WorkingSet rows)
    : FactoredFace(problem, data, std::move(sides), std::move(rows)),
      theta{start, Vector::Zero(model.columns)} {
  refine();
}

bool Face::descends(const Edge& edge, Status side) const {
  return !edge.is_flat && -side * edge.fitted.dot(residual.base) >
                              kSquaresNoise * observations.term_size(theta.base);
}

void Face::move(const Vector& direction, const Vector& fitted, Real base_step, Real slope_step) {
  theta.base += base_step * direction;
  theta.slope += slope_step * direction;
  residual.base -= base_step * fitted;
  residual.slope -= slope_step * fitted;
  is_fresh_ = false;
}

void Face::release(const Edge& edge, Status side) {
  append(edge, side);
  move(edge.direction, edge.fitted, edge.fitted.dot(residual.base),
       edge.fitted.dot(residual.slope) + edge.direction.dot(pull));
}

void Face::bind(Index row) {
  const Vector direction = drop_direction(row);
  const Real rate = dot(model, row, direction);
  move(direction, observations.times(direction), residual_of(model, row, theta.base) / rate,
       -dot(model, row, theta.slope) / rate);
  meet_unit_row(model, row, 1, theta.base);
  meet_unit_row(model, row, 0, theta.slope);
}

void Face::swap(const Edge& flat_edge, Status side, Index entering) {
  exchange_direction(flat_edge, side, entering);
  is_fresh_ = false;
}

void Face::refine() {
  pull = pull_of(model, status);
  const auto improve = [this](Vector& point, Vector& errors, double target_factor) {
    working.settle(point, target_factor);
    errors = Real{target_factor} * observations.response - observations.times(point);
    const Vector slopes =
        reduced_correlations(errors) + Real{1 - target_factor} * working.reduce(pull);
    const Vector step = working.extend(combine(project(slopes)));
    point += step;
    errors -= observations.times(step);
  };
  improve(theta.base, residual.base, 1);
  flush_to_zero(model, theta.base);
  improve(theta.slope, residual.slope, 0);
  is_fresh_ = true;
}

Line Face::multipliers() {
  return {working.solve_transposed_for(-observations.correlations(residual.base)),
          working.solve_transposed_for(-observations.correlations(residual.slope) - pull)};
}

double Face::multiplier_noise() const {
  return kSquaresNoise * (observations.response_norm + residual.base.cast<double>().norm()) *
         observations.norms.mean();
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
