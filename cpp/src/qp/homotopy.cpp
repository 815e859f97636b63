#include "qp/homotopy.hpp"

#include <algorithm>

#include "base/precision_failure.hpp"
#include "qp/certificate.hpp"
#include "qp/knots.hpp"
#include "qp/start.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

Homotopy::Homotopy(Face& face, SquaresTask& task)
    : face_(face),
      model_(face.model),
      task_(task),
      options_(task.options),
      knots_(task.knots),
      search_(face),
      unit_(squares_lambda_unit(model_)),
      lambda_max_(options_.lambda_max / unit_),
      lambda_(task.verified.lambda) {
  if (lambda_ == kInfinity) {
    const std::vector<Status> first = status();
    knots_.first_status.assign(first.begin() + model_.first_penalty, first.end());
    return;
  }
  base_above_ = face.theta.base;
  df_above_ = task.verified.df_above;
  is_recorded_ = task.verified.is_recorded;
  evaluate_knot();
}

std::vector<Status> Homotopy::status() const {
  std::vector<Status> status = face_.status;
  std::fill(status.begin() + model_.first_artificial, status.end(), kIdle);
  face_.working.mark(status);
  return status;
}

void Homotopy::finish() {
  if (!kIsExtended && lambda_ == 0) search_.confirm_end();
  if (!is_recorded_) record_knot();
  check_knot();
}

bool Homotopy::run(Offset pivots) {
  while (verified_pivots_ < pivots) {
    task_.monitor.tick();
    Event event = search_.next(lambda_, stopping_point());
    Edge edge;
    if (event.status != kBasic) {
      edge = face_.edge(event.row);
      if (!face_.descends(edge, event.status)) {
        face_.is_fresh() ? search_.dismiss(event.row) : face_.refine();
        continue;
      }
    }
    if (event.lambda == kInfinity)
      throw PrecisionFailure(Cause::kUnproved, "the start of the path could not be confirmed");
    if (event.lambda < lambda_) leave_knot(event.lambda);
    const bool goes_on = event.lambda >= lambda_ || advance(event);
    if (!goes_on || (event.row < 0 && stopping_point() >= lambda_)) {
      finish();
      return true;
    }
    if (event.row >= 0) pivot(event, edge);
  }
  return false;
}

Real Homotopy::stopping_point() const {
  double stop = options_.lambda_min / unit_;
  if (lambda_ > lambda_max_) stop = lambda_max_;
  if (!knots_.lambdas.empty()) {
    stop = std::max(stop, options_.lambda_min_ratio * knots_.lambdas[0] / unit_);
  }
  if (options_.lambda_per_residual > 0) {
    // The residual's base and slope are orthogonal, so lambda = ratio |r| has a closed form.
    const double ratio =
        options_.lambda_per_residual * std::sqrt(squares_loss_unit(model_)) / unit_;
    const double base = rounded(face_.residual.base.norm());
    const double slope = ratio * rounded(face_.residual.slope.norm());
    if (slope >= 1) return lambda_;
    if (base > face_.observations.rounding_of_residual(face_.theta.base)) {
      stop = std::max(stop, ratio * base / std::sqrt(1 - slope * slope));
    }
  }
  return smaller(stop, lambda_);
}

// Call this once the pivots at the present lambda are done, and the face is optimal down to `next`.
void Homotopy::leave_knot(Real next) {
  const Vector& base = face_.theta.base;
  if (lambda_ == kInfinity) {
    constexpr double kFarAbove = 1e6;
    if (largest_magnitude(face_.pull) > 0) {
      verify(model_, face_.observations, face_.working, face_.status, base,
             kFarAbove * larger(next, 1));
    }
    return;
  }
  if (lambda_ > lambda_max_) return;
  const bool bends = largest_magnitude(base - (knots_.lambdas.empty() ? knot_ : base_above_)) >
                     at_least_data_rounding(model_, kSquaresTie) * largest_magnitude(knot_);
  if (bends && !is_recorded_) record_knot();
  if (bends) base_above_ = base;
  if (!is_check_due_) return;
  check_knot();
  set_checkpoint(next);
}

bool Homotopy::advance(Event& event) {
  const Vector& base = face_.theta.base;
  const Real stop = stopping_point();
  if (event.lambda <= stop) event = {stop};
  const bool is_first = lambda_ == kInfinity;
  const Index df =
      face_.degrees_of_freedom(is_first ? base : face_.theta.at((lambda_ + event.lambda) / 2));
  if (stop >= lambda_ || (df > options_.max_df && !knots_.lambdas.empty())) return false;
  lambda_ = event.lambda;
  df_above_ = df;
  pivots_here_ = 0;
  is_recorded_ = false;
  evaluate_knot();
  return true;
}

void Homotopy::pivot(const Event& event, const Edge& edge) {
  if (++pivots_here_ > most_pivots(model_))
    throw PrecisionFailure(Cause::kStall, "the path cycles at a knot");
  event.status == kBasic ? face_.bind(event.row) : face_.release(edge, event.status);
  ++pivots_;
  search_.reconsider();
  log(event.row, event.status);
  log(face_.working.last_artificial(), event.status == kBasic ? kIdle : kBasic);

  // Refining and checking cost a few pivots, or many where the columns are screened.
  const Index interval = face_.working.is_diagonal() ? std::min(model_.columns / 32, 48)
                                                     : face_.working.dimension() / 128;
  if (++pivots_since_refinement_ > interval || edge.is_delicate) {
    face_.refine();
    pivots_since_refinement_ = 0;
    is_check_due_ = true;
  }
  is_check_due_ |= !face_.working.is_diagonal();
  // The smallest face through a knot gives its zeros exactly, and is the best conditioned.
  if (face_.working.dimension() < knot_dimension_) evaluate_knot();
}

void Homotopy::log(Index row, Status status) {
  knots_.log_lambda.push_back(rounded(lambda_) * unit_);
  knots_.log_row.push_back(row - model_.first_penalty);
  knots_.log_status.push_back(status);
}

void Homotopy::evaluate_knot() {
  knot_ = face_.theta.at(lambda_);
  knot_loss_ = rounded(face_.residual.at(lambda_).squaredNorm()) / 2;
  knot_dimension_ = face_.working.dimension();
  if (!face_.working.is_diagonal()) face_.working.settle(knot_, 1);
  flush_to_zero(model_, knot_);
  for (const Index row : face_.tied_rows(knot_)) meet_unit_row(model_, row, 1, knot_);
  knot_penalty_ = penalty();
  knot_df_ = face_.degrees_of_freedom(knot_);
}

void Homotopy::check_knot() {
  verify(model_, face_.observations, face_.working, face_.status, knot_, lambda_);
  is_check_due_ = false;
}

void Homotopy::set_checkpoint(Real next) {
  // On a very short segment, a lambda in double precision does not say where the solution is.
  constexpr double kShortestSegment = 1e-6;
  if (lambda_ - next < lambda_ * kShortestSegment) return;
  task_.verified = {rounded(lambda_),      status(),  knots_.lambdas.size(),
                    knots_.log_row.size(), df_above_, is_recorded_};
  verified_pivots_ = pivots_;
}

// Tight rows count as exact zeros.
double Homotopy::penalty() const {
  const RowSizes sizes(model_, knot_);
  double sum = 0;
  for (const Index row : face_.loose) {
    const Real residual = residual_of(model_, row, knot_);
    if (!sizes.looks_tied(row, residual)) sum += price(model_, row) * abs(rounded(residual));
  }
  return sum * squares_penalty_unit(model_);
}

void Homotopy::record_knot() {
  std::vector<double> coef(model_.shape.features);
  for (const Index column : nonzero_places(knot_.head(model_.shape.features))) {
    coef[column] = rounded(knot_[column]) * model_.coefficient_unit(column);
    knots_.coef_columns.push_back(column);
    knots_.coef_values.push_back(coef[column]);
  }
  const double intercept = intercept_of(model_, coef, knot_);
  knots_.coef_starts.push_back(static_cast<Offset>(knots_.coef_values.size()));
  append_knot(knots_, rounded(lambda_) * unit_, knot_df_, df_above_);
  knots_.loss.push_back(returned_loss(model_, coef, intercept, knot_loss_));
  knots_.penalty.push_back(knot_penalty_);
  knots_.intercept.push_back(intercept);
  is_recorded_ = true;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
