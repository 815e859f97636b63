// The precision that a model's scales call for.
#include <cmath>
#include <limits>

#include "model/model.hpp"
#include "numeric/rows.hpp"

namespace quantilepath::detail {
namespace {

// The ratio of the largest to the smallest of some magnitudes.
class Spread {
 public:
  void add(double value) {
    least_ = std::min(least_, std::abs(value));
    most_ = std::max(most_, std::abs(value));
  }
  [[nodiscard]] double ratio() const { return most_ / least_; }

 private:
  double least_ = std::numeric_limits<double>::infinity();
  double most_ = 0;
};

// Between knots at nearly tied points, a jump of any size hardly moves the fit, and so would pass
// for a tie. This is the most by which a gap is smaller than its surroundings.
double crowding(const TrendLayout& trend) {
  constexpr Index kNeighbours = 6;
  const std::vector<double>& points = trend.points;
  const Index gaps = count(points) - 1;
  double most = 1;
  for (Index gap = 0; gap < gaps; ++gap) {
    const double near =
        points[std::min(gap + 1 + kNeighbours, gaps)] - points[std::max(gap - kNeighbours, 0)];
    most = std::max(most, near / (points[gap + 1] - points[gap]));
  }
  return most;
}

}  // namespace

// How far apart the units of the columns lie that rows tie together. Rows that were written in
// those units, and chance small entries, do no harm.
double Model::coupled_spread() const {
  constexpr double kUnlikeEntries = 10;
  Spread scales;
  for (Index row = first_penalty; row < first_anchor; ++row) {
    Spread scaled;
    Spread given;
    for (Offset at = begin(row); at < end(row); ++at) {
      scaled.add(sparse.values[at]);
      given.add(sparse.values[at] / column_scale[sparse.indices[at]]);
    }
    for (Offset at = begin(row); at < end(row) && scaled.ratio() > kUnlikeEntries * given.ratio();
         ++at) {
      scales.add(column_scale[sparse.indices[at]]);
    }
  }
  return scales.ratio();
}

// By how much a few huge rows, which set the columns' units, dwarf a typical one.
double Model::leverage() const {
  constexpr Index kSamples = 9;
  std::vector<double> sizes;
  sizes.reserve(kSamples);
  for (Index row = 0; row < first_penalty; row += first_penalty / kSamples + 1) {
    double size = 0;
    standard::for_each_entry(*this, row, [&](Index column, double value) {
      if (column < shape.features) size = std::max(size, std::abs(value));
    });
    if (size > 0 && weight[row] > 0) sizes.push_back(size);
  }
  if (sizes.empty()) return 1;
  std::sort(sizes.begin(), sizes.end());
  return 1 / sizes[sizes.size() / 2];
}

bool Model::excludes_zero() const {
  return std::any_of(target.begin() + first_constraint, target.end(),
                     [](double bound) { return bound > 0; });
}

double Model::least_bound_above(double floor) const {
  double least = std::numeric_limits<double>::infinity();
  for (Index row = first_penalty; row < first_anchor; ++row) {
    if (std::abs(target[row]) > floor) least = std::min(least, std::abs(target[row]));
  }
  return least;
}

void Model::choose_precision(double faintest_difference) {
  double coupled = std::max(coupled_spread(), leverage());
  least_bound = least_bound_above(kFinestBound);
  has_fine_scales = coupled > kWidestCoupling || least_bound_above(0) < 1 / kWidestScales;
  // A heavy penalty that is tied outside the basis drowns the light ones in rounding. Only a spline
  // basis, or a plain lasso, has no such ties.
  Spread weights;
  Spread units;
  bool can_tie = first_constraint < first_anchor || shape.penalties > shape.features;
  for (Index row = first_penalty; row < first_constraint; ++row) {
    if (weight[row] == 0) continue;
    weights.add(weight[row]);
    units.add(column_scale[sparse.indices[begin(row)]]);
    can_tie |= entries(row) > 1;
  }
  if (can_tie && !trend && weights.ratio() > kWidestScales) {
    has_fine_scales = true;
    coupled = std::max(coupled, std::min(weights.ratio(), units.ratio()));
  }
  const auto is_tiny = [](double share) { return share > 0 && share < 1 / kWidestScales; };
  const auto is_extreme = [](double level) {
    const double distance = std::min(level, 1 - level);
    return distance > 0 && distance < kExtremeLevel;
  };
  if (std::any_of(weight.begin(), weight.begin() + first_penalty, is_tiny) || is_extreme(tau) ||
      std::any_of(row_tau.begin(), row_tau.end(), is_extreme) ||
      is_tiny(standard::largest_magnitude(standard::to_reals(linear)))) {
    least_precision = kExtended;
  }
  constexpr double kCrowded = 1e8;
  if (const double crowded = trend && trend->order > 0 ? crowding(*trend) : 1; crowded > kCrowded) {
    has_fine_scales = true;
    faintest_difference = std::pow(crowded, -trend->order);
  }
  // On a smooth trend over uneven or very many points, differences that matter look like zeros.
  // Long before that, their multipliers are large enough to magnify what the entries lack.
  constexpr double kFaintestRounded = 1e-5;
  if (!tails.empty() && faintest_difference < kFaintestRounded) least_precision = kExtended;
  has_fine_scales |= faintest_difference < kDoubleTolerances.tie;
  if (!has_fine_scales) return;
  const bool exceeds_extended = coupled > kWidestExtendedCoupling ||
                                least_bound < kFinestExtendedBound ||
                                faintest_difference < tolerances_of(kExtended).finest_visible;
  least_precision = exceeds_extended ? kWidest : kExtended;
}

}  // namespace quantilepath::detail
