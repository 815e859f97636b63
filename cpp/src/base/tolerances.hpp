// Every tolerance of the solver. They apply in the model's units, where a typical entry, response
// and weight is 1.
#pragma once

#include "base/types.hpp"

namespace quantilepath::detail {

// Those that follow the rounding error, and so depend on the precision.
struct Tolerances {
  // A residual is zero below tie + tie_per_magnitude * max |theta|.
  double tie;
  double tie_per_magnitude;
  // In a model with fine scales, a residual is reported as zero below this.
  double finest_visible;
  // A recomputed residual may be on the wrong side by this, but see kWrongTies.
  double wrong_side;
  // A row blocks a step only if it moves by this share of the direction's largest entry.
  double rate;
  // A multiplier may pass its bound by this share of the gradient's size.
  double multiplier;
  // A multiplier's slope counts as that of its bound within this share of the gradient's slope.
  double flat_slope;
  // A factorisation is renewed when a solve is off by this share of its largest entry.
  double drift;
  // A sparse solve drops entries below this share of its largest.
  double drop;
  // A sparse factorisation treats what is left of a row as zero below this.
  double singular;

  // Past these limits the precision does not suffice.
  double smallest_pivot;  // as a share of the direction's largest entry
  double smallest_degenerate_pivot;
  double largest_direction;  // for a unit change in the leaving row
  double largest_theta;
  double largest_multiplier_tolerance;
  // A pivot that magnifies rounding errors by more than this is followed by a recomputation.
  double largest_growth;

  // Under the squared loss, a residual or a multiplier within this share of its terms is rounding.
  double squares_noise;
  // There a row within this share of its terms counts as tied.
  double squares_tie;
  // There events within this share of lambda are one knot.
  double same_knot;
  // A direction that is not flat must move the fitted values by this share of a column's norm.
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
  tolerances.finest_visible = by_precision(1e-11, 1e-23, 1e-34);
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
  tolerances.largest_theta = by_precision(1e5, 1e40, 1e40);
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

// A recomputed residual may be on the wrong side by at least this many ties,
inline constexpr double kWrongTies = 10;
// and by at most this many of those that are reported as zero.
inline constexpr double kWrongVisibleTies = 1e6;
// A small pivot on a tie may magnify what its residual really was to this.
inline constexpr double kLargestTieShift = 1e-8;
// A rank tracker is given up once its directions magnify what it takes for zero to this.
inline constexpr double kLargestRankError = 1e-3;
// A sparse factorisation is renewed after an update with an entry this large.
inline constexpr double kLargestUpdate = 1e4;
// A row that depends on a first basis replaces one of its rows if it needs more than this of it.
inline constexpr double kLargestSpareWeight = 1e8;
// A pivot of the normal equations that has cancelled to this share needs more than one double.
inline constexpr double kInexactPivot = 1e-12;
// A path is recomputed once its loss or its parameter has fallen to this share: what has mostly
// cancelled is left with the rounding error of what it was.
inline constexpr double kCancelled = 1e-3;
// A recomputed multiplier may pass its bound by this many multiplier tolerances.
inline constexpr double kDriftedMultipliers = 1e5;
// A violation within this many tolerances of nothing is recomputed before it is acted on.
inline constexpr double kDoubtfulViolation = 1e3;
// A fit acts on this many of those, and takes the rest for rounding.
inline constexpr int kMostDoubtfulPivots = 8;
// A penalty or constraint within this many ties of zero is recomputed before df is counted.
inline constexpr double kDoubtfulTies = 1e3;
// A direction that moves an observation by this share of its largest entry is far from flat.
inline constexpr double kOrdinaryRate = 1e-2;
// The most by which a multiplier may pass its bound, to spare a negligible pivot.
inline constexpr double kSnappedDescent = 1e-9;
// The most by which the parameter may leap, relatively, to pass a negligible pivot.
inline constexpr double kLongestLeap = 1e-6;
// A multiplier within this many tolerances of its bound marks another optimum.
inline constexpr double kTiedMultipliers = 100;

// The pivot, computed from its row and from its column, agrees to this share.
inline constexpr double kPivotAgreement = 1e-6;

// A constraint may be missed by this share of its terms: three caps of 1/3 sum to less than 1.
inline constexpr double kFeasibility = 1e-9;
// A conflict smaller than this is confirmed in extended precision.
inline constexpr double kClearConflict = 1e-6;
// Along a ray, the objective is level unless it falls by this share of the linear term's terms.
inline constexpr double kLeastFall = 1e-11;
// A smaller fall than this is confirmed in extended precision.
inline constexpr double kClearFall = 1e-6;
// Parameters closer than this, relatively, are the same breakpoint.
inline constexpr double kSameParameter = 1e-10;
// A basis that is optimal within this share of the parameter is accepted as optimal at it.
inline constexpr double kBlurredParameter = 2e-8;
// A long step stops once this share of the descent is left, so that it never walks a flat edge.
inline constexpr double kSpentDescent = 1e-9;
// A row of D that is this close to a divided difference, relatively, is one.
inline constexpr double kSameRow = 1e-12;
// Vertices closer than this are one segment.
inline constexpr double kSameVertex = 1e-11;
// What the rounding of the data can grow to in a residual or a rate.
inline constexpr double kRoundedData = 1e-13;
// Weights, or bounds and the response, further apart than this need extended precision.
inline constexpr double kWidestScales = 1e7;
// So do columns further apart than this, if a penalty or constraint ties them together, and rows.
inline constexpr double kWidestCoupling = 1e5;
// Further apart than this, they need the widest precision.
inline constexpr double kWidestExtendedCoupling = 1e13;
// So does a bound below this share of the response. One below the next counts as zero.
inline constexpr double kFinestExtendedBound = 1e-19;
inline constexpr double kFinestBound = 1e-45;
// A level this near to 0 or 1 needs extended precision, since the multipliers shrink with it.
inline constexpr double kExtremeLevel = 1e-6;
// Nearer than this, the rounding of the coefficients would outweigh the loss, so it is refused.
inline constexpr double kLeastLevel = 1e-10;
// No precision needs slower rates than this, unless the model has fine scales.
inline constexpr double kSlowestRate = 1e-19;
// An entry that was passed may be off by this share: 32 roundings, which covers 15-digit text.
inline constexpr double kRoundedEntry = 7.1e-15;
// Weights and levels are rounded too, so a descent below this share of the gradient gains nothing.
inline constexpr double kDataRounding = 2e-15;
// The objective that a path tracks may differ from the recomputed one by this share.
inline constexpr double kDriftedObjective = 1e-9;
// A returned solution's gap and violation are at most this.
inline constexpr double kCertified = 5e-8;
// The reported loss is the one that the returned numbers give, to this share.
inline constexpr double kReturnedLoss = 1e-8;
// The gap is relative to the objective plus this share of its terms, so a perfect fit has one.
inline constexpr double kGapFloor = 1e-5;

// A tied row is given a random slack of about this size, far below the rounding error of any real
// slack. It orders the ties of a degenerate vertex, and vanishes in the first real step.
inline constexpr double kPerturbation = 1e-120;
// A superbasic row is met before any of those, and a slack as small as its own is drawn anew.
inline constexpr double kSuperbasicSlack = 1e-30 * kPerturbation;
inline constexpr double kSmallestPerturbation = 1e-15 * kPerturbation;
inline constexpr double kSmallestReal = 1e-80;

// Under the squared loss, stationarity is relative to the residual plus this share of y, so that a
// perfect fit has a measure.
inline constexpr double kResidualFloor = 1e-2;
// A direction that keeps less than this share of its length is orthogonalised again.
inline constexpr double kDelicateEdge = 0.03;

}  // namespace quantilepath::detail
