// The paths in lambda and in tau.
#include <cmath>

#include "api/progress.hpp"
#include "api/stretches.hpp"
#include "api/tracer.hpp"
#include "plan/model.hpp"

namespace quantilepath::detail {
namespace {

Path trace(const std::shared_ptr<const Model>& model, const Objective& objective,
           Recorder& recorder, const Progress& progress) {
  const Monitor monitor([&] {
    if (!progress) return;
    progress(count(recorder.record.breakpoints), recorder.parameter() * objective.parameter_unit);
  });
  return Tracer(model, objective, recorder, monitor).run();
}

}  // namespace
}  // namespace quantilepath::detail

namespace quantilepath {

using detail::Model;
using detail::Objective;
using detail::Recorder;
using detail::reporting;
using detail::require;

Path fit_path(const Problem& problem, const PathOptions& options) {
  constexpr int kMostThreads = 1024;
  require(options.lambda_min >= 0 && std::isfinite(options.lambda_min),
          "lambda_min must be finite, and zero or positive");
  require(options.lambda_max >= options.lambda_min, "lambda_max must be at least lambda_min");
  require(options.lambda_min_ratio >= 0 && options.lambda_min_ratio <= 1,
          "lambda_min_ratio must lie between 0 and 1");
  require(options.max_df >= 0, "max_df must be zero or positive");
  require(options.threads >= 1 && options.threads <= kMostThreads,
          "threads must lie between 1 and 1024");
  const auto model = std::make_shared<const Model>(problem, detail::Purpose::kPath,
                                                   reporting(options.progress, options.lambda_max),
                                                   options.lambda_max, options.overrides);
  const Objective objective = Objective::in_lambda(*model);
  const detail::PathRange range{objective.from_user(options.lambda_max),
                                options.lambda_min / objective.parameter_unit,
                                options.lambda_min_ratio, options.max_df};
  if (options.threads > 1) {
    if (auto path = trace_in_stretches(model, problem, range, options)) return std::move(*path);
  }
  Recorder recorder(objective, range, *model);
  return detail::trace(model, objective, recorder, options.progress);
}

Path fit_process(const Problem& problem, double lambda, const Progress& progress) {
  require(lambda >= 0 && std::isfinite(lambda), "lambda must be finite, and zero or positive");
  require(problem.row_tau.size == 0, "a path in tau cannot have a level for each row");
  require(problem.linear.size == 0,
          "a path in tau cannot have a linear term: near 0 and 1 it may have no optimum");
  const auto model =
      std::make_shared<const Model>(problem, detail::Purpose::kPath, reporting(progress, 1));
  const Objective objective = Objective::in_tau(*model, lambda);
  Recorder recorder(objective, {1}, *model);
  recorder.record.in_tau = true;
  recorder.record.lambda = lambda;
  return detail::trace(model, objective, recorder, progress);
}

}  // namespace quantilepath
