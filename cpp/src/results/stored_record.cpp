#include "results/stored_record.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

namespace quantilepath::detail {
namespace {

void expect_of_record(bool condition, const char* cause) {
  if (!condition) refuse_record(cause);
}

template <class First, class... Others>
bool have_same_size(const First& first, const Others&... others) {
  return ((first.size() == others.size()) && ...);
}

template <class Values>
bool all_within(const Values& values, Offset least, Offset most) {
  return std::all_of(values.begin(), values.end(),
                     [=](Offset value) { return value >= least && value <= most; });
}

bool all_finite(const std::vector<double>& values) {
  return std::all_of(values.begin(), values.end(),
                     [](double value) { return std::isfinite(value); });
}

// Whether these are rising places in an array of this size.
bool are_ends_in(const std::vector<std::int64_t>& ends, Offset size) {
  return all_within(ends, 0, size) && std::is_sorted(ends.begin(), ends.end());
}

void check_sizes(const Model& model, const PathRecord& record) {
  expect_of_record(!record.breakpoints.empty() &&
                       have_same_size(record.breakpoints, record.loss, record.linear,
                                      record.penalty, record.intercept, record.df, record.extended,
                                      record.log_begin, record.log_end) &&
                       have_same_size(record.log_row, record.log_parameter, record.log_status) &&
                       have_same_size(record.change_column, record.change_value) &&
                       record.change_end.size() <= record.breakpoints.size() &&
                       count(record.first_status) == model.rows,
                   "the sizes of its arrays do not fit each other or its problem");
}

void check_segments(const Model& model, const PathRecord& record) {
  const std::vector<double>& ends = record.breakpoints;
  expect_of_record(all_finite(ends) && all_finite(record.loss) && all_finite(record.linear) &&
                       all_finite(record.penalty) && all_finite(record.intercept) &&
                       all_finite(record.change_value) && std::isfinite(record.lambda),
                   "a number is not finite");
  expect_of_record(std::is_sorted(ends.rbegin(), ends.rend()) && ends.back() >= 0 &&
                       (!record.in_tau || ends.front() <= 1) && record.lambda >= 0,
                   "its parameters are out of order or out of range");
  expect_of_record(all_within(record.df, 0, model.columns) &&
                       all_within(record.extended, kStandard, kWidest) && record.pivots >= 0,
                   "a df, a precision or the number of pivots is out of range");
  expect_of_record(are_ends_in(record.change_end, count(record.change_column)) &&
                       all_within(record.change_column, 0, model.shape.features - 1),
                   "its coefficients are out of place");
}

bool is_legal(const Model& model, const PathRecord& record, Index row, std::int8_t status) {
  if (status < kSuperbasic || status > kIdle) return false;
  if (model.is_artificial(row)) return status == kBasic || status == kIdle;
  if (model.weight[row] == 0) return status == kIdle;
  const bool is_observation = model.is_observation(row);
  // Of the rows with weight, only the penalties of a path in tau can be without cost.
  if (status == kIdle) {
    return !is_observation && !model.is_constraint(row) && record.in_tau && record.lambda == 0;
  }
  // A superbasic observation has a multiplier of its own, which no record holds.
  if (status == kSuperbasic) return !is_observation;
  return status != kBasic || row < model.dense_rows || model.entries(row) > 0;
}

// A pivot logs the row that leaves and then, at the same parameter, the row that enters.
void check_log(const Model& model, const PathRecord& record) {
  std::vector<std::int8_t> status = record.first_status;
  for (Index row = 0; row < model.rows; ++row) {
    expect_of_record(is_legal(model, record, row, status[row]),
                     "a row starts in an illegal status");
  }
  expect_of_record(std::count(status.begin(), status.end(), kBasic) == model.columns,
                   "its first basis has the wrong size");
  expect_of_record(all_within(record.log_row, 0, model.rows - 1), "its log names an unknown row");

  bool has_vacancy = false;
  for (Offset at = 0; at < count(record.log_row); ++at) {
    const Index row = record.log_row[at];
    const bool leaves = status[row] == kBasic;
    status[row] = record.log_status[at];
    const bool enters = status[row] == kBasic;
    expect_of_record(is_legal(model, record, row, status[row]) && record.log_parameter[at] >= 0,
                     "its log holds an illegal status or parameter");
    expect_of_record(enters == has_vacancy && !(enters && leaves) &&
                         (!enters || record.log_parameter[at] == record.log_parameter[at - 1]),
                     "the rows that leave and enter the basis are not in pairs");
    has_vacancy = leaves;
  }
  expect_of_record(!has_vacancy, "its log ends within a pivot");
}

// Given a valid log, the basis is whole wherever the next entry is not that of an entering row.
void check_places_in_log(const PathRecord& record) {
  const Offset size = count(record.log_row);
  expect_of_record(are_ends_in(record.log_begin, size) && are_ends_in(record.log_end, size),
                   "its segments are out of place in the log");
  const auto is_whole = [&](Offset at) { return at == size || record.log_status[at] != kBasic; };
  for (Index segment = 0; segment < count(record.log_end); ++segment) {
    const Offset begin = record.log_begin[segment];
    const Offset end = record.log_end[segment];
    expect_of_record(begin <= end && is_whole(begin) && is_whole(end),
                     "a segment begins or ends within a pivot");
  }
}

}  // namespace

void refuse_record(const char* cause) {
  throw std::invalid_argument(std::string("the stored path is damaged: ") + cause);
}

void check_record(const Model& model, const PathRecord& record) {
  check_sizes(model, record);
  check_segments(model, record);
  check_log(model, record);
  check_places_in_log(record);
}

}  // namespace quantilepath::detail
