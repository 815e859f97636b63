#pragma once

#include "simplex/residuals.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// One pass over all rows, which recomputes each slack and moves rows found on the wrong side.
class Survey {
 public:
  Vector gradient_constant, gradient_slope;  // the sum of z_j a_j over the nonbasic rows
  Affine<Real> objective;                    // tied rows count as exact zeros
  double tied_loss = 0;                      // what the tied observations would add at most
  double infeasibility = 0;                  // the largest, relative to the row's terms
  std::vector<Index> flipped;
  bool is_infeasible = false;  // a constraint is among them, so the gradient means nothing
  // The sizes that the multipliers' rounding errors follow.
  double constant_scale = 1;
  double slope_scale = 0;

  void run(const Model& model, const Costs& costs, const Basis& basis, const Vector& theta,
           Residuals& residuals);

 private:
  void survey_resting_observations(const Model& model, const Vector& theta, RowStates& states);
  void survey_observations(const Model& model, const Box<double>& box, const Vector& theta,
                           RowStates& states);
  void survey_structure(const Model& model, const Costs& costs, const Basis& basis,
                        const Vector& theta, Residuals& residuals);

  double squares_ = 0;  // of the multipliers' constant parts
};

// By how much a constraint may be missed whose terms are all next to zero. That follows the least
// of the bounds, not the response. Double precision may not reach it, and then gives way.
double feasibility_floor(const Model& model, const RowStates& states);
// By how much a constraint may be missed.
double feasibility_tolerance(const Model& model, Index row, const Vector& theta,
                             const RowStates& states);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
