#include "quantilepath/criteria.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "problem/validate.hpp"

namespace quantilepath {
namespace {

// What one degree of freedom adds to the logarithm of the mean loss.
double price_of_df(Criterion criterion, const Sample& sample) {
  const double n = sample.size;
  switch (criterion) {
    case Criterion::kSic:
      return std::log(n) / (2 * n);
    case Criterion::kHbic:
      return std::log(n) / (2 * n) * std::max(1.0, std::log(static_cast<double>(sample.features)));
    case Criterion::kAic:
      return 1 / n;
    case Criterion::kSquaresBic:
      return std::log(n) / n;
    case Criterion::kSquaresAic:
      return 2 / n;
    default:
      return 0;
  }
}

}  // namespace

Sample sample_of(const Problem& problem) {
  const detail::Shape shape = detail::validate(problem);
  Sample sample{static_cast<double>(shape.observations), 1, shape.features, problem.tau};
  if (const auto& [weights, size] = problem.sample_weight; size > 0) {
    sample.size = static_cast<double>(size - std::count(weights, weights + size, 0.0));
    sample.mean_weight = std::accumulate(weights, weights + size, 0.0) / sample.size;
  }
  if (const auto& [levels, size] = problem.row_tau; size > 0) {
    sample.tau = std::accumulate(levels, levels + size, 0.0) / static_cast<double>(size);
  }
  return sample;
}

std::vector<double> score_fits(Criterion criterion, const VectorView& loss, const VectorView& df,
                               const Sample& sample) {
  detail::require(criterion <= Criterion::kSquaresGcv, "there is no such criterion");
  detail::require(loss.size == df.size, "loss and df must have the same length");
  detail::require(sample.size > 0 && sample.mean_weight > 0,
                  "the sample's size and mean weight must be positive");
  const double n = sample.size;
  const double price = price_of_df(criterion, sample);
  // The squared loss is half of the sum of squares, which is what its criteria take.
  const double multiple = criterion >= Criterion::kSquaresBic ? 2 : 1;
  std::vector<double> scores(loss.size, std::numeric_limits<double>::infinity());
  for (std::int64_t k = 0; k < loss.size; ++k) {
    if (!(df.values[k] < n)) continue;
    const double mean = multiple * loss.values[k] / (sample.mean_weight * n);
    const double unspent = (n - df.values[k]) / n;
    if (criterion == Criterion::kGacv) {
      scores[k] = mean / unspent;
    } else if (criterion == Criterion::kSquaresGcv) {
      scores[k] = mean / (unspent * unspent);
    } else {
      scores[k] = std::log(mean) + price * df.values[k];
    }
  }
  return scores;
}

std::vector<double> score_path(const Path& path, Criterion criterion, const Sample& sample) {
  const PathRecord& record = path.record();
  detail::require(!record.in_tau, "a criterion chooses lambda, but this path is in tau");
  detail::require(criterion <= Criterion::kGacv, "the criterion is not one for the check loss");
  const std::vector<double> df(record.df.begin(), record.df.end());
  return score_fits(criterion, {record.loss.data(), path.size()}, {df.data(), path.size()}, sample);
}

std::int64_t select_segment(const Path& path, Criterion criterion, const Sample& sample,
                            std::optional<double> max_df) {
  const std::vector<double> scores = score_path(path, criterion, sample);
  const auto df = [&](std::int64_t at) { return static_cast<double>(path.record().df[at]); };
  // The 1e-9 keeps rounding from lowering a cap that is a whole number.
  const double cap =
      max_df.value_or(std::max(df(0), 2 * sample.tau * (1 - sample.tau) * sample.size + 1e-9));
  std::int64_t best = -1;
  for (std::int64_t segment = 0; segment < path.size(); ++segment) {
    if (df(segment) <= cap && (best < 0 || scores[segment] < scores[best])) best = segment;
  }
  detail::require(best >= 0, "max_df is below the least df on the path");
  return best;
}

}  // namespace quantilepath
