#include "qp/ridge/iterate.hpp"

#include <limits>
#include <utility>

#include "base/precision_failure.hpp"
#include "linalg/echelon.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {
namespace {

// A guess at a multiplier that is in its box, or nearly so, is kept. Any other starts from inside
// the box, so that the rows leave one by one, the worst first.
Real starting_multiplier(Real guess, Real lower, Real upper, bool is_guess) {
  constexpr double kNearlyInside = 1e-6;
  const bool is_constraint = upper >= kUnbounded;
  const Real inside = smaller(larger(guess, lower), upper);
  if (is_constraint) return is_guess ? inside : lower;
  return is_guess && abs(inside - guess) <= kNearlyInside * (upper - lower) ? inside
                                                                            : (lower + upper) / 2;
}

// The pivots pass over rates that are only the rounding of the data. No precision is left to follow
// those, so the last one allows this many times the usual error in the fitted values.
double leeway(const Data& data) {
  return kPrecision == kWidest ? std::max(1.0, data.fitted_rounding / data.largest_error) : 1;
}

}  // namespace

Iterate::Iterate(const Data& problem, Vector point, Real parameter)
    : data(&problem),
      t(parameter),
      excess(Vector::Zero(point.size())),
      theta(std::move(point)),
      status(model().first_artificial, kIdle),
      perturbation(model().first_artificial),
      holder(model().columns, -1),
      face(problem, {}),
      loss_pull(excess),
      penalty_pull(excess),
      cancelling_force(excess) {
  measure_theta();
  measure_residuals();
  for (Index row = 0; row < model().first_artificial; ++row) {
    if (data->is_idle(row)) continue;
    const bool is_tight = abs(residual[row]) <= kTolerance.squares_tie * size_of(row);
    const bool is_above = is_tight ? random_.uniform() < 0.5 : residual[row] > 0;
    const Index column = model().unit_column(row);
    if (is_tight && column >= 0 && holder[column] < 0) {
      status[row] = kBasic;
      holder[column] = row;
      theta[column] = pinned_value(model(), row);
    } else {
      set_status(row, is_above && !model().is_constraint(row) ? kUpper : kLower);
    }
  }
  find_ties();
  std::vector<Index> free_columns;
  for (Index column = 0; column < model().columns; ++column) {
    if (holder[column] >= 0) continue;
    if (data->curvature[column] > 0) {
      free_columns.push_back(column);
    } else {
      holder[column] = model().first_artificial + column;
    }
  }
  face = Projector(problem, free_columns);
}

void Iterate::set_status(Index row, Status side) {
  const auto bound = [&](Status end) { return is_nonbasic(end) ? data->bound(row, end) : 0; };
  const Real change = bound(side) - bound(std::exchange(status[row], side));
  if (change != 0)
    add_row(model(), row, change, model().is_observation(row) ? loss_pull : penalty_pull);
}

void Iterate::measure_residuals() {
  residual = -data->products(theta);
  for (Index row = 0; row < count(residual); ++row) residual[row] += model().target[row];
}

// Putting a point exactly on its face can move it past some loose rows.
void Iterate::take_sides() {
  measure_residuals();
  for (Index row = 0; row < model().first_constraint; ++row) {
    if (sign_of(status[row]) * residual[row] < -kTolerance.squares_tie * size_of(row)) {
      set_status(row, opposite(status[row]));
    }
  }
}

// If all coefficients are rounding error, no tolerance can be relative to them, so they become
// zero.
void Iterate::flush_theta() {
  const double rounding = kUnseen * excursion_;
  const Index features = model().shape.features;
  if (largest_magnitude(theta.head(features)) > rounding || model().least_bound <= rounding) return;
  theta.head(features).setZero();
  if (largest_magnitude(theta) <= rounding) theta.setZero();
}

void Iterate::measure_theta() {
  theta_size_ = rounded(theta.cwiseAbs().sum());
  excursion_ = std::max(excursion_, largest_magnitude(theta));
  coefficient_size_ = largest_magnitude(theta.head(model().shape.features));
}

// Under a heavy ridge the coefficients are far smaller than the intercept, and one may be far
// smaller than another. So a unit row is tight only if its own terms cancel.
double Iterate::size_of(Index row) const {
  const double target = std::abs(model().target[row]);
  if (model().is_observation(row)) return target + std::min(theta_size_, kLargestFit);
  return model().unit_column(row) >= 0 ? target : target + data->row_norms[row] * coefficient_size_;
}

double Iterate::scale_of(Index row) const {
  const double size = std::max(theta_size_, excursion_);
  return std::abs(model().target[row]) +
         (model().is_observation(row) ? leeway(*data) * std::min(size, kLargestFit) : size);
}

Real Iterate::unit_multiplier(Index column) const {
  return -balance[column] / model().design.sparse.values[model().begin(holder[column])];
}

Margin Iterate::margin(Index row, Status side, Real multiplier) const {
  if (status[row] != kBasic)
    return {row, status[row], sign_of(status[row]) * residual[row], scale_of(row)};
  const Index column = model().unit_column(row);
  const double size = common_balance_size_ + (column < 0 ? 0 : balance_sizes[column]);
  return {row, side, sign_of(side) * (data->bound(row, side, t) - multiplier), size};
}

Values Iterate::values() const {
  Real loss = 0;
  Real penalty = 0;
  for (Index row = 0; row < model().first_constraint; ++row) {
    if (status[row] == kBasic || is_tied(row)) continue;
    (model().is_observation(row) ? loss : penalty) += data->cost(row, residual[row]);
  }
  return {rounded(loss), rounded(data->linear.dot(theta)), rounded(penalty)};
}

Vector Iterate::force_rate() const { return pace * (loss_pull - data->linear) + excess; }

Vector Iterate::force_rate_noise() const {
  return (pace * data->loss_noise) * (data->loss_sizes.cast<Real>() + loss_pull.cwiseAbs()) +
         Real{data->noise} * excess.cwiseAbs();
}

// The motion minimises rates' Q rates / 2 - rates . force, so both products below are equal but for
// the rounding of the force.
bool Iterate::is_still(const Vector& rates, const Vector& noise) const {
  return face.dimension() == 0 ||
         face.curvature().dot(rates.cwiseAbs2()) <= noise.dot(rates.cwiseAbs());
}

Motion Iterate::motion(const Vector& force, const Vector& noise) const {
  Response response = face.respond(force, true);
  if (is_still(response.direction, noise)) response.direction.setZero();
  return {std::move(response.direction), -response.weights, -response.rest};
}

Vector Iterate::loose_force() const {
  return penalty_pull + t * (loss_pull - data->linear) + cancelling_force - left * excess -
         data->curvature.cwiseProduct(theta);
}

bool Iterate::aim_at(Real parameter, bool is_guess) {
  t = parameter;
  follow_path();
  multipliers = Vector::Zero(count(face.rows()));
  refine_theta();
  take_sides();
  measure_balance();
  refine_multipliers();
  refine_multipliers();
  const auto start = [&](Index row, Real guess) {
    return starting_multiplier(guess, data->bound(row, kLower, t), data->bound(row, kUpper, t),
                               is_guess);
  };
  for (Index at = 0; at < count(multipliers); ++at) {
    multipliers[at] = start(face.rows()[at], multipliers[at]);
  }
  measure_balance();
  bool is_optimal = true;
  for (Index column = 0; column < model().columns; ++column) {
    const Index row = holder[column];
    if (row >= 0 && is_aliased(column)) continue;
    excess[column] = balance[column];
    if (row >= 0) {
      const Real guess = unit_multiplier(column);
      excess[column] =
          (start(row, guess) - guess) * model().design.sparse.values[model().begin(row)];
    }
    is_optimal &=
        abs(excess[column]) <= data->largest_error / kTiedMultipliers * balance_sizes[column];
  }
  if (is_optimal) {
    excess.setZero();
  } else {
    pace = 0;
    left = 1;
  }
  recompute();
  find_ties();
  return !is_optimal;
}

void Iterate::follow_path() {
  pace = 1;
  left = 0;
  excess.setZero();
}

double Iterate::recompute() {
  const double error = refine_theta();
  measure_residuals();
  const double dual_error = refine_multipliers();
  measure_balance();
  return std::isnan(error + dual_error) ? kUnbounded : std::max(error, dual_error);
}

// Theta does not move within the face. Under a light ridge, the rounding of the gradient would move
// it far along the face, and past other rows.
double Iterate::refine_theta() {
  flush_theta();
  measure_theta();
  Vector misses = data->products(face.rows(), theta);
  double error = 0;
  for (Index at = 0; at < count(misses); ++at) {
    const Index row = face.rows()[at];
    misses[at] = model().target[row] - misses[at];
    if (misses[at] != 0) error = std::max(error, rounded(abs(misses[at])) / scale_of(row));
  }
  if (error <= kUnseen) return error;
  const Vector step = face.extend(misses);
  if (excursion_ > 0)
    error = std::max(error, largest_magnitude(step) / (leeway(*data) * kWrongTies * excursion_));
  theta += face.scatter(step);
  flush_theta();
  for (Index row = model().first_penalty; row < model().first_artificial; ++row) {
    if (const Index column = model().unit_column(row); column >= 0 && is_tied(row)) {
      theta[column] = pinned_value(model(), row);
    }
  }
  return error;
}

double Iterate::refine_multipliers() {
  const Vector errors = face.gather(loose_force()) + face.combine(multipliers);
  double error = 0;
  for (Index at = 0; at < face.free(); ++at) {
    const Index column = face.columns()[at];
    const double size =
        balance_sizes[column] + common_balance_size_ +
        rounded(t * data->loss_sizes[column] + data->heavy_share * abs(penalty_pull[column]));
    if (errors[at] != 0) error = std::max(error, rounded(abs(errors[at])) / size);
  }
  multipliers -= face.expand(errors);
  return error;
}

void Iterate::measure_balance() {
  // The inverse spreads the rounding of one column's balance over all the multipliers.
  constexpr double kSpread = 0.1;
  balance = loose_force();
  balance_sizes = (t * (data->loss_sizes.cast<Real>() + loss_pull.cwiseAbs()) + excess.cwiseAbs() +
                   Real{data->heavy_share} * penalty_pull.cwiseAbs() +
                   data->curvature.cwiseProduct(theta).cwiseAbs())
                      .cast<double>();
  for (Index at = 0; at < count(multipliers); ++at) {
    const Index row = face.rows()[at];
    add_row(model(), row, multipliers[at], balance);
    if (model().is_observation(row)) continue;
    for_each_entry(model(), row, [&](Index column, double value) {
      balance_sizes[column] += data->heavy_share * std::abs(value * rounded(multipliers[at]));
    });
  }
  common_balance_size_ = 0;
  for (Index at = 0; at < face.free(); ++at) {
    common_balance_size_ =
        std::max(common_balance_size_, kSpread * balance_sizes[face.columns()[at]]);
  }
}

void Iterate::find_ties() {
  for (Index row = 0; row < model().first_artificial; ++row) {
    const bool is_tight = is_nonbasic(status[row]) && sign_of(status[row]) * residual[row] <=
                                                          kTolerance.squares_tie * size_of(row);
    if (!is_tight) perturbation[row] = 0;
    if (is_tight && !is_tied(row)) perturbation[row] = rounded(fresh_perturbation());
  }
}

// On nearly equal points, a residual far below the tolerances can be a real bend of the trend.
void Iterate::require_no_hidden_penalty() const {
  if (kPrecision == kWidest || !model().plan.has_fine_scales) return;
  Real hidden = 0;
  for (Index row = model().first_penalty; row < model().first_constraint; ++row) {
    if (is_tied(row)) hidden += data->cost(row, residual[row]);
  }
  const Values reported = values();
  const double floor = kGapFloor * model().mean_weight * model().first_penalty;
  if (hidden > kReturnedLoss * (t * (reported.loss + floor) + reported.l1_penalty))
    throw PrecisionFailure(Cause::kMissedDescent, "a penalty that matters was taken for zero");
}

Index degrees_of_freedom(const Model& model, const Projector& face,
                         const std::vector<Index>& tied_rows) {
  constexpr double kDependent = 1e-9;
  const std::vector<Index>& rows = face.rows();
  const auto is_observation = [&model](Index row) { return model.is_observation(row); };
  const auto observations =
      static_cast<Index>(std::count_if(rows.begin(), rows.end(), is_observation));
  if (tied_rows.empty() || observations == 0) return observations;

  // A tied row counts only if it moves when the observations do, which a random change reveals.
  Random random;
  Vector changes(count(rows));
  for (Index at = 0; at < count(rows); ++at)
    changes[at] = is_observation(rows[at]) ? 1 + random.uniform() : 0;
  const Vector probe = face.scatter(face.extend(changes));
  const double probe_size = largest_magnitude(probe);
  Echelon echelon;
  RowReader reader(model);
  for (const Index row : tied_rows) {
    if (abs(dot(model, row, probe)) <= kDependent * probe_size) continue;
    Vector weights = face.expand(face.read(row, reader));
    for (Index at = 0; at < count(rows); ++at)
      weights[at] = is_observation(rows[at]) ? weights[at] : 0;
    echelon.add(weights / Real{largest_magnitude(weights)}, kDependent);
  }
  return observations - echelon.rank();
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
