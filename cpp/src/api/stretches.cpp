// Stretches of lambda are independent once a fit has given each its first vertex. Where the work
// lies is not known beforehand, so one thread starts at the top, and any thread that sees others
// idle hands them the lower part of what it has left.
#include "api/stretches.hpp"

#include <atomic>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "api/tracer.hpp"
#include "base/tolerances.hpp"
#include "lp/start/guesses.hpp"
#include "results/join.hpp"

namespace quantilepath::detail {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// The pivots crowd towards small lambdas. They are spread more evenly over this function of lambda,
// which unlike the logarithm is finite at 0.
double place_of(double parameter) { return std::sqrt(std::sqrt(parameter)); }
double parameter_at(double place) { return std::pow(place, 4); }

// Thrown into a walk whose result is no longer wanted.
struct Abandoned : std::exception {};

struct Stretch {
  PathRange range;
  bool is_taken = false;
  std::optional<Path> path{};
  std::exception_ptr error{};
  std::atomic<Offset> segments = 0;  // so far
  std::atomic<double> parameter = 0;
};

class Team {
 public:
  Team(const std::shared_ptr<const Model>& model, const Problem& problem, const PathRange& range,
       const PathOptions& options)
      : model_(model),
        problem_(problem),
        options_(options),
        objective_(Objective::in_lambda(*model)) {
    stretches_.emplace_back().range = range;
    top_ = &stretches_.front();
  }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team() { dismiss(); }

  // Returns the stretches from the top down, once all are done.
  std::list<Stretch>& run() {
    for (int thread = 0; thread < options_.threads; ++thread)
      threads_.emplace_back([this] { work(); });
    constexpr std::chrono::milliseconds kInterval{50};
    std::unique_lock lock(mutex_);
    while (!changed_.wait_for(lock, kInterval, [this] { return unfinished_ == 0; })) {
      Offset segments = 0;
      double parameter = 0;  // down to which the path is whole
      for (const Stretch& stretch : stretches_) {
        segments += stretch.segments;
        if (!stretch.path) parameter = std::max<double>(parameter, stretch.parameter);
      }
      lock.unlock();
      if (options_.progress) options_.progress(segments, parameter * objective_.parameter_unit);
      lock.lock();
    }
    stretches_.sort(
        [](const Stretch& a, const Stretch& b) { return a.range.start > b.range.start; });
    return stretches_;
  }

 private:
  void dismiss() {
    {
      const std::lock_guard lock(mutex_);
      is_dismissed_ = true;
      wanted_above_ = std::numeric_limits<double>::infinity();
    }
    changed_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  void work() {
    std::unique_lock lock(mutex_);
    while (!is_dismissed_) {
      const auto next = std::find_if(stretches_.begin(), stretches_.end(),
                                     [](const Stretch& stretch) { return !stretch.is_taken; });
      if (next == stretches_.end()) {
        changed_.wait(lock);
        continue;
      }
      next->is_taken = true;
      lock.unlock();
      std::optional<Path> path;
      try {
        path = walk(*next);
      } catch (...) {
        next->error = std::current_exception();
      }
      lock.lock();
      next->path = std::move(path);
      // A stretch that stops short ends the path, so those below it are of no use.
      if (!next->path ||
          next->path->record().breakpoints.back() > next->range.end * objective_.parameter_unit) {
        wanted_above_ = std::max<double>(wanted_above_, next->range.end);
      }
      --unfinished_;
      changed_.notify_all();
    }
  }

  Path walk(Stretch& stretch) {
    const Clock::time_point begun = Clock::now();
    const auto check_wanted = [&] {
      if (stretch.range.start <= wanted_above_) throw Abandoned();
    };
    stretch.parameter = stretch.range.start;
    std::optional<Start> start;
    // The top of the path needs no fit, and a spline basis makes its own.
    if (&stretch != top_ && !model_->plan.trend) {
      const Solution first =
          fit(problem_,
              {stretch.range.start * objective_.parameter_unit, {}, 0, [&](std::int64_t, double) {
                 check_wanted();
               }});
      start = warm_start(*model_, {first.coef.data(), count(first.coef)}, first.intercept);
    }

    Recorder recorder(objective_, stretch.range, *model_);
    std::optional<Pace> pace;
    recorder.between_pivots = [&] {
      // With two segments, the first breakpoint and so the end of the range are settled.
      if (count(recorder.record.breakpoints) < 2) return;
      if (!pace) {
        pace = {Clock::now(), recorder.parameter(), Seconds(Clock::now() - begun).count()};
        const std::lock_guard lock(mutex_);
        slowest_start_ = std::max<double>(slowest_start_, pace->seconds_to_start);
      }
      if (unfinished_.load(std::memory_order_relaxed) < options_.threads)
        share_out(stretch, recorder, *pace);
    };
    Monitor monitor([&] {
      stretch.segments = count(recorder.record.breakpoints);
      stretch.parameter = recorder.parameter();
      check_wanted();
    });
    return Tracer(model_, objective_, recorder, monitor).run(start ? &*start : nullptr);
  }

  // Where and when a stretch's pivots began, and how long it took to get there.
  struct Pace {
    Clock::time_point time;
    double parameter;
    double seconds_to_start;
  };

  void share_out(Stretch& stretch, Recorder& recorder, const Pace& pace) {
    // A new stretch must first pay for its fit. Until this one has walked for a while, its pace is
    // not known.
    constexpr double kLeastSeconds = 2e-3;
    constexpr double kWorthwhile = 2;
    const double elapsed = Seconds(Clock::now() - pace.time).count();
    if (elapsed < kLeastSeconds + pace.seconds_to_start / 4) return;
    const double here = place_of(recorder.parameter());
    const double end = recorder.end();
    const double left = here - place_of(end);
    const double seconds_left =
        elapsed * left / (place_of(pace.parameter) - here + kSameParameter * here);
    const double seconds_to_start = std::max<double>(pace.seconds_to_start, slowest_start_);
    const double affordable = seconds_left / (kWorthwhile * seconds_to_start + kLeastSeconds);
    if (affordable < 1 || left < kLongestLeap * here * options_.threads) return;

    const std::lock_guard lock(mutex_);
    const int helpers =
        static_cast<int>(std::min<double>(options_.threads - unfinished_, affordable));
    const double share = (1 - seconds_to_start / seconds_left) / (helpers + 1);
    double lower = end;
    for (int part = 1; part <= helpers; ++part) {
      const double upper = parameter_at(here - left * (1 - share * part));
      stretches_.emplace_back().range = {upper, std::exchange(lower, upper), 0, options_.max_df};
    }
    unfinished_ += helpers;
    stretch.range.end = lower;
    recorder.hand_over_below(lower);
    changed_.notify_all();
  }

  const std::shared_ptr<const Model>& model_;
  const Problem& problem_;
  const PathOptions& options_;
  Objective objective_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Stretch> stretches_;
  const Stretch* top_ = nullptr;
  std::atomic<int> unfinished_ = 1;
  std::atomic<double> slowest_start_ = 0;  // in seconds, among the stretches so far
  std::atomic<double> wanted_above_ = -1;  // no stretch that starts at or below this is needed
  bool is_dismissed_ = false;
  std::vector<std::thread> threads_;
};

// Whether two stretches stand on one vertex where they meet, as they do if the optimum is unique.
bool meet_at_one_vertex(const Model& model, const Path& upper, const Path& lower) {
  const std::vector<Status> last = status_after(upper.record(), count(upper.record().log_row));
  if (basic_rows(last) == basic_rows(status_after(lower.record(), 0)) ||
      lower.record().breakpoints[0] >= upper.record().breakpoints.back()) {
    return true;
  }
  std::vector<double> above(upper.features());
  std::vector<double> below(lower.features());
  upper.coefficients({upper.size() - 1}, above.data());
  lower.coefficients({0}, below.data());
  const auto is_same = [](double a, double b, double unit) {
    return std::abs(a - b) <= kFeasibility * (unit + std::abs(a));
  };
  for (Index column = 0; column < count(above); ++column) {
    if (!is_same(above[column], below[column], model.coefficient_unit(column))) return false;
  }
  return is_same(upper.record().intercept.back(), lower.record().intercept[0], model.response_unit);
}

void add_new(std::vector<std::string>& names, const std::vector<std::string>& more) {
  for (const std::string& name : more) Recovery::note(names, name);
}

}  // namespace

std::optional<Path> trace_in_stretches(const std::shared_ptr<const Model>& model, Problem problem,
                                       const PathRange& range, const PathOptions& options) {
  problem.design = model->shared_design();
  Team team(model, problem, range, options);
  std::list<Stretch>& stretches = team.run();
  const double unit = model->lambda_unit();

  const Path* above = nullptr;
  PathRecord record;
  Statistics statistics;
  for (const Stretch& stretch : stretches) {
    if (above != nullptr && record.breakpoints.back() > stretch.range.start * unit) break;
    if (above == nullptr && stretches.size() == 1 && stretch.error)
      std::rethrow_exception(stretch.error);
    // Collinear columns must be held at zero in the same way all along a path.
    if (!stretch.path || (above != nullptr && above->aliased() != stretch.path->aliased()))
      return std::nullopt;
    const Path& path = *stretch.path;
    if (above == nullptr) {
      record = path.record();
      statistics = path.statistics();
    } else {
      join(record, path.record(), meet_at_one_vertex(*model, *above, path));
      add_new(statistics.precisions, path.statistics().precisions);
      add_new(statistics.recoveries, path.statistics().recoveries);
      ++statistics.stretches;
    }
    above = &path;
  }
  cut_at_df(record, options.max_df);
  statistics.pivots = record.pivots;
  return Path(model, std::move(record), std::move(statistics));
}

}  // namespace quantilepath::detail
