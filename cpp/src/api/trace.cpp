// The paths in lambda and in tau.
#include <algorithm>
#include <cmath>

#include "api/change_of_variables.hpp"
#include "api/crew.hpp"
#include "api/path_options.hpp"
#include "api/progress.hpp"
#include "api/stretches.hpp"
#include "api/tracer.hpp"
#include "plan/model.hpp"
#include "quantilepath/folds.hpp"

namespace quantilepath::detail {
namespace {

// `retrace` makes the same call for another problem.
Path trace(const std::shared_ptr<const Model>& model, const Objective& objective,
           Recorder& recorder, const Progress& progress,
           const std::function<Path(const Problem&)>& retrace, Helpers* helpers = nullptr) {
  const Monitor monitor(
      [&] {
        if (!progress) return;
        progress(count(recorder.record.breakpoints),
                 recorder.parameter() * objective.parameter_unit);
      },
      helpers);
  if (may_change_variables(*model)) {
    if (auto path = Tracer(model, objective, recorder, monitor).run_unless_top_fails())
      return std::move(*path);
    if (auto path = trace_in_new_variables(model, retrace, progress)) return std::move(*path);
  }
  return Tracer(model, objective, recorder, monitor).run();
}

// Whether the walk can keep the loss of these rows up to date; see lp/engine/held_out_loss.hpp.
bool can_score(const Model& model, const std::vector<double>& held_out_weights) {
  bool is_any_held_out = false;
  for (Index row = 0; row < count(held_out_weights); ++row) {
    if (held_out_weights[row] > 0 && model.weight[row] > 0) return false;
    is_any_held_out |= held_out_weights[row] > 0;
  }
  return is_any_held_out && model.design.reads_single_columns;
}

FoldPath trace_in_lambda(const Problem& problem, std::vector<double> held_out_weights,
                         const PathOptions& options) {
  validate(options);
  const auto model = std::make_shared<const Model>(problem, Purpose::kPath,
                                                   reporting(options.progress, options.lambda_max),
                                                   options.lambda_max, options.overrides);
  const Objective objective = Objective::in_lambda(*model);
  const PathRange range{objective.from_user(options.lambda_max),
                        options.lambda_min / objective.parameter_unit, options.lambda_min_ratio,
                        options.max_df};
  std::optional<Crew> crew;
  if (options.threads > 1 && model->plan.shares_products) {
    constexpr int kLargestCrew = 16;  // more would only wait for the parts that one thread does
    crew.emplace(std::min(options.threads, kLargestCrew));
  } else if (options.threads > 1) {
    if (auto path = trace_in_stretches(model, problem, range, options))
      return {std::move(*path), {}};
  }
  Recorder recorder(objective, range, *model);
  if (can_score(*model, held_out_weights)) recorder.held_out_weights = std::move(held_out_weights);
  Path path = trace(
      model, objective, recorder, options.progress,
      [&options](const Problem& other) { return fit_path(other, options); },
      crew ? &*crew : nullptr);
  return {std::move(path), std::move(recorder.held_out_loss)};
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
  return detail::trace_in_lambda(problem, {}, options).path;
}

FoldPath fit_fold_path(const Problem& problem, const VectorView& held_out_weights,
                       const PathOptions& options) {
  require(held_out_weights.size == problem.y.size, "held_out_weights must have one entry a row");
  require(options.threads == 1, "the path of a fold is walked on one thread");
  std::vector<double> weights(held_out_weights.values,
                              held_out_weights.values + held_out_weights.size);
  require(std::all_of(weights.begin(), weights.end(),
                      [](double weight) { return weight >= 0 && std::isfinite(weight); }),
          "held_out_weights must be finite, and zero or positive");
  return detail::trace_in_lambda(problem, std::move(weights), options);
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
  return detail::trace(model, objective, recorder, progress,
                       [&](const Problem& other) { return fit_process(other, lambda, progress); });
}

}  // namespace quantilepath
