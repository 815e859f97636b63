#include "results/recorder.hpp"

#include <algorithm>

#include "base/tolerances.hpp"
#include "plan/model.hpp"

namespace quantilepath::detail {
namespace {

template <class... Arrays>
void resize_all(Offset size, Arrays&... arrays) {
  (arrays.resize(size), ...);
}

}  // namespace

Recorder::Recorder(const Objective& objective, const PathRange& range, const Model& model)
    : objective_(objective), range_(range), model_(model) {
  now_.parameter = now_.last_breakpoint = range.start;
  now_.end = range.end;
}

void Recorder::log(Index row, Status status) {
  record.log_parameter.push_back(now_.parameter * objective_.parameter_unit);
  record.log_row.push_back(row);
  record.log_status.push_back(status);
}

void Recorder::note_move(double distance) {
  now_.moved += distance;
  if (count(record.breakpoints) == 1 && has_moved()) {
    now_.end = std::max(range_.end, range_.end_ratio * now_.last_breakpoint);
  }
}

bool Recorder::has_moved() const {
  return now_.moved > (model_.plan.has_fine_scales ? 0 : kSameVertex);
}

bool Recorder::has_length() const {
  return now_.parameter < now_.last_breakpoint * (1 - kSameParameter);
}

bool Recorder::is_new_segment() const {
  // A path in lambda keeps its first vertex even if its segment has no length, because it is the
  // vertex of least penalty.
  if (record.breakpoints.empty()) {
    return record.in_tau ? has_length() : now_.parameter < kInfiniteParameter;
  }
  return has_length() && has_moved();
}

bool Recorder::exceeds_max_df(Index df) const {
  return !record.breakpoints.empty() && df > range_.max_df;
}

void Recorder::add_segment(const Vertex& vertex) {
  record.breakpoints.push_back(now_.parameter * objective_.parameter_unit);
  record.loss.push_back(vertex.objective.constant * model_.loss_unit());
  record.linear.push_back(vertex.linear * model_.loss_unit());
  record.penalty.push_back(vertex.objective.slope * objective_.slope_unit);
  record.intercept.push_back(vertex.intercept);
  record.df.push_back(vertex.df);
  if (!held_out_weights.empty())
    held_out_loss.push_back(vertex.held_out_loss * model_.response_unit);
  record.extended.push_back(vertex.precision);
  record.log_begin.push_back(now_.open_since);
  record.log_end.push_back(count(record.log_row));
  now_.last_breakpoint = now_.parameter;
  now_.moved = 0;
}

void Recorder::merge_segment(Precision precision) {
  if (record.breakpoints.empty() || has_moved()) return;
  record.breakpoints.back() = now_.parameter * objective_.parameter_unit;
  record.log_end.back() = count(record.log_row);
  record.extended.back() = std::max<std::int8_t>(record.extended.back(), precision);
  now_.last_breakpoint = now_.parameter;
}

bool Recorder::keeps_coefficients() const {
  // A trend's pivots do not keep theta, and its segments are quick to rebuild.
  return !model_.plan.trend && record.change_end.size() == record.breakpoints.size() &&
         count(record.change_column) < kMostStoredChanges;
}

Recorder::Mark Recorder::mark() const {
  Mark mark = now_;
  mark.log_size = count(record.log_row);
  mark.segments = count(record.breakpoints);
  mark.last_log_end = record.log_end.empty() ? 0 : record.log_end.back();
  return mark;
}

void Recorder::return_to(const Mark& mark) {
  now_ = mark;
  resize_all(mark.log_size, record.log_parameter, record.log_row, record.log_status);
  keep_segments(record, mark.segments);
  if (!held_out_weights.empty()) held_out_loss.resize(mark.segments);
  if (mark.segments > 0) {
    record.breakpoints.back() = mark.last_breakpoint * objective_.parameter_unit;
    record.log_end.back() = mark.last_log_end;
  }
}

void keep_segments(PathRecord& record, Index segments) {
  resize_all(segments, record.breakpoints, record.loss, record.linear, record.penalty,
             record.intercept, record.df, record.extended, record.log_begin, record.log_end);
  resize_all(std::min(segments, count(record.change_end)), record.change_end);
  resize_all(record.change_end.empty() ? 0 : record.change_end.back(), record.change_column,
             record.change_value);
}

Offset segment_at(const PathRecord& record, Offset log_size) {
  return std::lower_bound(record.log_end.begin(), record.log_end.end(), log_size) -
         record.log_end.begin();
}

void apply_log(const PathRecord& record, Offset first, Offset last, std::vector<Status>& status) {
  for (Offset at = first; at < last; ++at) {
    status[record.log_row[at]] = static_cast<Status>(record.log_status[at]);
  }
}

std::vector<Status> status_after(const PathRecord& record, Offset log_size) {
  std::vector<Status> status(record.first_status.size());
  std::transform(record.first_status.begin(), record.first_status.end(), status.begin(),
                 [](std::int8_t value) { return static_cast<Status>(value); });
  apply_log(record, 0, log_size, status);
  return status;
}

}  // namespace quantilepath::detail
