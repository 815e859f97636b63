#include <algorithm>
#include <array>
#include <numeric>

#include "api/escalate.hpp"
#include "quantilepath/results.hpp"

namespace quantilepath {
namespace {

using detail::Offset;
using detail::Precision;
using detail::require;

template <class Values>
bool all_within(const Values& values, Offset least, Offset most) {
  return std::all_of(values.begin(), values.end(),
                     [=](Offset value) { return value >= least && value <= most; });
}

// Enough to keep every index in range; a wrong record beyond that fails its certificate.
void check_record(const detail::Model& model, const PathRecord& record) {
  const auto same_size = [](const auto& first, const auto&... others) {
    return ((first.size() == others.size()) && ...);
  };
  const Offset log_size = detail::count(record.log_row);
  bool fits = !record.breakpoints.empty() &&
              same_size(record.breakpoints, record.loss, record.penalty, record.intercept,
                        record.df, record.extended, record.log_begin, record.log_end) &&
              same_size(record.log_row, record.log_parameter, record.log_status) &&
              same_size(record.change_column, record.change_value) &&
              detail::count(record.first_status) == model.rows &&
              all_within(record.first_status, detail::kResting, detail::kIdle) &&
              all_within(record.log_status, detail::kResting, detail::kIdle) &&
              all_within(record.extended, detail::kStandard, detail::kWidest) &&
              all_within(record.log_row, 0, model.rows - 1) &&
              all_within(record.log_begin, 0, log_size) &&
              all_within(record.log_end, 0, log_size) &&
              all_within(record.change_column, 0, model.shape.features - 1) &&
              all_within(record.change_end, 0, detail::count(record.change_column));
  fits = fits &&
         detail::count(detail::basic_rows(detail::status_after(record, log_size))) == model.columns;
  require(fits, "the stored path does not fit its problem");
}

Precision precision_of(const PathRecord& record, std::int64_t segment) {
  return static_cast<Precision>(record.extended[segment]);
}

void require_segment(const Path& path, std::int64_t segment) {
  require(segment >= 0 && segment < path.size(), "the path has no such segment");
}

}  // namespace

Path::Path(std::shared_ptr<const detail::Model> model, PathRecord record)
    : model_(std::move(model)), record_(std::move(record)) {}

Path::Path(const Problem& problem, PathRecord record)
    : Path(std::make_shared<const detail::Model>(problem, detail::Use::kStoredPath),
           std::move(record)) {
  check_record(*model_, record_);
}

std::int64_t Path::size() const { return detail::count(record_.breakpoints); }

std::int64_t Path::features() const { return model_->shape.features; }

std::vector<std::int64_t> Path::aliased() const {
  std::vector<std::int64_t> columns;
  for (std::int64_t column = 0; column < features(); ++column) {
    if (record_.first_status[model_->first_anchor + column] == detail::kBasic) {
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
  std::array<std::unique_ptr<detail::Replay>, detail::kWidest + 1> replays;
  for (const Offset request : order) {
    monitor.tick();
    const std::int64_t segment = segments[request];
    if (segment < detail::count(record_.change_end)) {
      for (; applied < record_.change_end[segment]; ++applied) {
        current[record_.change_column[applied]] = record_.change_value[applied];
      }
    } else if (segment != held) {
      detail::with_enough_precision(precision_of(record_, segment), [&](Precision precision) {
        // Taken out for the call, so that one that fails is not used again.
        auto& slot = replays.at(precision);
        auto replay = std::move(slot);
        if (!replay) replay = solver_in(precision).make_replay(*model_, record_, monitor);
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
  return detail::with_enough_precision(precision_of(record_, segment), [&](Precision precision) {
    const auto engine = solver_in(precision).make_engine(*model_, objective, monitor);
    engine->restore(detail::status_after(record_, log_size), objective.from_user(parameter));
    return engine->solution();
  });
}

void Path::visit_problem(const std::function<void(const Problem&)>& visit) const {
  model_->visit_problem(visit);
}

}  // namespace quantilepath
