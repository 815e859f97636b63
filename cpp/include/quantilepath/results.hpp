#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "quantilepath/plan.hpp"
#include "quantilepath/problem.hpp"

namespace quantilepath {

/// One optimal vertex with its certificate. It does not refer to the data.
struct Solution {
  std::vector<double> coef;
  double intercept = 0;
  double loss = 0;
  double linear = 0;  ///< c . coef. The objective is loss + linear + lambda * penalty.
  double penalty = 0;
  /// |D_k coef| for each row of D, before the coefficients were rounded. Quantile fits only.
  std::vector<double> penalty_by_row;
  std::int64_t df = 0;

  std::vector<std::int64_t> interpolated;          ///< 𝓔: rows of X with weight and no residual.
  std::vector<std::int64_t> zero_penalty_rows;     ///< 𝓐: rows of D that cost nothing.
  std::vector<std::int64_t> binding_inequalities;  ///< 𝓑: rows of C with C_k coef = d_k.
  std::vector<std::int64_t> aliased;               ///< Held at zero: nothing identifies them.

  /// X' observation = c + D' penalty - C' inequality - E' equality.
  std::vector<double> observation_multipliers;
  std::vector<double> penalty_multipliers;
  std::vector<double> inequality_multipliers;
  std::vector<double> equality_multipliers;
  double gap = 0;        ///< Relative duality gap.
  double violation = 0;  ///< Largest relative violation of a constraint or of stationarity.

  std::int64_t pivots = 0;
  Statistics statistics;
};

/// Everything that a path holds besides its problem, as plain arrays that can be stored.
struct PathRecord {
  /// Whether the parameter is tau, at the fixed `lambda`. Otherwise it is lambda.
  bool in_tau = false;
  double lambda = 0;
  std::int64_t pivots = 0;

  // One entry a segment, from the largest parameter down. Within a segment the objective is
  // loss + linear + parameter * penalty. In a path in tau, `penalty` is the sum of the weighted
  // residuals, and `loss` is what remains.
  std::vector<double> breakpoints;  ///< The segment's lower end.
  std::vector<double> loss;
  std::vector<double> linear;
  std::vector<double> penalty;
  std::vector<double> intercept;
  std::vector<std::int64_t> df;
  std::vector<std::int8_t> extended;  ///< Its precision: each number is 2^extended doubles.
  std::vector<std::int64_t> log_begin;
  std::vector<std::int64_t> log_end;

  // Each row's status at the start, and every change since: enough to rebuild any segment.
  // Rows are those of X, D, C, E and -E, then one for each coefficient and the intercept.
  std::vector<std::int8_t> first_status;
  std::vector<double> log_parameter;
  std::vector<std::int32_t> log_row;
  std::vector<std::int8_t> log_status;

  // The coefficients that change in each of the first segments, while they take little room.
  std::vector<std::int64_t> change_end;
  std::vector<std::int32_t> change_column;
  std::vector<double> change_value;
};

namespace detail {
class Model;
}

/// A piecewise constant solution path. It owns a copy of its problem, and is safe to share
/// between threads.
class Path {
 public:
  /// Restores a stored path; `problem` must be the one that `record` came from. A malformed record
  /// throws std::invalid_argument here, and one whose bases are singular or not optimal does so
  /// when they are used. Only a checksum, kept by the caller, can show a changed number.
  Path(const Problem& problem, PathRecord record);
  Path(std::shared_ptr<const detail::Model> model, PathRecord record, Statistics statistics);

  [[nodiscard]] const PathRecord& record() const { return record_; }
  /// A restored path has only the plan that it is rebuilt with, and the number of pivots.
  [[nodiscard]] const Statistics& statistics() const { return statistics_; }
  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] std::int64_t features() const;
  [[nodiscard]] std::vector<std::int64_t> aliased() const;

  /// Writes one row of `features()` coefficients for each of `segments`, which may come in any
  /// order. `poll` is called now and then, and may throw to stop the work.
  void coefficients(const std::vector<std::int64_t>& segments, double* rows,
                    const std::function<void()>& poll = {}) const;

  /// A segment's sets and certificate, at a parameter within it. Costs a few passes over the data.
  [[nodiscard]] Solution solution(std::int64_t segment, double parameter) const;

  /// Shows the problem to `visit`; the views last for that call only.
  void visit_problem(const std::function<void(const Problem&)>& visit) const;

 private:
  std::shared_ptr<const detail::Model> model_;
  PathRecord record_;
  Statistics statistics_;
  bool is_restored_ = false;
};

}  // namespace quantilepath
