#include "lp/engine/boundary.hpp"

#include <limits>

#include "base/precision_failure.hpp"
#include "lp/engine/assemble.hpp"
#include "lp/engine/optimise.hpp"
#include "results/export.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
// A fitted value is lost if rounding moves it by this fraction of a typical response.
constexpr double kLostFit = 0.03;

}  // namespace

Boundary::Boundary(Simplex& simplex)
    : simplex_(simplex),
      model_(simplex.model()),
      is_feasible_(!model_.excludes_zero()),
      total_weight_(model_.mean_weight * model_.first_penalty),
      rounding_per_theta_(DataRounding(model_).of_any_direction() * kEpsilon / kRoundedEntry),
      may_drift_(kPrecision != kWidest && !model_.plan.tails.empty() && !model_.plan.trend),
      exposure_(total_weight_) {}

double Boundary::allowed_error(double loss) const {
  return kReturnedLoss * loss + kRoundedData * total_weight_;
}

bool Boundary::is_safe(double loss) const {
  const double rounding = rounding_per_theta_ * simplex_.theta_magnitude() +
                          kEpsilon * std::abs(model_.response_centre) / model_.response_unit;
  return !may_drift_ && rounding * exposure_ <= allowed_error(loss);
}

// Whether the constraints can be met does not depend on the data. But a large response makes large
// coefficients, whose rounding can hide a conflict between small bounds. So unless `coef` meets the
// constraints to the scale of those bounds, a feasible point is sought without the data. That
// search throws Infeasible if there is none.
void Boundary::confirm_feasibility(const std::vector<double>& coef) {
  if (std::exchange(is_feasible_, true) ||
      returned_violation(model_, coef, kFeasibility * model_.least_bound_above(0)) == 0) {
    return;
  }
  const std::unique_ptr<Model> bare = without_data(model_);
  if (bare->plan.least_precision > kPrecision)
    throw PrecisionFailure(Cause::kLostFeasibility, "the bounds lie far apart");
  const Costs costs = Costs::in_lambda(*bare);
  Simplex simplex(*bare, make_parts(*bare, simplex_.monitor()), simplex_.monitor());
  ColumnScreen screen(simplex);
  simplex.start_at({std::vector<double>(bare->columns)}, costs);
  simplex.set_costs(costs, 1);
  find_optimum(simplex, screen, {});
}

// Whether rounding the coefficients to doubles loses more than half of the fitted values.
bool Boundary::loses_the_fit(const Returned& returned) const {
  // A fit that passes through a huge outlier is as large as that, and rightly so.
  const double largest_response =
      Eigen::Map<const Eigen::VectorXd>(model_.target.data(), model_.first_penalty)
          .lpNorm<Eigen::Infinity>();
  if (rounding_of_fit(model_, returned) <= kReturnedLoss * largest_response) return false;
  const std::vector<double> residuals = returned_residuals(model_, returned);
  const double own_rounding = kEpsilon * std::abs(model_.response_centre) / model_.response_unit;
  Index votes = 0;
  for (Index row = 0; row < model_.first_penalty; ++row) {
    if (model_.weight[row] == 0) continue;
    const double exact = rounded(model_.target[row] - dot(model_, row, simplex_.theta()));
    const double size = 1 + std::abs(model_.target[row]) + std::abs(exact);
    votes += std::abs(residuals[row] - exact) <= kLostFit * size + own_rounding ? -1 : 1;
  }
  return votes > 0;
}

void Boundary::check(const Returned& returned) {
  confirm_feasibility(returned.coef);
  const RowStates& states = simplex_.states();
  if (!(returned_violation(model_, returned.coef, feasibility_floor(model_, states)) <=
        kCertified)) {
    throw PrecisionFailure(Cause::kLostFeasibility, "the rounded coefficients miss a constraint");
  }
  const double rounding = rounding_of_fit(model_, returned);
  exposure_ = total_weight_;
  if (rounding * exposure_ <= allowed_error(0)) return;

  if (!(rounding <= kLostFit) && loses_the_fit(returned)) {
    throw PrecisionFailure(Cause::kLargeCoefficients,
                           "the optimum needs coefficients that cancel beyond double precision");
  }
  // The margins allow for what the pivots up to the next check may change.
  constexpr double kNear = 100;
  constexpr double kMargin = 2;
  double near = std::min(model_.columns, model_.first_penalty);
  for (Index row = 0; row < model_.first_penalty; ++row) {
    if (!is_nonbasic(states.status[row]) || states.slack[row] <= kNear * rounding) {
      near += model_.weight[row];
    }
  }
  const double gradient = largest_magnitude(simplex_.recomputed().gradient_constant) +
                          largest_magnitude(linear_gradient(model_));
  exposure_ = std::min(kMargin * (near + gradient), total_weight_);
}

double Boundary::loss_of(const Returned& returned, double loss, Real parameter) const {
  const double rounding = rounding_of_fit(model_, returned);
  if (!may_drift_ && rounding * exposure_ <= allowed_error(loss)) return loss;
  const std::vector<double> residuals = returned_residuals(model_, returned);
  double measured = 0;
  for (Index row = 0; row < model_.first_penalty; ++row) {
    const Box<double> box = simplex_.costs().of<double>(model_, row);
    measured +=
        residuals[row] * box.bound(residuals[row] > 0 ? kUpper : kLower).at(rounded(parameter));
  }
  const double explained = (rounding + simplex_.states().visible_tie) * total_weight_;
  if (may_drift_ && std::abs(measured - loss) > allowed_error(loss) + explained)
    throw PrecisionFailure(Cause::kDrift, "the coefficients do not have the tracked loss");
  // Coefficients that large may come from a long step on a descent that is only rounding error.
  if (kPrecision != kWidest &&
      std::abs(measured - loss) > kSpoiledLoss * (loss + kGapFloor * total_weight_)) {
    throw PrecisionFailure(Cause::kLargeCoefficients, "rounding the coefficients spoils the loss");
  }
  return std::abs(measured - loss) <= allowed_error(loss) ? loss : measured;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
