#include "api/change_of_variables.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "base/tolerances.hpp"
#include "results/export.hpp"
#include "results/returned.hpp"

namespace quantilepath::detail {
namespace {

// The new variable: the fit at lambda = infinity, which the combination dominates.
struct NewVariable {
  std::vector<double> coef;
  double intercept;
  Index replaced;  // the column in which it is largest
};

bool moves_no_penalty_or_constraint(const Model& model, const std::vector<double>& coef) {
  for (Index row = model.first_penalty; row < model.first_artificial; ++row) {
    double sum = 0;
    double terms = 0;
    for (Offset at = model.begin(row); at < model.end(row); ++at) {
      const Index column = model.design.sparse.indices[at];
      const double term =
          model.design.sparse.values[at] * coef[column] / model.coefficient_unit(column);
      sum += term;
      terms += std::abs(term);
    }
    if (std::abs(sum) > kRoundedEntry * terms) return false;
  }
  return true;
}

std::optional<NewVariable> find_new_variable(const Model& model, const Problem& problem,
                                             const Progress& progress) {
  // Smaller coefficients are no cause of failure. With larger ones, the loss would have to be
  // measured from the rounded coefficients of each segment.
  constexpr double kLeastSize = 1e3;
  constexpr double kLargestSize = 1e8;
  const Solution top = fit(problem, {std::numeric_limits<double>::infinity(), {}, 0, progress});
  const auto size_of = [&](Index column) {
    return std::abs(top.coef[column]) / model.coefficient_unit(column);
  };
  Index largest = 0;
  for (Index column = 1; column < count(top.coef); ++column) {
    if (size_of(column) > size_of(largest)) largest = column;
  }
  if (size_of(largest) < kLeastSize || size_of(largest) > kLargestSize || !top.aliased.empty() ||
      !moves_no_penalty_or_constraint(model, top.coef)) {
    return std::nullopt;
  }
  return NewVariable{top.coef, top.intercept, largest};
}

// A matrix with other entries in one column. Those are zeros if `entries` is empty.
class WithColumn {
 public:
  WithColumn(const MatrixView& matrix, Index replaced, const std::vector<double>& entries = {}) {
    const std::optional<TypedView> dense = dense_view(matrix);
    const auto* sparse = std::get_if<SparseView>(&matrix);
    columns_ = dense ? dense->columns : sparse->columns;
    std::vector<double> values(columns_);
    for (Index row = 0; row < (dense ? dense->rows : sparse->rows); ++row) {
      if (dense) {
        read_entries(select_rows(*dense, row, 1, 1), values.data());
      } else {
        for (Offset at = sparse->row_starts[row]; at < sparse->row_starts[row + 1]; ++at)
          values[sparse->column_indices[at]] = sparse->values[at];
      }
      values[replaced] = entries.empty() ? 0 : entries[row];
      for (Index column = 0; column < columns_; ++column) {
        if (values[column] != 0) rows_.push(column, std::exchange(values[column], 0));
      }
      rows_.end_line();
    }
  }

  [[nodiscard]] SparseView view() const { return view_of(rows_, static_cast<Index>(columns_)); }

 private:
  SparseMatrix rows_;
  Offset columns_;
};

// Every segment keeps its coefficients. One that was rebuilt from its basis would differ along the
// combination by more than its recorded intercept allows.
PathRecord in_old_variables(const Path& path, const NewVariable& variable,
                            const Progress& progress) {
  const Offset features = path.features();
  std::vector<std::int64_t> segments(path.size());
  std::iota(segments.begin(), segments.end(), 0);
  PathRecord record = path.record();
  record.change_value.resize(path.size() * features);
  path.coefficients(segments, record.change_value.data(), [&] {
    if (progress) progress(path.size(), record.breakpoints.back());
  });
  record.change_end.clear();
  record.change_column.clear();
  for (const std::int64_t segment : segments) {
    double* coef = &record.change_value[segment * features];
    const double amount = std::exchange(coef[variable.replaced], 0);
    for (Index column = 0; column < features; ++column) {
      coef[column] += amount * variable.coef[column];
      record.change_column.push_back(column);
    }
    record.change_end.push_back(count(record.change_column));
    record.intercept[segment] += amount * variable.intercept;
    record.extended[segment] = std::max<std::int8_t>(record.extended[segment], kExtended);
  }
  return record;
}

}  // namespace

bool may_change_variables(const Model& model) {
  constexpr Index kFewestRows = 300;
  return model.plan.basis == BasisKind::kDense && model.plan.packs_rows &&
         model.plan.least_precision == kStandard && model.shape.features > 0 &&
         model.first_penalty >= std::max(kFewestRows, model.columns) && model.linear.empty() &&
         model.penalty_center.empty();
}

std::optional<Path> trace_in_new_variables(const std::shared_ptr<const Model>& model,
                                           const std::function<Path(const Problem&)>& trace,
                                           const Progress& progress) {
  std::optional<Path> result;
  const auto change_and_trace = [&](Problem problem) {
    const std::optional<NewVariable> variable = find_new_variable(*model, problem, progress);
    if (!variable) return;
    const WithColumn X(problem.X, variable->replaced,
                       returned_fitted_values(*model, {variable->coef, variable->intercept}));
    const WithColumn D(problem.D, variable->replaced);
    const WithColumn C(problem.C, variable->replaced);
    const WithColumn E(problem.E, variable->replaced);
    problem.X = X.view();
    problem.D = D.view();
    problem.C = C.view();
    problem.E = E.view();
    const Path changed = trace(problem);
    if (!changed.aliased().empty()) return;
    Statistics statistics = changed.statistics();
    statistics.recoveries.emplace_back("change of variables");
    Path path(model, in_old_variables(changed, *variable, progress), std::move(statistics));
    // This throws unless the last basis is optimal for the model too.
    static_cast<void>(path.solution(path.size() - 1, path.record().breakpoints.back()));
    result = std::move(path);
  };
  try {
    visit_problem(*model, change_and_trace);
  } catch (const NumericalFailure&) {
    return std::nullopt;
  }
  return result;
}

}  // namespace quantilepath::detail
