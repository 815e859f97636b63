#include "api/tracer.hpp"

#include "base/tolerances.hpp"
#include "lp/start/guesses.hpp"
#include "lp/window/windows.hpp"

namespace quantilepath::detail {
namespace {

struct TopFailure : std::exception {};

}  // namespace

Tracer::Tracer(std::shared_ptr<const Model> model, const Objective& objective, Recorder& recorder,
               Monitor monitor)
    : model_(std::move(model)),
      objective_(objective),
      recorder_(recorder),
      record_(recorder.record),
      monitor_(std::move(monitor)),
      statistics_(describe(model_->plan)),
      top_(recorder.mark()),
      verified_(top_) {}

Path Tracer::run(const Start* start) {
  statistics_.starts.emplace_back(start != nullptr ? "warm" : "cold");
  start_ = start != nullptr ? *start : guess();
  try {
    Recovery(model_->plan.least_precision, statistics_).follow(*this);
  } catch (const PrecisionFailure& failure) {
    throw NumericalFailure(failure.what(),
                           verified_.segments == 0 ? nullptr : std::make_shared<Path>(finish()));
  }
  return finish();
}

std::optional<Path> Tracer::run_unless_top_fails() {
  gives_up_at_top_ = true;
  try {
    return run();
  } catch (const TopFailure&) {
    start_over();
    return std::nullopt;
  }
}

Start Tracer::guess() {
  Start cold = cold_start(*model_, record_.in_tau ? 1 : model_->tau);
  if (!model_->plan.tries[kSmoothed]) return cold;
  statistics_.starts.emplace_back(kGuessNames[kSmoothed]);
  return smoothed_start(*model_, objective_.costs, top_.parameter, std::move(cold), monitor_);
}

// Windows only save time. So where they fail, the ordinary walk takes over for a stretch, a longer
// one each time, and only its failures call for a wider precision.
bool Tracer::walk(Precision precision, Offset pivots) {
  if (gives_up_at_top_ && precision != kStandard && verified_.segments == 0) throw TopFailure();
  const Plan& plan = model_->plan;
  if (precision != kStandard || !plan.may_use_windows()) return walk_until(precision, {pivots});
  constexpr Offset kFirstStretch = 100;
  for (Offset stretch = 0; !walk_until(precision, {stretch, plan.window_rows});
       stretch = 2 * stretch + kFirstStretch) {
    go_back();
    statistics_.basis = kTableauName;
    try {
      walk_in_windows(*model_, objective_, monitor_, recorder_, verified_);
      break;
    } catch (const PrecisionFailure& failure) {
      Recovery(precision, statistics_).note(failure);
      go_back();
    }
  }
  return true;
}

bool Tracer::walk_until(Precision precision, Pause pause) {
  const auto engine = solver_in(precision).make_engine(*model_, objective_, monitor_);
  if (record_.first_status.empty()) {
    const bool wants_least_penalty = !record_.in_tau && top_.parameter < kInfiniteParameter;
    engine->optimise(start_, top_.parameter, wants_least_penalty);
    record_.first_status.assign(engine->status().begin(), engine->status().end());
  } else {
    engine->restore(status_after(record_, verified_.log_size), verified_.parameter);
  }
  try {
    return engine->walk(recorder_, verified_, pause);
  } catch (const Unbounded&) {
    // The walk has optimised just below its last verified point, so that is where the path ends.
    const bool is_at_end = recorder_.parameter() >= verified_.parameter * (1 - 2 * kLongestLeap);
    if (verified_.segments == 0 || !is_at_end) throw;
    go_back();
    return true;
  }
}

bool Tracer::start_over() {
  verified_ = top_;
  return !std::exchange(record_.first_status, {}).empty();
}

Path Tracer::finish() {
  statistics_.pivots = record_.pivots;
  return {model_, std::move(record_), std::move(statistics_)};
}

}  // namespace quantilepath::detail
