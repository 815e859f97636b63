#include "least_squares/homotopy.hpp"

#include <algorithm>

#include "least_squares/certificate.hpp"
#include "least_squares/start.hpp"
#include "numeric/trouble.hpp"

namespace quantilepath::detail::standard::squares {

Homotopy::Homotopy(Face& face, const least_squares::Options& options, least_squares::Knots& knots)
    : face_(face),
      model_(face.model),
      options_(options),
      knots_(knots),
      search_(face),
      unit_(lambda_unit(model_)),
      lambda_max_(options.lambda_max / unit_) {
  std::vector<Status> status = face.status;
  std::fill(status.begin() + model_.first_anchor, status.end(), kIdle);
  face.working.mark(status);
  knots.first_status.assign(status.begin() + model_.first_penalty, status.end());
}

void Homotopy::run(Monitor& monitor) {
  try {
    walk(monitor);
    if (knots_.lambdas.empty() || knots_.lambdas.back() > lambda_ * unit_) record_knot();
    check_knot();
  } catch (const Trouble&) {
    discard_unverified();
    throw;
  }
}

void Homotopy::walk(Monitor& monitor) {
  while (true) {
    monitor.tick();
    Event event = search_.next(lambda_, stopping_point());
    Edge edge;
    if (event.status != kBasic) {
      edge = face_.edge(event.row);
      if (!face_.descends(edge, event.status)) {
        face_.is_fresh() ? search_.dismiss(event.row) : face_.refine();
        continue;
      }
    }
    if (event.lambda == kInfinity) throw Trouble("the start of the path could not be confirmed");
    if (event.lambda < lambda_ && !advance(event)) return;
    if (event.row >= 0) {
      pivot(event, edge);
    } else if (stopping_point() >= lambda_) {
      return;
    }
  }
}

double Homotopy::stopping_point() const {
  double stop = options_.lambda_min / unit_;
  if (lambda_ > lambda_max_) stop = lambda_max_;
  if (!knots_.lambdas.empty()) {
    stop = std::max(stop, options_.lambda_min_ratio * knots_.lambdas[0] / unit_);
  }
  if (options_.lambda_per_residual > 0) {
    // The residual's base and slope are orthogonal, so lambda = ratio |r| has a closed form.
    const double ratio = options_.lambda_per_residual * std::sqrt(loss_unit(model_)) / unit_;
    const double base = face_.residual.base.norm();
    const double slope = ratio * face_.residual.slope.norm();
    if (slope >= 1) return lambda_;
    if (base > kSquaresNoise * face_.design.term_size(face_.theta.base)) {
      stop = std::max(stop, ratio * base / std::sqrt(1 - slope * slope));
    }
  }
  return std::min(stop, lambda_);
}

bool Homotopy::advance(Event& event) {
  const Vector& base = face_.theta.base;
  if (lambda_ == kInfinity) {
    constexpr double kFarAbove = 1e6;
    if (!face_.pull.isZero(0)) {
      verify(model_, face_.design, face_.working, face_.status, base,
             kFarAbove * std::max(event.lambda, 1.0));
    }
  } else if (lambda_ <= lambda_max_) {
    const Vector& before = knots_.lambdas.empty() ? knot_ : base_above_;
    const bool bends = largest_magnitude(base - before) > kSquaresTie * largest_magnitude(knot_);
    if (bends) record_knot();
    if (is_check_due_) check_knot();
    if (bends) base_above_ = base;
  }

  const double stop = stopping_point();
  if (event.lambda <= stop) event = {stop};
  const bool is_first = lambda_ == kInfinity;
  const Index df = face_.freedom(is_first ? base : face_.theta.at((lambda_ + event.lambda) / 2));
  if (stop >= lambda_ || (df > options_.max_df && !knots_.lambdas.empty())) return false;
  lambda_ = event.lambda;
  df_above_ = df;
  pivots_here_ = 0;
  evaluate_knot();
  return true;
}

void Homotopy::pivot(const Event& event, const Edge& edge) {
  if (++pivots_here_ > most_pivots(model_)) throw Trouble("the path cycles at a knot");
  event.status == kBasic ? face_.bind(event.row) : face_.release(edge, event.status);
  search_.reconsider();
  log(event.row, event.status);
  log(face_.working.last_anchor(), event.status == kBasic ? kIdle : kBasic);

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
  knots_.log_lambda.push_back(lambda_ * unit_);
  knots_.log_row.push_back(row - model_.first_penalty);
  knots_.log_status.push_back(status);
}

void Homotopy::evaluate_knot() {
  knot_ = face_.theta.at(lambda_);
  knot_loss_ = face_.residual.at(lambda_).squaredNorm() / 2;
  knot_dimension_ = face_.working.dimension();
  if (!face_.working.is_diagonal()) face_.working.settle(knot_, 1);
  flush_to_zero(model_, knot_);
  for (const Index row : face_.tied_rows(knot_)) meet_unit_row(model_, row, 1, knot_);
  knot_penalty_ = penalty();
  knot_df_ = face_.freedom(knot_);
}

void Homotopy::check_knot() {
  verify(model_, face_.design, face_.working, face_.status, knot_, lambda_);
  verified_ = knots_.lambdas.size();
  is_check_due_ = false;
}

// Tied rows count as exact zeros.
double Homotopy::penalty() const {
  const RowSizes sizes(model_, knot_);
  double sum = 0;
  for (const Index row : face_.loose) {
    const double residual = residual_of(model_, row, knot_);
    if (!sizes.is_tied(row, residual)) sum += price(model_, row) * abs(residual);
  }
  return sum * model_.penalty_unit * model_.response_unit;
}

void Homotopy::record_knot() {
  double intercept = 0;
  if (model_.has_intercept) {
    intercept = knot_[model_.columns - 1] * model_.response_unit + model_.response_centre;
    for (const Index column : model_.centred_columns) {
      intercept -= model_.dense.centre[column] * knot_[column] * model_.coefficient_unit(column);
    }
  }
  for (const Index column : nonzero_places(knot_.head(model_.shape.features))) {
    knots_.coef_columns.push_back(column);
    knots_.coef_values.push_back(knot_[column] * model_.coefficient_unit(column));
  }
  knots_.coef_starts.push_back(static_cast<Offset>(knots_.coef_values.size()));
  require(knots_.coef_starts.back() <= least_squares::kMostStoredCoefficients,
          "a least-squares path may store 200 million nonzero coefficients at most; stop it "
          "sooner, with max_df or lambda_min");
  knots_.df.push_back(knot_df_);
  knots_.df_above.push_back(knots_.lambdas.empty() ? knot_df_ : df_above_);
  knots_.lambdas.push_back(lambda_ * unit_);
  knots_.loss.push_back(knot_loss_ * loss_unit(model_));
  knots_.penalty.push_back(knot_penalty_);
  knots_.intercept.push_back(intercept);
}

void Homotopy::discard_unverified() {
  for (auto* values : {&knots_.lambdas, &knots_.loss, &knots_.penalty, &knots_.intercept}) {
    values->resize(verified_);
  }
  knots_.df.resize(verified_);
  knots_.df_above.resize(verified_);
  knots_.coef_starts.resize(verified_ + 1);
  knots_.coef_columns.resize(knots_.coef_starts.back());
  knots_.coef_values.resize(knots_.coef_starts.back());
}

}  // namespace quantilepath::detail::standard::squares
