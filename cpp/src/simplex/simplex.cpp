// Setting up a vertex, and recomputing it from the data.
#include "simplex/simplex.hpp"

#include "numeric/row_chunk.hpp"
#include "numeric/rows.hpp"
#include "numeric/trouble.hpp"
#include "simplex/assemble.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

namespace {

bool is_multiple(const Model& model, Index row, double ratio, Index other) {
  const Offset size = model.end(row) - model.begin(row);
  bool is_alike = size == model.end(other) - model.begin(other);
  for (Offset at = model.begin(row), from = model.begin(other); is_alike && at < model.end(row);
       ++at, ++from) {
    is_alike = model.sparse.indices[at] == model.sparse.indices[from] &&
               std::abs(model.sparse.values[at] - ratio * model.sparse.values[from]) < kSameRow;
  }
  return is_alike;
}

// A penalty that repeats a tight constraint, as the lasso does with a sign, is linear where that
// holds. Put on that side and kept out of the basis, it costs no pivot.
void yield_to_constraints(const Model& model, std::vector<Index>& tight,
                          std::vector<Status>& status) {
  const auto yields = [&](Index row) {
    if (model.is_observation(row) || model.is_constraint(row)) return false;
    const Index column = model.sparse.indices[model.begin(row)];
    const SparseMatrix& rows = model.by_column;
    for (Offset at = rows.end(column) - 1; model.is_constraint(rows.indices[at]); --at) {
      const Index other = rows.indices[at];
      const double ratio = rows.values[at] / model.sparse.values[model.begin(row)];
      if (model.target[other] == 0 && is_multiple(model, other, ratio, row)) {
        status[row] = ratio > 0 ? kLower : kUpper;
        return true;
      }
    }
    return false;
  };
  tight.erase(std::remove_if(tight.begin(), tight.end(), yields), tight.end());
}

}  // namespace

Simplex::Simplex(const Model& model, Monitor& monitor)
    : model_(model),
      monitor_(monitor),
      basis_(make_basis(model, monitor)),
      residuals_(make_residuals(model)),
      multipliers_(make_multipliers(model, count(basis_->rows()))),
      direction_(model.columns),
      expansion_(count(basis_->rows())),
      overlap_(model.columns) {
  combination_.reserve(model.columns);
  if (!model.has_fine_scales)
    multipliers_->set_flat_share(std::max(kTolerance.flat_slope, kRoundedData));
}

void Simplex::start_at(Vector theta, const Costs& costs, bool is_warm,
                       const std::vector<Index>& basis) {
  monitor_.look();
  theta_ = std::move(theta);
  if (!basis.empty()) {
    basis_->factorize(basis);
    refine();
  }
  set_tie_tolerance(largest_magnitude(theta_));
  RowStates& states = residuals_->states;
  states.status.assign(model_.rows, kIdle);
  // Tied observations take sides that balance.
  for (RowChunk chunk(model_, 1, theta_); chunk.advance();) {
    Status* status = &states.status[chunk.row(0)];
    for (Index k = 0; k < chunk.size(); ++k) {
      const Real residual = chunk.residuals()[k];
      const bool is_upper =
          abs(residual) > states.tie ? residual > 0 : states.random.uniform() > model_.tau;
      status[k] =
          static_cast<Status>(chunk.weights()[k] > 0 ? 2 * static_cast<int>(is_upper) - 1 : kIdle);
    }
  }

  std::vector<Index> tight;
  const bool seeks_observations =
      is_warm && model_.basis_kind == BasisKind::kSparse && !model_.trend;
  for (Index row = seeks_observations ? 0 : model_.first_penalty; row < model_.first_anchor;
       ++row) {
    const Affine<double> width = costs.of<double>(model_, row).width();
    if (width.constant == 0 && width.slope == 0) continue;
    const Real residual = model_.target[row] - dot(model_, row, theta_);
    const bool is_tight = abs(residual) <= states.tie;
    if (is_tight) tight.push_back(row);
    if (model_.is_constraint(row)) {
      states.status[row] =
          !is_tight && residual > feasibility_tolerance(model_, row, theta_, states) ? kUpper
                                                                                     : kLower;
    } else if (!model_.is_observation(row)) {
      const Status side = residual > 0 ? kUpper : kLower;
      states.status[row] = is_tight ? kResting : side;
    }
  }
  yield_to_constraints(model_, tight, states.status);
  if (basis.empty()) basis_->crash(tight);
  for (const Index row : basis_->rows()) {
    if (row != kVacant) states.status[row] = kBasic;
  }
}

void Simplex::restore(std::vector<Status> status) {
  basis_->restore(status);
  residuals_->states.status = std::move(status);
  theta_.setZero(model_.columns);
}

void Simplex::set_costs(const Costs& costs, Real parameter) {
  costs_ = costs;
  parameter_ = parameter;
}

void Simplex::set_status(Index row, Status status) {
  residuals_->states.status[row] = status;
  if (recorder_ != nullptr) recorder_->log(row, status);
}

void Simplex::set_tie_tolerance(double magnitude) {
  if (!(magnitude <= kTolerance.largest_theta)) throw Trouble("the coefficients are too large");
  theta_magnitude_ = magnitude;
  residuals_->states.tie = tie_tolerance(magnitude);
  residuals_->states.visible_tie = visible_tie(model_, magnitude);
}

bool Simplex::is_due_for_refresh() const {
  constexpr Offset kFewestPivots = 500;
  return has_grown_ || stale_pivots_ > kFewestPivots + model_.first_anchor / 4;
}

void Simplex::refresh() {
  monitor_.look();
  basis_->refine(theta_);
  set_tie_tolerance(largest_magnitude(theta_));
  survey_.run(model_, costs_, *basis_, theta_, *residuals_);
  for (const Index row : survey_.flipped) set_status(row, states().status[row]);
  residuals_->reset();
  monitor_.look();
  if (survey_.is_infeasible) throw LostFeasibility("a constraint is no longer met");
  multipliers_->reset(survey_.constant_scale, survey_.slope_scale);
  solve_multipliers();
  objective_ = survey_.objective;
  stale_pivots_ = 0;
  has_grown_ = false;
}

void Simplex::solve_multipliers() {
  const auto solve = [this](const Vector& gradient, Real Affine<Real>::* part) {
    return basis_->multipliers(gradient,
                               [this, part](Index row) { return nonbasic_multiplier(row).*part; });
  };
  const Vector constant = solve(survey_.gradient_constant, &Affine<Real>::constant);
  const Vector slope = solve(survey_.gradient_slope, &Affine<Real>::slope);
  if (!std::isfinite(rounded(constant.sum() + slope.sum()))) {
    throw Trouble("the multipliers overflow");
  }
  basic_observations_ = 0;
  for (Index position = 0; position < count(constant); ++position) {
    const Index row = basis_->rows()[position];
    multipliers_->set_value(position, {constant[position], slope[position]});
    multipliers_->set_box(position, row == kVacant ? Box<Real>{{-kUnbounded, 0}, {kUnbounded, 0}}
                                                   : costs_.of<Real>(model_, row));
    if (row != kVacant && model_.is_observation(row)) ++basic_observations_;
  }
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
