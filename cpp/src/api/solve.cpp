#include <cmath>
#include <limits>

#include "api/escalate.hpp"
#include "quantilepath/quantilepath.hpp"
#include "start/start.hpp"

namespace quantilepath {
namespace {

using detail::Costs;
using detail::Engine;
using detail::Model;
using detail::Monitor;
using detail::Objective;
using detail::Offset;
using detail::Precision;
using detail::Recorder;
using detail::require;

// For work that finds no segments.
Monitor reporting(const Progress& progress, double parameter) {
  return Monitor([&progress, parameter] {
    if (progress) progress(0, parameter);
  });
}

Solution optimum_in(Precision precision, const detail::Start& start, const Model& model,
                    const Objective& objective, double parameter, Monitor& monitor) {
  const auto engine = solver_in(precision).make_engine(model, objective, monitor);
  engine->optimise(start, parameter, parameter < detail::kInfiniteParameter);
  return engine->solution();
}

Solution optimum_from(const detail::Start& start, const Model& model, const Objective& objective,
                      double parameter, Monitor& monitor) {
  return detail::with_enough_precision(model.least_precision, [&](Precision precision) {
    const auto solve_from = [&](const detail::Start& first) {
      return optimum_in(precision, first, model, objective, parameter, monitor);
    };
    // A start can itself be the trouble: the rows that fit it may be nearly dependent.
    const bool is_wide = precision != detail::kStandard;
    if (start.multipliers.empty()) {
      const bool is_suspect = is_wide && (start.is_warm || !start.basis.empty());
      return is_suspect ? solve_from(cold_start(model, model.tau)) : solve_from(start);
    }
    try {
      return solve_from(start);
    } catch (const detail::Trouble&) {
      // Among tied observations pivots choose a better basis, for far less than wider arithmetic
      // costs. Where each reads one column, there was no such choice to get wrong.
      if (!is_wide && model.reads_single_columns) throw;
      return solve_from(is_wide ? cold_start(model, model.tau) : detail::Start{start.theta});
    }
  });
}

// Heavy penalties on differences may leave few columns free. A few pivots find that out, at a small
// part of the cost of an interior start. Empty if they do not reach the optimum.
std::optional<Solution> optimum_near(detail::Start start, const Model& model,
                                     const Objective& objective, double parameter,
                                     Monitor& monitor) {
  constexpr Offset kTrialPivots = 40;
  if (model.basis_kind != detail::BasisKind::kSparse || model.difference_order == 0 ||
      model.shape.penalties == 0)
    return std::nullopt;
  start.most_pivots = kTrialPivots;
  try {
    return optimum_in(model.least_precision, start, model, objective, parameter, monitor);
  } catch (const detail::DistantStart&) {
    return std::nullopt;
  } catch (const detail::Trouble&) {
    return std::nullopt;
  }
}

// Walks in the model's least precision. Wherever that cannot be verified it goes back, and takes a
// stretch in a wider one, a longer stretch each time.
Path trace(const std::shared_ptr<const Model>& model, const Objective& objective,
           Recorder& recorder, const Progress& progress) {
  PathRecord& record = recorder.record;
  Monitor monitor([&] {
    if (progress) {
      progress(detail::count(record.breakpoints), recorder.parameter() * objective.parameter_unit);
    }
  });
  const detail::Start start = record.in_tau
                                  ? cold_start(*model, 1)
                                  : smoothed_start(*model, objective.costs, recorder.parameter(),
                                                   cold_start(*model, model->tau), monitor);
  Precision precision = model->least_precision;
  std::unique_ptr<Engine> engine = detail::with_enough_precision(precision, [&](Precision tried) {
    precision = tried;
    auto started = solver_in(precision).make_engine(*model, objective, monitor);
    started->optimise(start, recorder.parameter(),
                      !record.in_tau && recorder.parameter() < detail::kInfiniteParameter);
    return started;
  });
  record.first_status.assign(engine->status().begin(), engine->status().end());

  Recorder::Mark verified = recorder.mark();
  constexpr Offset kUnlimited = std::numeric_limits<Offset>::max();
  Offset stretch = 100;
  while (true) {
    try {
      if (!engine) {
        engine = solver_in(precision).make_engine(*model, objective, monitor);
        engine->restore(detail::status_after(record, verified.log_size), verified.parameter);
      }
      const bool is_limited = precision > model->least_precision;
      if (engine->walk(recorder, verified, is_limited ? stretch : kUnlimited)) break;
      stretch += stretch / 2;
      precision = model->least_precision;
    } catch (const detail::Trouble& trouble) {
      if (precision == detail::kWidest) {
        recorder.return_to(verified);
        throw NumericalFailure(
            trouble.what(),
            verified.segments == 0 ? nullptr : std::make_shared<Path>(model, std::move(record)));
      }
      precision = above(precision);
    }
    recorder.return_to(verified);
    engine.reset();
  }
  return {model, std::move(record)};
}

}  // namespace

Solution fit(const Problem& problem, const FitOptions& options) {
  require(options.lambda >= 0, "lambda must be zero or positive");
  Monitor monitor = reporting(options.progress, options.lambda);
  Model model(problem, detail::Use::kFit, monitor);
  const Objective objective = Objective::in_lambda(model);
  const double parameter = objective.from_user(options.lambda);

  const auto finish = [&](const detail::Start& start) {
    return optimum_from(start, model, objective, parameter, monitor);
  };
  if (options.start.values != nullptr) {
    return finish(warm_start(model, options.start, options.start_intercept));
  }

  std::optional<detail::Start> start = tied_start(model, problem, options);
  detail::Start near =
      smoothed_start(model, objective.costs, parameter,
                     start ? std::move(*start) : cold_start(model, model.tau), monitor);
  start.reset();
  if (suits_interior_start(model, objective.costs, parameter, near)) {
    if (auto solution = optimum_near(near, model, objective, parameter, monitor))
      return std::move(*solution);
    start = interior_start(model, objective.costs, parameter, near, monitor);
  }
  if (!start) start = interpolating_start(model, parameter);
  // What is left after a sparse interior point are pivots that move few columns.
  if (start && !start->multipliers.empty() && model.screened_rows > 0) model.set_screened(false);
  return finish(start ? *start : near);
}

Path fit_path(const Problem& problem, const PathOptions& options) {
  require(options.lambda_min >= 0 && std::isfinite(options.lambda_min),
          "lambda_min must be finite, and zero or positive");
  require(options.lambda_max >= options.lambda_min, "lambda_max must be at least lambda_min");
  require(options.lambda_min_ratio >= 0 && options.lambda_min_ratio <= 1,
          "lambda_min_ratio must lie between 0 and 1");
  require(options.max_df >= 0, "max_df must be zero or positive");
  const auto model = std::make_shared<const Model>(problem, detail::Use::kPath,
                                                   reporting(options.progress, options.lambda_max));
  const Objective objective = Objective::in_lambda(*model);
  const detail::PathRange range{objective.from_user(options.lambda_max),
                                options.lambda_min / objective.parameter_unit,
                                options.lambda_min_ratio, options.max_df};
  Recorder recorder(objective, range, *model);
  return trace(model, objective, recorder, options.progress);
}

Path fit_process(const Problem& problem, double lambda, const Progress& progress) {
  require(lambda >= 0 && std::isfinite(lambda), "lambda must be finite, and zero or positive");
  require(problem.row_tau.size == 0, "a path in tau cannot have a level for each row");
  require(problem.linear.size == 0,
          "a path in tau cannot have a linear term: near 0 and 1 it may have no optimum");
  const auto model =
      std::make_shared<const Model>(problem, detail::Use::kPath, reporting(progress, 1));
  const Objective objective = Objective::in_tau(*model, lambda);
  Recorder recorder(objective, {1}, *model);
  recorder.record.in_tau = true;
  recorder.record.lambda = lambda;
  return trace(model, objective, recorder, progress);
}

}  // namespace quantilepath
