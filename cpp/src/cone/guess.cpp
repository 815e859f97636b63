#include "cone/guess.hpp"

#include <cmath>
#include <limits>

#include "cone/working_sets.hpp"
#include "rows/row_chunk.hpp"

namespace quantilepath::detail::cone {
namespace {

constexpr double kLeastSpread = 1e-6;

// The residuals of evenly spaced observations.
Array sampled_residuals(const Model& model, const Vector& theta) {
  constexpr Index kSamples = 24;
  const Index stride = model.dense_rows / kSamples + 1;
  Array residuals((model.first_penalty + stride - 1) / stride);
  Index size = 0;
  for (standard::RowChunk chunk(model, stride, theta); chunk.advance(); size += chunk.size()) {
    residuals.segment(size, chunk.size()) = chunk.residuals();
  }
  return residuals;
}

// The root mean square, with a cap on outliers. A typical response is 1.
double typical_size(const Array& residuals) {
  constexpr double kCap = 3;
  return std::sqrt(residuals.abs().min(kCap).square().mean());
}

// Goes on along the line from `older` through `point`, by `factor` times their distance.
void extrapolate(const SparseMatrix& groups, const Point& older, double factor, Point& point) {
  const Vector last = point.theta;
  point.theta += factor * (last - older.theta);
  point.multipliers += factor * (point.multipliers - older.multipliers)
                                    .isNaN()
                                    .select(0, point.multipliers - older.multipliers);
  // A group that has passed through zero stays there.
  const Array agreement = member_values(groups, last) * member_values(groups, point.theta);
  for (Index group = 0; factor > 0 && group < groups.lines(); ++group) {
    if (members_of(groups, group, agreement).sum() > 0) continue;
    for (Offset at = groups.begin(group); at < groups.end(group); ++at) {
      point.theta[groups.indices[at]] = 0;
    }
  }
}

}  // namespace

std::pair<Point, Approach> guess_from(const ConeProblem& problem, double lambda,
                                      const std::vector<Neighbour>& neighbours) {
  constexpr double kLeastShare = 0.1;  // of a typical response, and of the spread below
  constexpr double kLeastDistance = 0.01;
  constexpr double kFarApart = 1;  // in log lambda
  const Model& model = problem.model;
  Point point = neighbours.empty() ? problem.anchor : problem.point_of(*neighbours.back().solution);
  const Array residuals = sampled_residuals(model, point.theta);
  const double typical = std::max(typical_size(residuals), kLeastShare);
  const double distance =
      neighbours.empty() ? kNoBound : std::log(lambda / neighbours.back().lambda);
  if (!(std::abs(distance) < kFarApart)) {
    return {std::move(point), Approach{typical, true, false}};
  }

  // Without a second neighbour, the fit is taken to move about as fast as lambda does.
  double spread = typical * std::max(std::abs(distance), kLeastDistance);
  if (neighbours.size() > 1) {
    const Neighbour& older = neighbours[neighbours.size() - 2];
    const double factor =
        (lambda - neighbours.back().lambda) / (neighbours.back().lambda - older.lambda);
    if (std::abs(factor) < 2 && older.lambda < kNoBound) {
      const Point before = problem.point_of(*older.solution);
      const double move = typical_size(sampled_residuals(model, before.theta) - residuals);
      spread = std::max(move * std::abs(factor), kLeastShare * spread);
      extrapolate(problem.groups, before, factor, point);
    }
  }
  return {std::move(point), Approach{std::max(spread, kLeastSpread), false, false}};
}

std::optional<std::pair<Point, Approach>> guess_by_sample(const ConeProblem& problem,
                                                          const Conditions& whole,
                                                          Monitor& monitor) {
  constexpr double kLargestShare = 0.25;
  const Model& model = problem.model;
  // This is Portnoy and Koenker's size, at which the two solves take about as many rows.
  const double share = std::cbrt(model.columns / (model.dense_rows + 1.0));
  if (share > kLargestShare) return {};
  Conditions sampled = whole;
  Random random;
  for (Index row = 0; row < model.first_penalty; ++row) {
    const double factor = random.uniform() < share ? 1 / share : 0;
    sampled.boxes.lower[row] *= factor;
    sampled.boxes.upper[row] *= factor;
  }
  sampled.typical_weight /= share;
  auto [cold, approach] = guess_from(problem, 1, {});
  std::optional<Optimum> found =
      WorkingSets(problem, sampled, monitor).solve(std::move(cold), approach);
  if (!found) return {};
  Point& point = found->point;
  point.multipliers.head(model.first_penalty) = std::numeric_limits<double>::quiet_NaN();
  const double error = std::sqrt(static_cast<double>((point.theta.array() != 0).count() + 1) /
                                 (share * model.dense_rows));
  const double spread =
      std::max(typical_size(sampled_residuals(model, point.theta)) * error, kLeastSpread);
  return {{std::move(point), Approach{spread, false, false}}};
}

}  // namespace quantilepath::detail::cone
