#pragma once

#include <vector>

#include "lp/engine/coefficients.hpp"
#include "qp/ridge/iterate.hpp"
#include "results/returned.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {

// Turns theta into the numbers that the user gets.
class Rounding {
 public:
  explicit Rounding(const Data& data);

  // Only the listed columns may have changed since the last call. A coefficient within `tie` of
  // zero or of a bound is put there.
  void update(const Vector& theta, const std::vector<Index>& changed, double tie = 0);
  void update(const Vector& theta, double tie = 0);

  [[nodiscard]] Returned returned() const { return {coefficients_.values(), intercept_}; }

  // Whether the rounding may change a loss of this size by more than is allowed.
  [[nodiscard]] bool can_change(double loss) const;
  // The loss of the rounded numbers, in the model's units. Throws if it is far above `exact`.
  [[nodiscard]] double measured_loss(double exact) const;
  // Throws PrecisionFailure if they miss a constraint, or cancel beyond what doubles can hold.
  void check(const Vector& theta) const;

 private:
  const Data& data_;
  const Model& model_;
  Coefficients coefficients_;
  double intercept_ = 0;
  double relative_tie_ = 0;
};

// The parts of the objective at any point. Residuals within `tie` of zero count as zero. So do
// those of the working rows of `face`, if theta is known to lie on it.
Values values_at(const Data& data, const Vector& theta, double tie, const Iterate* face);

// The L1 penalty of the user's coefficients in the model's units, given that of the unrounded ones.
double l1_penalty_of(const Model& model, const std::vector<double>& coef, double unrounded);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
