// The precision that a programme's scales call for.
#include "plan/precision.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/tolerances.hpp"
#include "problem/shared_axes.hpp"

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

// Between knots at nearly equal points, a jump of any size hardly moves the fit, and so could be
// taken for zero. The crowding is the largest ratio of the span of a gap's neighbours to the gap.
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

// The ratio of the largest to the smallest scale among the columns that penalty or constraint rows
// couple. A row counts only if scaling has made its entries far more unequal than the user's were,
// so rows written in the columns' own units, and entries that are small by chance, do not.
double coupled_spread(const Design& design) {
  constexpr double kUnlikeEntries = 10;
  Spread scales;
  for (Index row = design.first_penalty; row < design.first_artificial; ++row) {
    Spread scaled;
    Spread given;
    for (Offset at = design.begin(row); at < design.end(row); ++at) {
      scaled.add(design.sparse.values[at]);
      given.add(design.sparse.values[at] / design.column_scale[design.sparse.indices[at]]);
    }
    for (Offset at = design.begin(row);
         at < design.end(row) && scaled.ratio() > kUnlikeEntries * given.ratio(); ++at) {
      scales.add(design.column_scale[design.sparse.indices[at]]);
    }
  }
  return scales.ratio();
}

double largest_magnitude(const double* values, Index size) {
  double largest = 0;
  for (Index at = 0; at < size; ++at) largest = std::max(largest, std::abs(values[at]));
  return largest;
}

// Of an observation's scaled entries, without the intercept's.
double largest_entry(const Design& design, Index row) {
  if (row >= design.dense_rows) {
    return largest_magnitude(design.sparse.values.data() + design.begin(row),
                             design.entries(row) - (design.has_intercept ? 1 : 0));
  }
  RowRoom room;
  const double* values = design.dense.row(row, room);
  double largest = 0;
  for (Index column = 0; column < design.shape.features; ++column) {
    largest = std::max(largest, std::abs(values[column]) * design.column_scale[column]);
  }
  return largest;
}

// A few huge rows can set the columns' scales. This is the factor by which they exceed a typical
// row.
double leverage(const Programme& programme) {
  constexpr Index kSamples = 9;
  const Index rows = programme.first_penalty;
  std::vector<double> sizes;
  sizes.reserve(kSamples);
  for (Index row = 0; row < rows; row += rows / kSamples + 1) {
    const double size = largest_entry(programme.design, row);
    if (size > 0 && programme.weight[row] > 0) sizes.push_back(size);
  }
  if (sizes.empty()) return 1;
  std::sort(sizes.begin(), sizes.end());
  return 1 / sizes[sizes.size() / 2];
}

}  // namespace

double complete_differences(const Design& design, std::vector<Tail>& tails) {
  double faintest = 1;
  // A trend is a chain of rows of which each shares a column with the one before.
  RowOverPoints previous{};
  double origin = 0;
  double least_multiple = 0;
  std::vector<Tail> found;
  const std::vector<double> exact_points = reconciled_points(design);
  for (Index row = design.first_penalty; row < design.first_artificial && !design.points.empty();
       ++row) {
    const RowOverPoints difference = design.over_points(row);
    if (difference.size < 3 || !difference.is_divided_difference()) continue;
    const Index* own = difference.columns;
    const double multiple = std::abs(difference.multiple(0)) * design.column_scale[own[0]];
    if (previous.size != difference.size ||
        !std::binary_search(previous.columns, previous.columns + previous.size, own[1])) {
      origin = design.points[own[0]];
      least_multiple = multiple;
    }
    previous = difference;
    least_multiple = std::min(least_multiple, multiple);
    const double span = std::abs(design.points[own[difference.size - 1]] - origin);
    faintest = std::min(faintest, least_multiple / std::pow(span, difference.size - 1));

    found.assign(difference.size, Tail{});
    RowOverPoints exact = difference;
    exact.points = exact_points.data();
    if (!exact.find_tails(found.data())) continue;
    tails.resize(design.sparse.entries());
    std::copy(found.begin(), found.end(), tails.begin() + design.begin(row));
  }
  return faintest;
}

void choose_precision(const Programme& programme, Purpose purpose, double parameter,
                      double faintest_difference, Plan& plan) {
  const Design& design = programme.design;
  double coupled = std::max(coupled_spread(design), leverage(programme));
  plan.has_fine_scales =
      coupled > kWidestCoupling || programme.least_bound_above(0) < 1 / kWidestScales;
  // The multiplier of a heavy penalty row that is degenerate (nonbasic at zero) swamps those of the
  // light rows with its rounding error. Only a spline basis, or a plain lasso, has no such rows.
  Spread weights;
  Spread units;
  bool can_be_degenerate = programme.first_constraint < programme.first_artificial ||
                           programme.shape.penalties > programme.shape.features;
  for (Index row = programme.first_penalty; row < programme.first_constraint; ++row) {
    if (programme.weight[row] == 0) continue;
    weights.add(programme.weight[row]);
    units.add(design.column_scale[design.sparse.indices[design.begin(row)]]);
    can_be_degenerate |= programme.entries(row) > 1;
  }
  if (can_be_degenerate && !plan.trend && weights.ratio() > kWidestScales) {
    plan.has_fine_scales = true;
    coupled = std::max(coupled, std::min(weights.ratio(), units.ratio()));
  }
  const auto is_tiny = [](double magnitude) {
    return magnitude > 0 && magnitude < 1 / kWidestScales;
  };
  const auto is_extreme = [](double level) {
    const double distance = std::min(level, 1 - level);
    return distance > 0 && distance < kExtremeLevel;
  };
  if (std::any_of(programme.weight.begin(), programme.weight.begin() + programme.first_penalty,
                  is_tiny) ||
      is_extreme(programme.tau) ||
      std::any_of(programme.row_tau.begin(), programme.row_tau.end(), is_extreme) ||
      is_tiny(largest_magnitude(programme.linear.data(), count(programme.linear)))) {
    plan.least_precision = kExtended;
  }
  constexpr double kCrowded = 1e8;
  const double crowded = plan.trend && plan.trend->order > 0 ? crowding(*plan.trend) : 1;
  if (crowded > kCrowded && purpose == Purpose::kSquares) {
    faintest_difference = std::pow(crowded, -plan.trend->order);
  }
  // A value that double precision returns as zero can carry the whole slope that a shape
  // constrains.
  if (crowded > kCrowded && programme.has_constraints()) plan.least_precision = kExtended;
  // On a smooth trend over uneven or very many points, differences that matter are below the tie
  // tolerance. Long before that, their multipliers are large enough to magnify the entries' tails.
  constexpr double kFaintestRounded = 1e-5;
  if (!plan.tails.empty() && faintest_difference < kFaintestRounded)
    plan.least_precision = kExtended;
  // A spline basis finds out for itself where it needs more digits. So does a fit with exact rows,
  // and it is unlikely to need any if the penalty of a difference at the tie tolerance is small.
  constexpr double kLightPenalty = 1e5;
  const bool is_faint = faintest_difference < kDoubleTolerances.tie;
  const bool tries_doubles =
      !is_faint || (purpose == Purpose::kFit && plan.tails.empty() && parameter < kLightPenalty);
  const bool starts_wider = plan.has_fine_scales || !tries_doubles;
  plan.has_fine_scales |= is_faint || crowded > kCrowded;
  if (!starts_wider) return;
  const bool exceeds_extended = coupled > kWidestExtendedCoupling ||
                                programme.least_bound < kFinestExtendedBound ||
                                faintest_difference < tolerances_of(kExtended).finest_visible;
  plan.least_precision = exceeds_extended ? kWidest : kExtended;
}

}  // namespace quantilepath::detail
