// Information criteria, which choose a lambda from the loss and the degrees of freedom.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "quantilepath/problem.hpp"
#include "quantilepath/results.hpp"

namespace quantilepath {

/// Below, the loss is divided by the mean weight. Every criterion is infinite where df >= n.
enum class Criterion : std::uint8_t {
  kSic,         ///< log(loss / n) + df log(n) / (2 n)
  kAic,         ///< log(loss / n) + df / n
  kHbic,        ///< log(loss / n) + df log(n) max(1, log p) / (2 n)
  kGacv,        ///< loss / (n - df)
  kSquaresBic,  ///< log(2 loss / n) + df log(n) / n, for the squared loss like the next two
  kSquaresAic,  ///< log(2 loss / n) + 2 df / n
  kSquaresGcv,  ///< (2 loss / n) / (1 - df / n)^2
};

/// What the criteria need to know of a problem.
struct Sample {
  double size = 0;            ///< n, the number of rows of positive weight.
  double mean_weight = 1;     ///< Of those rows.
  std::int64_t features = 0;  ///< p.
  double tau = 0.5;           ///< The mean level.
};

Sample sample_of(const Problem& problem);

/// The score of each of several fits, given their losses and their df. The least is best.
std::vector<double> score_fits(Criterion criterion, const VectorView& loss, const VectorView& df,
                               const Sample& sample);

/// The score of each segment of a path in lambda, under one of the first four criteria.
std::vector<double> score_path(const Path& path, Criterion criterion, const Sample& sample);

/// The first segment of least score among those with df <= max_df. Every criterion rewards a fit
/// that nearly interpolates, so `max_df` is by default 2 tau (1 - tau) n, or the first segment's df
/// if that is more.
std::int64_t select_segment(const Path& path, Criterion criterion, const Sample& sample,
                            std::optional<double> max_df = std::nullopt);

}  // namespace quantilepath
