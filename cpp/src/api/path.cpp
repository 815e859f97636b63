#include <algorithm>
#include <array>
#include <numeric>

#include "api/recovery.hpp"
#include "lp/engine/engine.hpp"
#include "lp/window/window_replay.hpp"
#include "quantilepath/results.hpp"
#include "results/export.hpp"
#include "results/stored_record.hpp"

namespace quantilepath {
namespace {

using detail::Offset;
using detail::Precision;
using detail::require;

// Returns work(precision) for a segment. The walk has factorised and verified the bases that it
// logged, so if one from a stored record fails in every precision, the record is at fault.
template <class Work>
auto rebuild(bool is_restored, Precision least, Statistics& statistics, Work work) {
  try {
    return detail::Recovery(least, statistics).attempt(work);
  } catch (const NumericalFailure& failure) {
    if (is_restored) detail::refuse_record(failure.what());
    throw;
  }
}

std::unique_ptr<detail::Replay> make_replay(const detail::Model& model, const PathRecord& record,
                                            Precision precision, detail::Monitor& monitor) {
  if (precision == detail::kStandard && model.plan.may_use_windows())
    return make_window_replay(model, record, monitor);
  return solver_in(precision).make_replay(model, record, monitor);
}

Precision precision_of(const PathRecord& record, std::int64_t segment) {
  return static_cast<Precision>(record.extended[segment]);
}

void require_segment(const Path& path, std::int64_t segment) {
  require(segment >= 0 && segment < path.size(), "the path has no such segment");
}

}  // namespace

Path::Path(std::shared_ptr<const detail::Model> model, PathRecord record, Statistics statistics)
    : model_(std::move(model)), record_(std::move(record)), statistics_(std::move(statistics)) {}

Path::Path(const Problem& problem, PathRecord record)
    : model_(std::make_shared<const detail::Model>(problem, detail::Purpose::kStoredPath)),
      record_(std::move(record)),
      statistics_(describe(model_->plan)),
      is_restored_(true) {
  statistics_.pivots = record_.pivots;
  detail::check_record(*model_, record_);
}

std::int64_t Path::size() const { return detail::count(record_.breakpoints); }

std::int64_t Path::features() const { return model_->shape.features; }

std::vector<std::int64_t> Path::aliased() const {
  std::vector<std::int64_t> columns;
  for (std::int64_t column = 0; column < features(); ++column) {
    if (record_.first_status[model_->first_artificial + column] == detail::kBasic) {
      columns.push_back(column);
    }
  }
  return columns;
}

void Path::coefficients(const std::vector<std::int64_t>& segments, double* rows,
                        const std::function<void()>& poll) const {
  for (const std::int64_t segment : segments) require_segment(*this, segment);
  std::vector<Offset> order(segments.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](Offset a, Offset b) { return segments[a] < segments[b]; });

  detail::Monitor monitor(poll);
  std::vector<double> current(features());
  Offset applied = 0;
  Offset held = -1;
  Statistics unreported;
  std::array<std::unique_ptr<detail::Replay>, detail::kWidest + 1> replays;
  for (const Offset request : order) {
    monitor.tick();
    const std::int64_t segment = segments[request];
    if (segment < detail::count(record_.change_end)) {
      for (; applied < record_.change_end[segment]; ++applied) {
        current[record_.change_column[applied]] = record_.change_value[applied];
      }
    } else if (segment != held) {
      rebuild(is_restored_, precision_of(record_, segment), unreported, [&](Precision precision) {
        // The replay is taken out of its slot for the call, so that one that fails is not used
        // again.
        auto& slot = replays.at(precision);
        auto replay = std::move(slot);
        if (!replay) replay = make_replay(*model_, record_, precision, monitor);
        replay->coefficients(record_.log_end[segment], current.data());
        slot = std::move(replay);
      });
    }
    held = segment;
    std::copy(current.begin(), current.end(), rows + request * features());
  }
}

Solution Path::solution(std::int64_t segment, double parameter) const {
  require_segment(*this, segment);
  // A degenerate vertex has several bases, each with the multipliers for a part of the segment.
  Offset log_size = record_.log_begin[segment];
  while (log_size < record_.log_end[segment] && record_.log_parameter[log_size] > parameter)
    ++log_size;

  const auto objective = record_.in_tau ? detail::Objective::in_tau(*model_, record_.lambda)
                                        : detail::Objective::in_lambda(*model_);
  detail::Monitor monitor({});
  Statistics statistics = statistics_;
  Solution found =
      rebuild(is_restored_, precision_of(record_, segment), statistics, [&](Precision precision) {
        const auto engine = solver_in(precision).make_engine(*model_, objective, monitor);
        engine->restore(detail::status_after(record_, log_size), objective.from_user(parameter));
        return engine->solution();
      });
  found.statistics = std::move(statistics);
  return found;
}

void Path::visit_problem(const std::function<void(const Problem&)>& visit) const {
  detail::visit_problem(*model_, visit);
}

}  // namespace quantilepath
