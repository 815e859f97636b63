#pragma once

#include "qp/smooth_loss.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// A point, with what the differentiable part of the objective does there. That part is the loss,
// plus lambda times the ridge.
class SmoothPoint {
 public:
  SmoothPoint(const Model& model, const WeightedColumns& observations, smooth::Loss kind,
              Vector start);

  // Works out the fitted values and the loss from theta, free of the rounding of earlier steps.
  void recompute();
  // Each brings `correlations` up to date, for all columns or for those listed.
  void correlate();
  void correlate(const std::vector<Index>& columns);
  // The gradient, with its sign changed. It is as up to date as `correlations`.
  [[nodiscard]] Vector descent(double lambda) const;
  [[nodiscard]] Real half_ridge() const;

  // Moves along a direction, in which the whole objective falls at the rate `fall`, to about its
  // least value or by `longest`, whichever is nearer. Returns the length of the step.
  Real search_line(const Vector& direction, double lambda, double fall, Real longest);

  Vector theta;
  const Vector ridge;  // empty if there is none
  SmoothLoss loss;
  Vector correlations;  // of the columns with the loss's residual

 private:
  const WeightedColumns& observations_;
  Vector fitted_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
