#pragma once

#include "lp/simplex/simplex.hpp"
#include "results/returned.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The last check of a vertex, on the doubles that the user gets.
//
// Rounding them moves each fitted value by some small amount. That changes the loss through the
// rows that are within this amount of the fit, and through the gradient of the others, which
// balances the penalties and constraints. Where the two could show, the loss is measured anew.
class Boundary {
 public:
  explicit Boundary(Simplex& simplex);

  // For a recomputed vertex. Throws PrecisionFailure unless the numbers meet the constraints and
  // can stand for the vertex, and takes stock of the rows near the fit.
  void check(const Returned& returned);

  // Whether any numbers as large as the present theta are sure to give this loss.
  [[nodiscard]] bool is_safe(double loss) const;
  // The loss that the numbers give, in the model's units: `loss` itself unless they differ from it.
  [[nodiscard]] double loss_of(const Returned& returned, double loss, Real parameter) const;

 private:
  void confirm_feasibility(const std::vector<double>& coef);
  [[nodiscard]] bool loses_the_fit(const Returned& returned) const;
  [[nodiscard]] double allowed_error(double loss) const;

  Simplex& simplex_;
  const Model& model_;
  bool is_feasible_;  // known to be
  double total_weight_;
  double rounding_per_theta_;
  double exposure_;  // the change in the loss when each fitted value moves by 1
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
