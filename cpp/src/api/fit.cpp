// The optimum at one lambda: guesses first, then pivots.
#include <optional>

#include "api/progress.hpp"
#include "api/recovery.hpp"
#include "api/ridge.hpp"
#include "api/tracer.hpp"
#include "lp/engine/engine.hpp"
#include "lp/start/guesses.hpp"

namespace quantilepath::detail {
namespace {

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
    const Plan& plan = model_->plan;
    const Start near = first_guess();
    const bool is_forced = plan.are_guesses_forced;
    const double moving = (tries(kInterior) || tries(kWalk)) && !is_forced
                              ? moving_columns(*model_, objective_.costs, parameter_, near)
                              : model_->columns;
    // No more columns can be free than there are observations.
    const double expected_df = moving / (1 + moving / model_->first_penalty);
    const bool may_walk = tries(kWalk) && (is_forced || expected_df > plan.least_path_df);
    const bool walks_first = may_walk && expected_df <= plan.most_path_df;
    if (walks_first) {
      constexpr double kMargin = 1.5;
      if (auto solution = walk(kMargin * plan.most_path_df)) return std::move(*solution);
    }

    // A sparse start that looks far may be near, and a dense one that looks near may be far. Only
    // in those cases is a trial worth its pivots.
    const bool looks_far = 2 * moving >= model_->columns;
    const bool is_tried =
        tries(kTrial) && !walks_first && (is_forced || (plan.is_sparse() ? looks_far : !looks_far));
    if (is_tried) {
      if (auto solution = trial(near)) return std::move(*solution);
    }
    if (tries(kInterior) && (looks_far || is_tried || walks_first)) {
      if (auto solution = optimum_from_inside(near)) return std::move(*solution);
    }
    if (may_walk) {
      if (auto solution = walk(model_->columns)) return std::move(*solution);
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
  // more. Empty if the path passes `most_df`, or cannot be walked as far as the parameter.
  std::optional<Solution> walk(double most_df) {
    Recorder recorder(objective_, {kInfiniteParameter, parameter_, 0, most_df}, *model_);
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
