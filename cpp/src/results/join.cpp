#include "results/join.hpp"

#include <algorithm>

#include "results/recorder.hpp"

namespace quantilepath::detail {
namespace {

// At a degenerate vertex the two stretches can have different bases. The log goes from one to the
// other in pairs of a leaving and an entering row, as for pivots. The bases on the way may be
// singular, but no segment uses them.
void log_jump(PathRecord& record, const std::vector<std::int8_t>& wanted) {
  const std::vector<Status> status = status_after(record, count(record.log_row));
  const auto log = [&, lambda = record.breakpoints.back()](Index row) {
    record.log_parameter.push_back(lambda);
    record.log_row.push_back(row);
    record.log_status.push_back(wanted[row]);
  };
  Index entering = 0;
  for (Index row = 0; row < count(status); ++row) {
    if (status[row] == wanted[row] || wanted[row] == kBasic) continue;
    log(row);
    if (status[row] != kBasic) continue;
    while (wanted[entering] != kBasic || status[entering] == kBasic) ++entering;
    log(entering++);
  }
}

template <class Values>
void append(Values& values, const Values& more) {
  values.insert(values.end(), more.begin(), more.end());
}

void append_shifted(std::vector<std::int64_t>& places, const std::vector<std::int64_t>& more,
                    Offset shift) {
  for (const std::int64_t place : more) places.push_back(place + shift);
}

}  // namespace

void join(PathRecord& upper, const PathRecord& lower, bool is_same_vertex) {
  log_jump(upper, lower.first_status);
  const Index last = count(upper.breakpoints) - 1;
  const Offset last_begin = upper.log_begin[last];
  const std::int8_t last_precision = upper.extended[last];
  if (is_same_vertex) keep_segments(upper, last);

  // A stretch's first segment lists all of its coefficients, so it needs nothing from those before.
  if (upper.change_end.size() == upper.breakpoints.size() &&
      count(upper.change_column) < kMostStoredChanges) {
    append_shifted(upper.change_end, lower.change_end, count(upper.change_column));
    append(upper.change_column, lower.change_column);
    append(upper.change_value, lower.change_value);
  }
  append(upper.breakpoints, lower.breakpoints);
  append(upper.loss, lower.loss);
  append(upper.linear, lower.linear);
  append(upper.penalty, lower.penalty);
  append(upper.intercept, lower.intercept);
  append(upper.df, lower.df);
  append(upper.extended, lower.extended);
  append_shifted(upper.log_begin, lower.log_begin, count(upper.log_row));
  append_shifted(upper.log_end, lower.log_end, count(upper.log_row));
  append(upper.log_parameter, lower.log_parameter);
  append(upper.log_row, lower.log_row);
  append(upper.log_status, lower.log_status);
  upper.pivots += lower.pivots;
  if (!is_same_vertex) return;
  upper.log_begin[last] = last_begin;
  upper.extended[last] = std::max(upper.extended[last], last_precision);
}

void cut_at_df(PathRecord& record, double max_df) {
  const auto is_above = [max_df](std::int64_t df) { return static_cast<double>(df) > max_df; };
  const auto first = std::find_if(record.df.begin() + 1, record.df.end(), is_above);
  keep_segments(record, static_cast<Index>(first - record.df.begin()));
}

}  // namespace quantilepath::detail
