#pragma once

#include "lp/simplex/residuals.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// One pass over all rows, which recomputes each slack, the gradient and the objective from the
// data. A row whose residual has the wrong sign is flipped to its other side.
class Recomputation {
 public:
  Vector gradient_constant, gradient_slope;  // sum z_j a_j over the nonbasic rows, less c
  Affine<Real> objective;                    // degenerate rows count as exact zeros
  Real linear_value = 0;                     // the linear term's part of the objective
  double linear_terms = 0;                   // the sum of the magnitudes of its terms
  double degenerate_loss = 0;                // the most that degenerate observations add
  double infeasibility = 0;                  // the worst violation, relative to its terms
  std::vector<Index> flipped;
  bool is_infeasible = false;  // a constraint was flipped, so the gradient means nothing
  // The multipliers' rounding errors are proportional to these sizes.
  double constant_scale = 1;
  double slope_scale = 0;

  void run(const Model& model, const Costs& costs, const Basis& basis, const Vector& theta,
           Residuals& residuals);

 private:
  void recompute_superbasic_observations(const Model& model, const Vector& theta,
                                         RowStates& states);
  void recompute_observations(const Model& model, const Costs& costs, const Vector& theta,
                              RowStates& states);
  void add_linear_term(const Model& model, const Vector& theta);
  void recompute_penalties_and_constraints(const Model& model, const Costs& costs,
                                           const Basis& basis, const Vector& theta,
                                           Residuals& residuals);

  double squares_ = 0;  // the sum of squares of the multipliers' constant parts
};

// By how much a constraint may be missed when its terms are all near zero. This follows the
// smallest bound, not the response. If double precision cannot reach it, a wider one takes over.
double feasibility_floor(const Model& model, const RowStates& states);
// By how much a constraint may be missed.
double feasibility_tolerance(const Model& model, Index row, const Vector& theta,
                             const RowStates& states);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
