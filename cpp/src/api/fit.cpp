// The optimum at one lambda: guesses first, then pivots.
#include <algorithm>
#include <cmath>
#include <optional>

#include "api/progress.hpp"
#include "api/recovery.hpp"
#include "api/ridge.hpp"
#include "api/tracer.hpp"
#include "lp/engine/engine.hpp"
#include "lp/start/guesses.hpp"

namespace quantilepath::detail {
namespace {

// Where df would be at `lambda`, if it went on growing with log(lambda) as over the last half of
// its rise. It can never reach `limit`, so the growth is measured on the scale of its room below
// it.
double extrapolated_df(const PathRecord& record, double lambda, double limit) {
  const auto df = static_cast<double>(record.df.back());
  const auto is_past_half = [df](std::int64_t other) {
    return static_cast<double>(other) >= df / 2;
  };
  const auto half =
      std::find_if(record.df.begin(), record.df.end(), is_past_half) - record.df.begin();
  const double last = record.breakpoints.back();
  const double stretches = std::log(last / lambda) / std::log(record.breakpoints[half] / last);
  return limit - (limit - df) * std::pow((limit - df) / (limit - df / 2), stretches);
}

class Fitter {
 public:
  Fitter(const Problem& problem, const FitOptions& options)
      : problem_(problem),
        options_(options),
        monitor_(reporting(options.progress, options.lambda)),
        model_(std::make_shared<Model>(problem, Purpose::kFit, monitor_, options.lambda,
                                       options.overrides)),
        objective_(Objective::in_lambda(*model_)),
        parameter_(objective_.from_user(options.lambda)),
        statistics_(describe(model_->plan)),
        recovery_(model_->plan.least_precision, statistics_) {}

  Solution run() {
    const bool is_warm = options_.start.values != nullptr;
    statistics_.starts.emplace_back(is_warm ? "warm" : "cold");
    Solution solution =
        is_warm ? optimum_from(warm_start(*model_, options_.start, options_.start_intercept))
                : optimum_from_guesses();
    statistics_.pivots = solution.pivots;
    solution.statistics = std::move(statistics_);
    return solution;
  }

 private:
  [[nodiscard]] bool tries(Guess guess) const { return model_->plan.tries.at(guess); }
  void note(Guess guess) { statistics_.starts.emplace_back(kGuessNames.at(guess)); }

  // A point near the optimum, found by passes over the rows.
  Start first_guess() {
    std::optional<Start> start;
    if (tries(kSubsample)) {
      start = subsample_start(*model_, problem_, options_.lambda,
                              [&](const Problem& part, double lambda) {
                                return fit(part, {lambda, {}, 0, options_.progress});
                              });
    }
    if (start) note(kSubsample);
    Start guess = start ? std::move(*start) : cold_start(*model_, model_->tau);
    if (!tries(kSmoothed)) return guess;
    note(kSmoothed);
    return smoothed_start(*model_, objective_.costs, parameter_, std::move(guess), monitor_);
  }

  Solution optimum_from_guesses() {
    const Start near = first_guess();
    const Index moving = (tries(kInterior) || tries(kWalk)) && !model_->plan.are_guesses_forced
                             ? moving_columns(*model_, objective_.costs, parameter_, near)
                             : model_->columns;
    for (const Attempt& attempt : order_attempts(*model_, model_->plan, moving)) {
      std::optional<Solution> solution = attempt.guess == kWalk    ? walk(attempt)
                                         : attempt.guess == kTrial ? trial(near)
                                                                   : optimum_from_inside(near);
      if (solution) return std::move(*solution);
    }
    if (!tries(kInterpolating)) return optimum_from(near);
    note(kInterpolating);
    return optimum_from(interpolating_start(*model_));
  }

  std::optional<Solution> optimum_from_inside(const Start& near) {
    const auto start = interior_start(*model_, objective_.costs, parameter_, near, monitor_);
    if (!start) return std::nullopt;
    note(kInterior);
    // The pivots that remain after a sparse interior start move few columns, so they need no row
    // screen.
    if (start->has_multipliers() && model_->plan.screens_rows) {
      model_ = std::make_shared<Model>(without_row_screen(std::move(*model_)));
      statistics_.screens_rows = false;
    }
    return optimum_from(*start);
  }

  // At a df in the hundreds, the pivots of a path cost a fraction of those of a fit, and are hardly
  // more. Empty if the walk gives up, or cannot go as far as the parameter.
  std::optional<Solution> walk(const Attempt& attempt) {
    const Plan& plan = model_->plan;
    Recorder recorder(objective_, {kInfiniteParameter, parameter_}, *model_);
    // A path's time grows as df squared, and at `most_path_df` it is that of an interior start.
    auto next_look = static_cast<double>(plan.trial_df) / 2;
    recorder.between_pivots = [&] {
      const PathRecord& record = recorder.record;
      const auto df = static_cast<double>(record.df.empty() ? 0 : record.df.back());
      if (!attempt.may_give_up || df <= next_look) return;
      constexpr double kGrowthPerLook = 1.2;
      next_look = kGrowthPerLook * df;
      const double limit = std::min(model_->columns, model_->first_penalty) + 1;
      if (extrapolated_df(record, options_.lambda, limit) > std::hypot(df, plan.most_path_df))
        throw DistantStart();
    };
    try {
      const Path path = Tracer(model_, objective_, recorder, monitor_).run();
      if (path.record().breakpoints.back() > parameter_ * objective_.parameter_unit)
        return std::nullopt;
      note(kWalk);
      statistics_.basis = path.statistics().basis;
      statistics_.precisions = path.statistics().precisions;
      statistics_.recoveries = path.statistics().recoveries;
      Solution solution = path.solution(path.size() - 1, options_.lambda);
      solution.pivots = path.record().pivots;
      return solution;
    } catch (const DistantStart&) {
      return std::nullopt;
    } catch (const NumericalFailure&) {
      return std::nullopt;
    }
  }

  // A heavy penalty may leave few columns free. Pivots find that out at a small part of the cost of
  // an interior start. Empty if they do not reach the optimum within the plan's limits.
  std::optional<Solution> trial(Start start) {
    const Precision precision = model_->plan.least_precision;
    start.budget = {model_->plan.trial_pivots, model_->plan.trial_df};
    try {
      Solution solution = optimum_in(precision, start);
      note(kTrial);
      statistics_.precisions.emplace_back(kPrecisionNames.at(precision));
      return solution;
    } catch (const DistantStart&) {
      return std::nullopt;
    } catch (const PrecisionFailure& failure) {
      recovery_.note(failure);
      return std::nullopt;
    }
  }

  // A start can itself cause a failure, since the rows that fit it may be nearly dependent. A wider
  // precision therefore tries the cold start as well.
  Solution optimum_from(const Start& start) {
    return recovery_.attempt([&](Precision precision) {
      const bool is_wide = precision != kStandard;
      try {
        return optimum_in(precision, start);
      } catch (const PrecisionFailure& failure) {
        // The start's basis may be a poor choice among many observations that fit exactly. Pivots
        // from its theta choose a better one, for far less than wider arithmetic costs. Where each
        // observation reads one column, there was no such choice to get wrong.
        const bool has_other_start =
            is_wide ? start.is_warm || !start.basis.empty()
                    : start.has_multipliers() && !model_->design.reads_single_columns;
        if (!has_other_start) throw;
        recovery_.note(failure);
      }
      return optimum_in(precision, is_wide ? cold_start(*model_, model_->tau) : Start{start.theta});
    });
  }

  Solution optimum_in(Precision precision, const Start& start) {
    const auto engine = solver_in(precision).make_engine(*model_, objective_, monitor_);
    engine->optimise(start, parameter_, parameter_ < kInfiniteParameter);
    return engine->solution();
  }

  const Problem& problem_;
  const FitOptions& options_;
  Monitor monitor_;
  std::shared_ptr<Model> model_;  // replaced if the plan changes
  Objective objective_;
  double parameter_;
  Statistics statistics_;
  Recovery recovery_;
};

}  // namespace
}  // namespace quantilepath::detail

namespace quantilepath {

SharedDesign share_design(const Problem& problem) {
  detail::Monitor monitor({});
  return detail::Programme(problem, detail::Purpose::kPath, monitor).shared_design();
}

Solution fit(const Problem& problem, const FitOptions& options) {
  detail::require(options.lambda >= 0, "lambda must be zero or positive");
  if (detail::has_ridge(problem)) return detail::fit_with_ridge(problem, options);
  return detail::Fitter(problem, options).run();
}

}  // namespace quantilepath
