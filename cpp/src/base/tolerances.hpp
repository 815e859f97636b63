// Every tolerance of the solver. They apply in the model's units, where a typical entry, response
// and weight is 1.
#pragma once

#include "base/types.hpp"

namespace quantilepath::detail {

// The tolerances that follow the rounding error, and so depend on the precision.
struct Tolerances {
  // A residual is taken for zero below the tie tolerance, tie + tie_per_magnitude * max |theta|.
  double tie;
  double tie_per_magnitude;
  // In a model with fine scales, a residual is reported as zero below this.
  double finest_visible;
  // A recomputed residual may have the wrong sign by this much, within the limits that kWrongTies
  // and kWrongVisibleTies set.
  double wrong_side;
  // A row blocks a step only if it moves by this fraction of the direction's largest entry.
  double rate;
  // A multiplier may pass its bound by this fraction of the gradient's size.
  double multiplier;
  // The slopes in the parameter of a multiplier and of its bound count as equal if they differ by
  // less than this fraction of the gradient's slope.
  double flat_slope;
  // A factorisation is renewed when a solve is off by this fraction of its largest entry.
  double drift;
  // A sparse solve drops entries below this fraction of its largest.
  double drop;
  // A sparse factorisation treats what is left of a row as zero below this.
  double singular;

  // Past these limits the precision does not suffice.
  double smallest_pivot;  // as a fraction of the direction's largest entry
  double smallest_degenerate_pivot;
  double largest_direction;  // for a unit change in the leaving row
  double largest_theta;
  double largest_multiplier_tolerance;
  // A pivot that magnifies rounding errors by more than this is followed by a recomputation.
  double largest_growth;

  // Under the squared loss, a residual or a multiplier is taken for rounding error below this
  // fraction of the terms that it is a sum of.
  double squares_noise;
  // Under the squared loss, a row is tight if its residual is below this fraction of its terms.
  double squares_tie;
  // Under the squared loss, events within this fraction of lambda of each other are one knot.
  double same_knot;
  // A direction that is not flat must move the fitted values by this fraction of a column's norm.
  double shortest_edge;
  // Fitted values are too inexact once their terms are this many times their size.
  double worst_cancellation;
};

constexpr Tolerances tolerances_of(Precision precision) {
  const auto by_precision = [precision](double standard, double extended, double widest) {
    if (precision == kStandard) return standard;
    return precision == kExtended ? extended : widest;
  };
  Tolerances tolerances{};
  tolerances.tie = by_precision(1e-11, 1e-27, 1e-55);
  tolerances.tie_per_magnitude = by_precision(1e-14, 1e-28, 1e-57);
  tolerances.finest_visible = by_precision(1e-11, 1e-23, 1e-44);
  tolerances.wrong_side = by_precision(1e-10, 1e-14, 1e-30);
  tolerances.rate = by_precision(1e-11, 1e-21, 1e-46);
  tolerances.multiplier = by_precision(1e-13, 1e-25, 1e-52);
  tolerances.flat_slope = by_precision(1e-11, 1e-23, 1e-48);
  tolerances.drift = by_precision(1e-12, 1e-26, 1e-56);
  tolerances.drop = by_precision(1e-14, 1e-29, 1e-60);
  tolerances.singular = by_precision(1e-10, 1e-24, 1e-50);
  tolerances.smallest_pivot = by_precision(1e-8, 1e-9, 1e-9);
  tolerances.smallest_degenerate_pivot = by_precision(1e-4, 1e-9, 1e-9);
  tolerances.largest_direction = by_precision(1e7, 1e40, 1e50);
  tolerances.largest_theta = by_precision(1e5, 1e17, 1e40);
  tolerances.largest_multiplier_tolerance = by_precision(1e-6, 1e-6, 1e40);
  tolerances.largest_growth = by_precision(1e40, 1e8, 1e16);
  tolerances.squares_noise = by_precision(3e-14, 1e-29, 1e-59);
  tolerances.squares_tie = by_precision(1e-12, 1e-27, 1e-56);
  tolerances.same_knot = by_precision(1e-10, 1e-26, 1e-54);
  tolerances.shortest_edge = by_precision(1e-9, 1e-22, 1e-50);
  tolerances.worst_cancellation = by_precision(1e8, 1e16, 1e16);
  return tolerances;
}

inline constexpr Tolerances kDoubleTolerances = tolerances_of(kStandard);

// A recomputed residual may always have the wrong sign by this many tie tolerances.
inline constexpr double kWrongTies = 10;
// Beyond that, it may not by more than this many times the tolerance for reporting a zero.
inline constexpr double kWrongVisibleTies = 1e6;
// A small degenerate pivot magnifies a residual that was taken for zero. The result may be at most
// this.
inline constexpr double kLargestTieShift = 1e-8;
// A rank tracker is given up once its directions magnify an entry that it takes for zero to this
// size.
inline constexpr double kLargestRankError = 1e-3;
// A sparse factorisation is renewed after an update with an entry this large.
inline constexpr double kLargestUpdate = 1e4;
// A row that depends on the rows of a first basis replaces one of them, if its coefficient on that
// row is larger than this.
inline constexpr double kLargestSpareWeight = 1e8;
// A pivot of the normal equations that has cancelled to this fraction of its diagonal entry needs
// more digits than one double has.
inline constexpr double kInexactPivot = 1e-12;
// A path's vertex is recomputed once the parameter has fallen to this fraction of its last verified
// value, because it still has the absolute rounding error of that value.
inline constexpr double kCancelled = 1e-3;
// The same for the loss. The drift that is allowed at the verified value is then still certified.
inline constexpr double kCancelledLoss = 0.03;
// A recomputed multiplier may pass its bound by this many multiplier tolerances.
inline constexpr double kDriftedMultipliers = 1e5;
// A multiplier that passes its bound by fewer than this many tolerances is doubtful, and is
// recomputed before its row may leave.
inline constexpr double kDoubtfulViolation = 1e3;
// A fit makes this many pivots on doubtful violations, and takes any more for rounding error.
inline constexpr int kMostDoubtfulPivots = 8;
// A penalty or constraint row whose residual comes within this many tie tolerances of zero is
// recomputed before df is counted.
inline constexpr double kDoubtfulTies = 1e3;
// A direction that moves an observation by this fraction of its largest entry is far from flat.
inline constexpr double kOrdinaryRate = 1e-2;
// A multiplier that passes its bound by at most this is snapped to it, if that avoids a negligible
// pivot.
inline constexpr double kSnappedDescent = 1e-9;
// A path may skip this fraction of the parameter in order to pass a negligible pivot.
inline constexpr double kLongestLeap = 1e-6;
// A multiplier within this many tolerances of its bound marks another optimum.
inline constexpr double kTiedMultipliers = 100;

// The pivot element from FTRAN and the one from BTRAN must agree to this relative error.
inline constexpr double kPivotAgreement = 1e-6;

// A constraint may be missed by this fraction of its terms. Some slack is needed: three caps of
// 1/3, once rounded, sum to less than 1.
inline constexpr double kFeasibility = 1e-9;
// A conflict smaller than this is confirmed in extended precision.
inline constexpr double kClearConflict = 1e-6;
// Along a ray d, the objective counts as level unless its slope is below -kLeastFall * sum |c_k| *
// max |d|, where c is the linear term and k runs over the columns that move.
inline constexpr double kLeastFall = 1e-11;
// A smaller fall than this is confirmed in extended precision.
inline constexpr double kClearFall = 1e-6;
// Parameters closer than this, relatively, are the same breakpoint.
inline constexpr double kSameParameter = 1e-10;
// A lambda below every breakpoint that any precision resolves.
inline constexpr double kJustAboveZero = 1e-100;
// A basis that is optimal within this fraction of the parameter is accepted as optimal at it.
inline constexpr double kBlurredParameter = 2e-8;
// A long step stops once only this fraction of the descent is left, so that it never goes on where
// the objective is level.
inline constexpr double kSpentDescent = 1e-9;
// A row within this relative distance of a divided difference, or of another row, is taken for it.
inline constexpr double kSameRow = 1e-12;
// Vertices closer than this are one segment.
inline constexpr double kSameVertex = 1e-11;
// The rounding of the data can put an error this large in a residual or a rate.
inline constexpr double kRoundedData = 1e-13;
// Weights whose ratio is above this need extended precision, as do such bounds and responses.
inline constexpr double kWidestScales = 1e7;
// So do rows whose scales have a ratio above this, and such columns if a penalty or constraint row
// couples them.
inline constexpr double kWidestCoupling = 1e5;
// Above this ratio they need the widest precision.
inline constexpr double kWidestExtendedCoupling = 1e13;
// A bound below this fraction of a typical response needs the widest precision too.
inline constexpr double kFinestExtendedBound = 1e-19;
// A bound below this fraction counts as zero.
inline constexpr double kFinestBound = 1e-45;
// A level this near to 0 or 1 needs extended precision, since the multipliers shrink with it.
inline constexpr double kExtremeLevel = 1e-6;
// A level nearer than this is refused, since the rounding of the coefficients would outweigh the
// loss.
inline constexpr double kLeastLevel = 1e-10;
// In any precision, a row with a relative rate below this does not block a step, unless the model
// has fine scales.
inline constexpr double kSlowestRate = 1e-19;
// An entry of the user's data may have this relative error: 32 roundings, which covers numbers read
// from 15-digit text.
inline constexpr double kRoundedEntry = 7.1e-15;
// Weights and levels are rounded too, so a descent below this fraction of the gradient gains
// nothing.
inline constexpr double kDataRounding = 2e-15;
// The objective that a path tracks may differ from the recomputed one by this relative error.
inline constexpr double kDriftedObjective = 1e-9;
// A returned solution's gap and violation are at most this.
inline constexpr double kCertified = 5e-8;
// The reported loss equals the loss of the returned coefficients, to this relative error.
inline constexpr double kReturnedLoss = 1e-8;
// Coefficients whose rounding changes the loss by this fraction are too large to stand for it.
inline constexpr double kSpoiledLoss = 1e-3;
// The duality gap is divided by the objective plus this fraction of its terms, so that it is
// defined for a perfect fit too.
inline constexpr double kGapFloor = 1e-5;

// A degenerate row is given a random slack of about this size, far below the rounding error of any
// real slack. This perturbation breaks the ties in the ratio test, which prevents cycling, and it
// vanishes in the first real step.
inline constexpr double kPerturbation = 1e-120;
// A superbasic row has this slack, so that the ratio test meets it before any perturbed row.
inline constexpr double kSuperbasicSlack = 1e-30 * kPerturbation;
// A perturbation that has shrunk below this is drawn anew.
inline constexpr double kSmallestPerturbation = 1e-15 * kPerturbation;
// A slack or a step above this is called real; one below it is of the order of the perturbations.
inline constexpr double kSmallestReal = 1e-80;

// Under the squared loss, stationarity is measured against the residual plus this fraction of y, so
// that it is defined for a perfect fit too.
inline constexpr double kResidualFloor = 1e-2;
// A direction that keeps less than this fraction of its length is orthogonalised again.
inline constexpr double kDelicateEdge = 0.03;

}  // namespace quantilepath::detail
