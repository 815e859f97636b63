// The paths in lambda and in tau.
#include <cmath>

#include "api/progress.hpp"
#include "api/recovery.hpp"
#include "lp/engine/engine.hpp"
#include "lp/start/guesses.hpp"

namespace quantilepath::detail {
namespace {

class Tracer final : public Walker {
 public:
  Tracer(std::shared_ptr<const Model> model, const Objective& objective, Recorder& recorder,
         const Progress& progress)
      : model_(std::move(model)),
        objective_(objective),
        recorder_(recorder),
        record_(recorder.record),
        monitor_([this, &progress] {
          if (!progress) return;
          progress(count(record_.breakpoints), recorder_.parameter() * objective_.parameter_unit);
        }),
        statistics_(describe(model_->plan)),
        top_(recorder.mark()),
        verified_(top_) {}

  Path run() {
    start_ = cold_start(*model_, record_.in_tau ? 1 : model_->tau);
    statistics_.starts.emplace_back("cold");
    if (model_->plan.tries[kSmoothed]) {
      start_ = smoothed_start(*model_, objective_.costs, top_.parameter, start_, monitor_);
      statistics_.starts.emplace_back(kGuessNames[kSmoothed]);
    }
    try {
      Recovery(model_->plan.least_precision, statistics_).follow(*this);
    } catch (const PrecisionFailure& failure) {
      throw NumericalFailure(failure.what(),
                             verified_.segments == 0 ? nullptr : std::make_shared<Path>(finish()));
    }
    return finish();
  }

  bool walk(Precision precision, Offset pivots) override {
    const auto engine = solver_in(precision).make_engine(*model_, objective_, monitor_);
    if (record_.first_status.empty()) {
      const bool wants_least_penalty = !record_.in_tau && top_.parameter < kInfiniteParameter;
      engine->optimise(start_, top_.parameter, wants_least_penalty);
      record_.first_status.assign(engine->status().begin(), engine->status().end());
    } else {
      engine->restore(status_after(record_, verified_.log_size), verified_.parameter);
    }
    return engine->walk(recorder_, verified_, pivots);
  }

  void go_back() override { recorder_.return_to(verified_); }

  bool start_over() override {
    verified_ = top_;
    return !std::exchange(record_.first_status, {}).empty();
  }

 private:
  Path finish() {
    statistics_.pivots = record_.pivots;
    return {model_, std::move(record_), std::move(statistics_)};
  }

  std::shared_ptr<const Model> model_;
  const Objective& objective_;
  Recorder& recorder_;
  PathRecord& record_;
  Monitor monitor_;
  Statistics statistics_;
  Start start_;
  Recorder::Mark top_, verified_;
};

}  // namespace
}  // namespace quantilepath::detail

namespace quantilepath {

using detail::Model;
using detail::Objective;
using detail::Recorder;
using detail::reporting;
using detail::require;

Path fit_path(const Problem& problem, const PathOptions& options) {
  require(options.lambda_min >= 0 && std::isfinite(options.lambda_min),
          "lambda_min must be finite, and zero or positive");
  require(options.lambda_max >= options.lambda_min, "lambda_max must be at least lambda_min");
  require(options.lambda_min_ratio >= 0 && options.lambda_min_ratio <= 1,
          "lambda_min_ratio must lie between 0 and 1");
  require(options.max_df >= 0, "max_df must be zero or positive");
  const auto model = std::make_shared<const Model>(problem, detail::Purpose::kPath,
                                                   reporting(options.progress, options.lambda_max),
                                                   options.lambda_max, options.overrides);
  const Objective objective = Objective::in_lambda(*model);
  const detail::PathRange range{objective.from_user(options.lambda_max),
                                options.lambda_min / objective.parameter_unit,
                                options.lambda_min_ratio, options.max_df};
  Recorder recorder(objective, range, *model);
  return detail::Tracer(model, objective, recorder, options.progress).run();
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
  return detail::Tracer(model, objective, recorder, progress).run();
}

}  // namespace quantilepath
