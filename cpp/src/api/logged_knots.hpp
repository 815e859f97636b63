// Least-squares paths whose record is a log of statuses, from which coefficients are rebuilt.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "qp/sparse/solver.hpp"

namespace quantilepath::detail {

SparseSquaresSolver sparse_solver_in(Precision precision);

// The path, or nothing if the model has no local face or no precision can follow that.
std::optional<least_squares::Knots> logged_knots(const Model& model,
                                                 const least_squares::Options& options);

// One fit by a local face's shortcut, or nothing if there is none or it fails.
std::optional<Solution> fit_by_jump(const Model& model, double lambda, Monitor& monitor);

// Reports how far these knots have come. Both arguments must outlive it.
Monitor monitor_of(const least_squares::Knots& knots, const Progress& progress);

// Rebuilds and verifies solutions, each in the first precision that can. Throws NumericalFailure.
class KnotReader {
 public:
  explicit KnotReader(const Model& model) : model_(model) {}

  // `coef` is as in LoggedPath::solve.
  Solution solve(const std::vector<std::int8_t>& status, double lambda,
                 const VectorView& coef = {});
  // One reader serves one path. It is quickest if the knots come in their own order.
  Solution at_knot(const least_squares::Knots& knots, std::int64_t knot);

 private:
  const Model& model_;
  std::array<std::unique_ptr<LoggedPath>, kWidest + 1> paths_;
  std::vector<std::int8_t> status_;
  std::int64_t changes_read_ = 0;
};

}  // namespace quantilepath::detail
