// Many fits on one design, each by `fit`.
#include "quantilepath/many.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "api/ridge.hpp"
#include "base/monitor.hpp"
#include "base/types.hpp"
#include "lp/start/projected_start.hpp"
#include "problem/validate.hpp"

namespace quantilepath::detail {
namespace {

// One column of a matrix at a time, with the column that was read before it.
class Columns {
 public:
  explicit Columns(const DenseView& matrix)
      : matrix_(matrix), present_(is_set() ? matrix.rows : 0), previous_(present_) {}

  [[nodiscard]] bool is_set() const { return matrix_.values != nullptr; }
  [[nodiscard]] bool has_shape(Offset rows, Offset columns) const {
    return !is_set() || (matrix_.rows == rows && matrix_.columns == columns);
  }

  // Points `view` to the column, if there is a matrix.
  void read(Offset column, VectorView& view) {
    if (!is_set()) return;
    present_.swap(previous_);
    for (Offset row = 0; row < matrix_.rows; ++row) {
      present_[row] = matrix_.values[row * matrix_.row_stride + column * matrix_.column_stride];
    }
    view = {present_.data(), matrix_.rows};
  }

  [[nodiscard]] bool is_unchanged() const { return present_ == previous_; }

  // For weights: whether the two columns have at least 3/4 of their sum in common.
  [[nodiscard]] bool mostly_overlaps() const {
    double common = 0;
    double total = 0;
    for (Index row = 0; row < count(present_); ++row) {
      common += std::min(present_[row], previous_[row]);
      total += std::max(present_[row], previous_[row]);
    }
    return common >= 0.75 * total;
  }

 private:
  DenseView matrix_;
  std::vector<double> present_, previous_;
};

// The problem without the rows of zero weight at either end, so that a short window of a long
// series costs only its own rows. That gives up the shared design, so a few such rows are left.
Problem within_window(Problem problem) {
  constexpr double kLongestWindow = 0.8;
  const double* weights = problem.sample_weight.values;
  Offset first = 0;
  Offset last = problem.sample_weight.size;
  while (first < last && weights[first] == 0) ++first;
  while (first < last && weights[last - 1] == 0) --last;
  const Offset rows = last - first;
  if (rows == 0 || std::holds_alternative<std::monostate>(problem.X) ||
      static_cast<double>(rows) > kLongestWindow * static_cast<double>(problem.y.size)) {
    return problem;
  }
  // Errors must count rows as the caller does.
  require_finite(problem.y, "y");
  require_weights(problem.sample_weight, problem.y.size);
  if (const auto dense = dense_view(problem.X)) {
    problem.X = select_rows(*dense, first, 1, rows);
  } else {
    auto& sparse = std::get<SparseView>(problem.X);
    sparse.row_starts += first;
    sparse.rows = rows;
  }
  for (VectorView* by_row : {&problem.y, &problem.sample_weight, &problem.row_tau}) {
    if (by_row->size > 0) *by_row = {by_row->values + first, rows};
  }
  problem.design = nullptr;
  return problem;
}

// Carries what the caller's `progress` threw past the handlers for failed fits.
struct Interruption : std::exception, std::nested_exception {};

class ManyFitter {
 public:
  ManyFitter(Problem problem, const ManyOptions& options)
      : problem_(std::move(problem)),
        options_(options),
        responses_(options.responses),
        weights_(options.weights),
        monitor_([this] { report(); }) {
    // The parts that all fits have in common are checked once, with stand-ins for the others.
    const std::vector<double> zeros(responses_.is_set() ? options.responses.rows : 0);
    Problem common = problem_;
    if (responses_.is_set()) common.y = {zeros.data(), count(zeros)};
    if (weights_.is_set()) common.sample_weight = {};
    const Shape shape = validate(common);
    const Offset fits = options.lambdas.size;
    require(responses_.has_shape(shape.observations, fits) &&
                weights_.has_shape(shape.observations, fits),
            "responses and weights need a row for each row of X, and a column for each lambda");
    if (!problem_.design) problem_.design = share_design(common);
    if (responses_.is_set() && !weights_.is_set() && options.start.values == nullptr &&
        !has_ridge(problem_)) {
      common.design = problem_.design;
      common_model_.emplace(common, Purpose::kFit, monitor_, 0.0);
      if (ProjectedStart::pays(*common_model_)) projected_.emplace(*common_model_);
    }

    constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
    fits_.coef.assign(fits * shape.features, kMissing);
    for (auto* values : {&fits_.intercept, &fits_.loss, &fits_.linear, &fits_.penalty}) {
      values->assign(fits, kMissing);
    }
    fits_.df.assign(fits, -1);
    fits_.aliased_count.assign(fits, 0);
  }

  ManyFits run() {
    for (; position_ < options_.lambdas.size; ++position_) {
      monitor_.look();
      try {
        latest_ = fit_next();
        store(*latest_);
      } catch (const Infeasible&) {
        throw;
      } catch (const std::invalid_argument&) {
        note_failure();
      } catch (const NumericalFailure&) {
        note_failure();
      }
    }
    return std::move(fits_);
  }

 private:
  Solution fit_next() {
    responses_.read(position_, problem_.y);
    weights_.read(position_, problem_.sample_weight);
    FitOptions options{options_.lambdas.values[position_], options_.start, options_.start_intercept,
                       [this](std::int64_t, double) { report(); }};
    if (options.start.values == nullptr) choose_start(options);
    return weights_.is_set() ? fit(within_window(problem_), options) : fit(problem_, options);
  }

  void choose_start(FitOptions& options) {
    // A fit that is far along the path from this one would be a worse start than none.
    const double before = options_.lambdas.values[std::max<Offset>(position_ - 1, 0)];
    const bool is_near = std::max(before, options.lambda) <= 2 * std::min(before, options.lambda);
    if (latest_ && is_near && responses_.is_unchanged() && weights_.mostly_overlaps()) {
      options.start = {latest_->coef.data(), count(latest_->coef)};
      options.start_intercept = latest_->intercept;
    } else if (projected_ && projected_->guess(problem_.y, options.lambda)) {
      options.start = {projected_->coef.data(), count(projected_->coef)};
      options.start_intercept = projected_->intercept;
    }
  }

  void store(const Solution& solution) {
    std::copy(solution.coef.begin(), solution.coef.end(),
              fits_.coef.begin() + position_ * count(solution.coef));
    fits_.intercept[position_] = solution.intercept;
    fits_.loss[position_] = solution.loss;
    fits_.linear[position_] = solution.linear;
    fits_.penalty[position_] = solution.penalty;
    fits_.df[position_] = solution.df;
    fits_.aliased_count[position_] = count(solution.aliased);
  }

  void note_failure() {
    fits_.failures.push_back({position_, std::current_exception()});
    latest_.reset();
  }

  void report() const {
    try {
      if (options_.progress) options_.progress(position_, options_.lambdas.values[position_]);
    } catch (...) {
      throw Interruption();
    }
  }

  Problem problem_;
  const ManyOptions& options_;
  Columns responses_, weights_;
  Monitor monitor_;
  std::optional<Model> common_model_;  // has zeros for y
  std::optional<ProjectedStart> projected_;
  Offset position_ = 0;
  std::optional<Solution> latest_;  // that of the position before, unless it failed
  ManyFits fits_;
};

}  // namespace
}  // namespace quantilepath::detail

namespace quantilepath {

ManyFits fit_many(const Problem& problem, const ManyOptions& options) {
  try {
    return detail::ManyFitter(problem, options).run();
  } catch (const detail::Interruption& interruption) {
    interruption.rethrow_nested();
  }
}

}  // namespace quantilepath
