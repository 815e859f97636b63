// The pivot: a basic row leaves, theta moves along its edge, and the row that stops it enters.
#include "base/precision_failure.hpp"
#include "lp/simplex/simplex.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

// A row that leaves at its upper bound gets a positive residual, so its a . theta falls.
double orientation_of(const Leaving& leaving) { return -static_cast<double>(leaving.side); }

// The rounding of the data is magnified along an edge, but a longer edge than this is more likely
// to come from an ill-conditioned basis, whose descents are real.
constexpr double kLongestTrustedEdge = 1e3;

}  // namespace

Verdict Simplex::open_edge(const Leaving& leaving, Real judged_at) {
  open_direction(leaving.position);
  if (!(direction_.amplification <= kTolerance.largest_direction)) {
    throw PrecisionFailure(Cause::kIllConditioned, "the basis is too ill-conditioned");
  }
  // A multiplier is the gradient along the direction, so its rounding error grows with that.
  const double significance =
      multipliers_->significance(leaving, judged_at) / std::max(direction_.amplification, 1.0);
  if (significance > 1 &&
      multipliers_->is_within(leaving, judged_at, flatness_.steepest_descent()) &&
      snap_if_flat(leaving.position)) {
    return Verdict::kStays;
  }
  // Once phase 1 has met every constraint, the slopes are only what the pivots have left of them.
  const bool may_be_feasible = costs_.constraint.upper.slope > 0 && leaving.excess.slope != 0 &&
                               abs(leaving.excess.slope) < kTolerance.flat_slope &&
                               model_.plan.trend;
  if ((significance < kDoubtfulViolation || may_be_feasible) && !is_fresh())
    return Verdict::kDoubtful;
  // On a flat optimum, the rounding of each recomputation can point to the other end of the edge.
  const bool is_doubted_again = significance > 1 && significance < kDoubtfulViolation &&
                                multipliers_->pricing() != Pricing::kBreakpoint &&
                                ++doubtful_pivots_ > kMostDoubtfulPivots;
  // A solve that only recovers in a wider precision follows no descent that the rounding of the
  // weights and levels explains. Where rows cost nothing on one side, it could lead arbitrarily
  // far.
  const bool is_data_rounding =
      kIsExtended && model_.plan.least_precision == kStandard && !model_.plan.has_fine_scales &&
      multipliers_->pricing() != Pricing::kAlternativeOptimum &&
      multipliers_->descent(leaving, judged_at) <
          slightest_descent(std::clamp(direction_.amplification, 1.0, kLongestTrustedEdge));
  if (significance > 1 && !is_doubted_again && !is_data_rounding) {
    return Verdict::kLeaves;
  }
  // An excess that is this large would matter if it were real, so more digits must decide.
  const Real bound = multipliers_->box(leaving.position).bound(leaving.side).at(judged_at);
  if (kPrecision != kWidest && judged_at < kInfiniteParameter &&
      leaving.excess.at(judged_at) > kCertified * (multipliers_->constant_scale() + abs(bound))) {
    throw PrecisionFailure(Cause::kLargeMultipliers, "a multiplier is lost in its rounding");
  }
  multipliers_->snap_to_bound(leaving, judged_at);
  return Verdict::kStays;
}

double Simplex::least_rate() const {
  return std::max(kTolerance.rate, model_.plan.has_fine_scales ? 0 : kSlowestRate) *
         direction_.largest;
}

std::optional<Step> Simplex::ratio_test(const Leaving& leaving, Real descent,
                                        bool takes_any_pivot) {
  const Edge edge{direction_,   orientation_of(leaving), descent,
                  least_rate(), takes_any_pivot,         &flatness_};
  const bool is_above_zero =
      parameter_ == 0 && multipliers_->pricing() == Pricing::kAlternativeOptimum;
  return residuals_->ratio_test(edge, costs_, is_above_zero ? Real{kJustAboveZero} : parameter_);
}

// There is a cap, because a heavy penalty can swell the gradient, and because on the long edges of
// an ill-conditioned basis a small descent may open the way to a real gain.
double Simplex::slightest_descent(double edge_length) const {
  return std::min(kDataRounding * multipliers_->constant_scale() * edge_length, kSnappedDescent);
}

// The gain and the rounding both grow with the length of the step, so their rates are compared.
bool Simplex::is_futile(const Leaving& leaving, const Step& step, Real judged_at) const {
  if (!kIsExtended || !RowStates::is_real(step.length)) return false;
  const double distance = rounded(step.length) * direction_.largest;
  if (multipliers_->pricing() == Pricing::kAlternativeOptimum) {
    // A smaller penalty only breaks a tie, and is not worth any of the loss. A step of more than
    // twice the size of theta is sure to enlarge it.
    constexpr double kVisibleRounding = 1e-6;
    return distance > 2 * theta_magnitude_ &&
           distance * DataRounding(model_).of_any_direction() > kVisibleRounding;
  }
  const Real descent = multipliers_->descent(leaving, judged_at);
  if (std::max(theta_magnitude_, distance) <= kDoubleTolerances.largest_theta ||
      descent >= slightest_descent(direction_.largest)) {
    return false;
  }
  // A large coefficient of a column of tiny entries loses nothing by rounding. The largest row is
  // left out, because one huge row makes all the others tiny, and their descents are real.
  const Vector direction = direction_.in_full();
  const DataRounding rounding(model_);
  double lost = 0;
  double largest = 0;
  for (Index row = 0; row < model_.first_penalty; ++row) {
    const double own = model_.weight[row] * rounding.of_own_terms(row, direction);
    lost += std::min(own, largest);
    largest = std::max(own, largest);
  }
  return descent < lost;
}

// A degenerate pivot takes residuals for zero, and a small pivot element magnifies whatever they
// really were. Among thousands of degenerate rows small pivots are certain to come, so the
// residuals are measured before such a pivot is refused.
void Simplex::require_zero_residuals(const Step& step) const {
  if (kIsExtended || model_.plan.trend ||
      step.rate >= kTolerance.smallest_degenerate_pivot * direction_.largest)
    return;
  const Real allowed = kLargestTieShift * step.rate / direction_.largest;
  const auto has_zero_residual = [&](Index row) {
    return model_.is_artificial(row) ||
           abs(model_.target[row] - dot(model_, row, theta_)) <= allowed;
  };
  const std::vector<Index>& rows = basis_->rows();
  if (!has_zero_residual(step.entering) ||
      !std::all_of(rows.begin(), rows.end(), has_zero_residual)) {
    throw PrecisionFailure(Cause::kSmallPivot, "a degenerate pivot is too small");
  }
}

void Simplex::pivot(const Leaving& leaving, const Step& step) {
  if (!RowStates::is_real(step.length)) require_zero_residuals(step);
  const Index leaving_row = basis_->rows()[leaving.position];
  const Affine<Real> entering_multiplier = nonbasic_multiplier(step.entering);

  if (RowStates::is_real(step.length)) {
    move_theta(orientation_of(leaving) * step.length);
    objective_.constant -= step.length * leaving.excess.constant;
    objective_.slope -= step.length * leaving.excess.slope;
  }
  flip_crossed_rows();
  set_status(leaving_row, model_.is_artificial(leaving_row) ? kIdle : leaving.side);
  set_status(step.entering, kBasic);
  residuals_->advance({direction_, orientation_of(leaving), 0, 0}, step, leaving_row);
  if (const Index column = model_.unit_column(step.entering); column >= 0) {
    theta_[column] = pinned_value(model_, step.entering);
  }

  exchange(leaving, step.entering, entering_multiplier);
  if (!(abs(abs(expansion_.values[leaving.position]) - step.rate) <= kPivotAgreement * step.rate)) {
    throw PrecisionFailure(Cause::kIllConditioned, "the pivot's row and column disagree");
  }

  // A flat direction stays as it is when an observation enters, since it does not move that row.
  const auto has_left = [leaving_row](const FlatRow& flat) { return flat.row == leaving_row; };
  if (!model_.is_observation(step.entering) ||
      std::any_of(flat_rows_.begin(), flat_rows_.end(), has_left)) {
    flat_rows_.clear();
  }
  if (snap_flat_rows()) multipliers_->price_again(basis_->tracked());

  basic_observations_ += static_cast<Index>(model_.is_observation(step.entering)) -
                         static_cast<Index>(model_.is_observation(leaving_row));
  // Where columns nearly repeat each other, theta is large, and the tolerances have grown with it.
  const double growth =
      kTolerance.largest_growth * (model_.plan.has_fine_scales ? 1 : 1 + theta_magnitude_);
  if (model_.plan.trend) {
    // The loss that a walk tracks takes the error of the entering row's slack times the constant of
    // its multiplier. That constant is huge on a very short segment. The limit grows so fast with
    // the rows because a recomputation costs more on a long trend, whose loss is larger too.
    const bool is_exposed = !kIsExtended && multipliers_->pricing() == Pricing::kBreakpoint &&
                            RowStates::is_real(step.length) && model_.entries(step.entering) == 1;
    const Real magnification = is_exposed ? abs(leaving.excess.constant) / step.rate : Real{0};
    const double rows = model_.first_penalty;
    has_grown_ = magnification > rows * rows;
    // A small loss shows a smaller error too, which need not be this pivot's alone.
    constexpr double kRowsPerLoss = 30;
    has_doubtful_loss_ = magnification > rows * kRowsPerLoss * abs(loss());
  } else {
    has_grown_ = direction_.amplification > growth * smaller(step.rate, 1);
  }
  ++pivots_;
  ++stale_pivots_;
}

void Simplex::exchange(const Leaving& leaving, Index entering, const Affine<Real>& multiplier) {
  const Real leaving_slope = multipliers_->box(leaving.position).bound(leaving.side).slope;
  update_multipliers(leaving, entering, multiplier);
  const Index position = basis_->exchange(leaving.position, entering, direction_, expansion_);
  multipliers_->swap(leaving.position, position);
  multipliers_->rescore(expansion_);
  multipliers_->raise_slope_scale(rounded(abs(leaving_slope)));
}

void Simplex::move_theta(Real length) {
  double magnitude = std::max(theta_magnitude_, rounded(abs(length)) * direction_.largest / 2);
  for (Index k = 0; k < direction_.size; ++k) {
    Real& value = theta_[direction_.columns[k]];
    value += length * direction_.values[k];
    magnitude = std::max(magnitude, std::abs(rounded(value)));
  }
  set_tie_tolerance(magnitude);
  if (costs_.has_linear_term) linear_value_ += length * linear_rate();
}

// A crossed row's multiplier jumps to its other bound, and the basic ones make up for it.
void Simplex::flip_crossed_rows() {
  const auto& crossed = residuals_->crossed();
  if (crossed.empty()) return;
  for (const Affine<Real> part : {Affine<Real>{1, 0}, Affine<Real>{0, 1}}) {
    combination_.clear();
    for (const auto& [row, side] : crossed) {
      const Affine<Real> before = nonbasic_multiplier(row);
      const Affine<Real> after = costs_.of<Real>(model_, row).bound(side);
      const Real jump = part.constant * (after.constant - before.constant) +
                        part.slope * (after.slope - before.slope);
      if (jump != 0) combination_.push_back({row, jump});
    }
    if (combination_.empty()) continue;
    basis_->solve_transposed_for(combination_, expansion_);
    multipliers_->subtract(expansion_, part);
    // A dense expansion is scored with the entering row's, which covers the same positions.
    if (expansion_.leading == 0) multipliers_->rescore(expansion_);
  }
  for (const auto& [row, side] : crossed) set_status(row, side);
}

// The entering row's multiplier moves off its bound by just enough to bring the leaving one to its
// bound. The other basic multipliers change along the entering row's expansion (BTRAN).
void Simplex::update_multipliers(const Leaving& leaving, Index entering,
                                 const Affine<Real>& before) {
  const bool weighs_edges =
      multipliers_->pricing() != Pricing::kBreakpoint && basis_->has_edge_lengths();
  if (weighs_edges) basis_->overlap(direction_, entering, overlap_);
  combination_.assign(1, {entering, 1});
  basis_->solve_transposed_for(combination_, expansion_);
  if (weighs_edges) {
    const Real length = direction_.values.head(direction_.size).squaredNorm();
    multipliers_->update_edge_lengths(leaving.position, length, expansion_, overlap_);
  }

  multipliers_->catch_up(leaving.position);
  const Affine<Real> excess = multipliers_->towards(leaving.position, leaving.side).excess;
  const Real scale = static_cast<double>(leaving.side) / expansion_.values[leaving.position];
  const Affine<Real> change{excess.constant * scale, excess.slope * scale};
  multipliers_->subtract(expansion_, change);
  multipliers_->catch_up(leaving.position);
  multipliers_->set_value(leaving.position,
                          {before.constant + change.constant, before.slope + change.slope});
  multipliers_->set_box(leaving.position, box_of(entering));
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
