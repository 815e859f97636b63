#include "results/knot_recorder.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/tolerances.hpp"

namespace quantilepath::detail {
namespace {

// Calls visit(column, a's value, b's value) for each column in which either has an entry, for as
// long as that returns true.
template <class Visit>
bool all_pairs(const Knot& a, const Knot& b, Visit visit) {
  constexpr Index kPast = std::numeric_limits<Index>::max();
  for (Index i = 0, j = 0; i < count(a.columns) || j < count(b.columns);) {
    const Index in_a = i < count(a.columns) ? a.columns[i] : kPast;
    const Index in_b = j < count(b.columns) ? b.columns[j] : kPast;
    const Index column = std::min(in_a, in_b);
    const double first = in_a == column ? a.values[i++] : 0;
    if (!visit(column, first, in_b == column ? b.values[j++] : 0)) return false;
  }
  return true;
}

// How far a lambda lies from `upper` towards `lower`, in 1 / lambda.
double share_at(const Knot& upper, const Knot& lower, double lambda) {
  if (lower.lambda == 0) return 0;
  return (1 / lambda - 1 / upper.lambda) / (1 / lower.lambda - 1 / upper.lambda);
}

Knot knot_between(const Knot& upper, const Knot& lower, double lambda) {
  const double share = share_at(upper, lower, lambda);
  const auto mix = [&](auto field) { return upper.*field + share * (lower.*field - upper.*field); };
  Knot knot{
      lambda,  mix(&Knot::loss), mix(&Knot::linear), mix(&Knot::l1_penalty), mix(&Knot::intercept),
      lower.df};
  all_pairs(upper, lower, [&](Index column, double above, double below) {
    if (const double value = above + share * (below - above); value != 0) {
      knot.columns.push_back(column);
      knot.values.push_back(value);
    }
    return true;
  });
  return knot;
}

bool is_near(double a, double b) {
  return std::abs(a - b) <= kSameVertex * (std::abs(a) + std::abs(b));
}

// Under heavy rows the penalty can tell points apart whose coefficients are the same.
bool is_same_point(const Knot& a, const Knot& b) {
  return std::abs(a.l1_penalty - b.l1_penalty) * a.lambda <=
             kSameVertex * (a.loss + a.lambda * a.l1_penalty) &&
         is_near(a.intercept, b.intercept) &&
         all_pairs(a, b, [](Index, double first, double second) { return is_near(first, second); });
}

bool is_on_line(const Knot& upper, const Knot& middle, const Knot& lower) {
  if (upper.lambda == middle.lambda || middle.df != lower.df) return false;
  // The loss tells most bends at once.
  const double share = share_at(upper, lower, middle.lambda);
  return is_near(middle.loss, upper.loss + share * (lower.loss - upper.loss)) &&
         is_same_point(middle, knot_between(upper, lower, middle.lambda));
}

}  // namespace

void Knot::set_coefficients(const std::vector<double>& coef, const std::vector<Index>& support) {
  columns.resize(support.size());
  values.resize(support.size());
  std::size_t size = 0;
  for (const Index column : support) {
    columns[size] = column;
    values[size] = coef[column];
    size += coef[column] != 0 ? 1 : 0;
  }
  columns.resize(size);
  values.resize(size);
}

void KnotRecorder::add(Knot knot) {
  if (is_complete_) return;
  if (held_.empty()) {
    is_complete_ = knot.lambda <= options_.lambda_min;
    return held_.push_back(std::move(knot));
  }
  if (knot.lambda >= held_.back().lambda * (1 - kSameParameter)) return add_jump(std::move(knot));

  const bool goes_straight = count(held_) == 2 && is_on_line(held_[0], held_[1], knot);
  if (!goes_straight && first_knot_ == 0 && held_.back().lambda < options_.lambda_max) {
    first_knot_ = held_.back().lambda;
  }
  const double stop = std::max(options_.lambda_min, options_.lambda_min_ratio * first_knot_);
  if (!goes_straight && first_knot_ > 0 &&
      (knot.df > options_.max_df || stop >= held_.back().lambda)) {
    is_complete_ = true;
    return;
  }
  is_complete_ = knot.lambda <= stop * (1 + kSameVertex);
  if (knot.lambda < stop * (1 - kSameVertex)) knot = knot_between(held_.back(), knot, stop);
  if (is_complete_) knot.lambda = stop;
  if (goes_straight) held_.pop_back();
  if (count(held_) == 2) {
    store(held_[0]);
    held_.erase(held_.begin());
  }
  held_.push_back(std::move(knot));
}

// Of several points at one lambda, only the first and the last are kept.
void KnotRecorder::add_jump(Knot knot) {
  knot.lambda = held_.back().lambda;
  if (is_same_point(held_.back(), knot)) return;
  if (count(held_) == 2) {
    if (held_[0].lambda > knot.lambda) {
      store(held_[0]);
      held_[0] = std::move(held_[1]);
    }
    held_.pop_back();
  }
  held_.push_back(std::move(knot));
}

void KnotRecorder::store(const Knot& knot) {
  knots_.lambdas.push_back(knot.lambda);
  knots_.loss.push_back(knot.loss);
  knots_.linear.push_back(knot.linear);
  knots_.l1_penalty.push_back(knot.l1_penalty);
  knots_.intercept.push_back(knot.intercept);
  knots_.df.push_back(knot.df);
  knots_.coef_columns.insert(knots_.coef_columns.end(), knot.columns.begin(), knot.columns.end());
  knots_.coef_values.insert(knots_.coef_values.end(), knot.values.begin(), knot.values.end());
  knots_.coef_starts.push_back(static_cast<Offset>(knots_.coef_values.size()));
}

void KnotRecorder::clear() {
  Statistics statistics = std::move(knots_.statistics);
  knots_ = {};
  knots_.statistics = std::move(statistics);
  held_.clear();
  first_knot_ = 0;
  is_complete_ = false;
}

ridge::Knots KnotRecorder::finish() {
  if (count(held_) == 2 && held_[0].lambda == held_[1].lambda) held_.pop_back();
  for (const Knot& knot : held_) store(knot);
  return std::move(knots_);
}

}  // namespace quantilepath::detail
