#include "qp/newton.hpp"

#include <algorithm>
#include <utility>

#include "base/precision_failure.hpp"
#include "qp/active_set.hpp"
#include "qp/certificate.hpp"
#include "qp/solver.hpp"
#include "qp/start.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {
namespace {

// The loss that the user's numbers give.
double loss_of(const ActiveSet& state, const Returned& returned) {
  constexpr double kHarmlessRounding = 1e-11;
  if (rounding_of_fit(state.model, returned) <= kHarmlessRounding) return state.point.loss.value();
  const Vector residuals = to_reals(returned_residuals(state.model, returned));
  SmoothLoss loss = state.point.loss;
  loss.evaluate(state.observations.response -
                state.observations.root_weight.cwiseProduct(residuals));
  return loss.value();
}

// Over nearly tied points, a divided difference that double precision takes for a combination of
// the others may move after all, at a great cost that no multiplier accounts for.
void check_idle_differences(const ActiveSet& state) {
  const Model& model = state.model;
  if (kIsExtended || model.plan.tails.empty()) return;
  double cost = 0;
  for (const Index row : state.face->loose) {
    if (state.face->status[row] != kIdle) continue;
    const double unseen = kRoundedEntry * term_size(model, row, state.point.theta);
    cost += price(model, row) * (abs(rounded(residual_of(model, row, state.point.theta))) + unseen);
  }
  if (state.lambda * cost > kCertified * state.root_objective * state.root_objective) {
    throw PrecisionFailure(Cause::kUnproved, "a tight difference may not be zero");
  }
}

smooth::Fit certified_fit(ActiveSet& state) {
  const Model& model = state.model;
  SmoothPoint& point = state.point;
  CurvedFace& face = *state.face;
  const double lambda = state.lambda;
  check_idle_differences(state);
  Vector theta = point.theta;
  if (!state.has_ridge()) flush_to_zero(model, theta);
  if (!state.has_ridge() || !face.working.is_diagonal()) {
    for (const Index row : face.tied_rows(theta)) meet_unit_row(model, row, 1, theta);
  }
  // The proof must be of the very numbers that are returned.
  if (theta != point.theta) {
    point.theta = theta;
    point.recompute();
    point.correlate();
  }
  const SmoothPart part{point.loss.residual, point.descent(lambda),
                        point.loss.value() + lambda * point.half_ridge()};
  const Certificate proof =
      verify(model, state.observations, face.working, face.status, theta, lambda, part);
  smooth::Fit fit{solution_of(model, state.observations, theta, proof)};
  Solution& solution = fit.solution;
  for (Index column = 0; column < model.shape.features; ++column) {
    solution.coef.push_back(rounded(theta[column]) * model.coefficient_unit(column));
  }
  if (model.has_intercept) {
    const Real centred = theta[model.columns - 1];
    solution.intercept =
        user_intercept(model, solution.coef, rounded(centred), rounded(centred - rounded(centred)));
  }
  constexpr double kConstraintsMet = 1e-9;
  if (returned_violation(model, solution.coef, kRoundedData * largest_magnitude(theta)) >
      kConstraintsMet) {
    throw PrecisionFailure(Cause::kLostFeasibility, "the coefficients miss a constraint");
  }
  if (point.loss.is_logistic()) solution.interpolated.clear();
  solution.loss = loss_of(state, {solution.coef, solution.intercept}) * squares_loss_unit(model);
  solution.penalty = state.penalty() * model.design.penalty_unit * model.response_unit;
  solution.aliased = state.aliased;
  solution.pivots = solution.statistics.pivots = state.pivots;
  solution.df = face.degrees_of_freedom(theta);
  fit.df = static_cast<double>(solution.df);
  if (state.has_ridge() && lambda > 0) {
    state.renew_hessian();
    fit.df = std::max(fit.df - face.trace_of_diagonal_term(), 0.0);
  }
  return fit;
}

// A lambda so small that it only chooses among the optima of the loss.
double tie_breaking_lambda(const Model& model, const WeightedColumns& observations) {
  constexpr double kShareOfGradient = 1e-7;
  constexpr double kShareOfCurvature = 1e-8;
  const double norm = observations.norms.mean();
  double lambda = kShareOfGradient * observations.response_norm * norm;
  for (Index column = 0; column < count(model.ridge); ++column) {
    const double curvature = std::pow(std::max(observations.norms[column], norm), 2);
    lambda = std::min(lambda, kShareOfCurvature * curvature / model.ridge[column]);
  }
  return lambda > 0 ? lambda : kShareOfCurvature;
}

// On each face this takes Newton steps with the Hessian of some earlier point, and makes successive
// steps conjugate to make up for its age. The Hessian is renewed once the steps that its age has
// wasted have cost as much as a new one.
class Newton final : public smooth::Solver {
 public:
  Newton(const Model& model, smooth::Loss loss, const Returned& start)
      : model_(model), state_(model, loss, start) {}

  smooth::Fit solve(const smooth::Options& options) override {
    state_.monitor = Monitor([this, progress = options.progress, lambda = options.lambda] {
      if (progress) progress(state_.pivots, lambda);
    });
    is_minimum_in_doubt_ = state_.point.loss.is_logistic();
    try {
      if (options.lambda == 0 && (model_.shape.penalties > 0 || state_.has_ridge())) {
        minimise(tie_breaking_lambda(model_, state_.observations), options);
      }
      minimise(options.lambda / squares_lambda_unit(model_), options);
    } catch (const PrecisionFailure&) {
      rule_out_separation(options);
      throw;
    }
    return certified_fit(state_);
  }

 private:
  // What is known of the steps on one face, at one lambda.
  struct History {
    Offset pivots = -1;            // they identify the face
    Vector gradient{}, amounts{};  // of the last step, along the directions of J; empty before it
    double least_decrement = kInfinity;
    Index steps = 0;
    Index recomputations = 0;
    Index idle_steps = 0;  // since the decrement last halved, if rounding may be the cause
  };

  void minimise(double lambda, const smooth::Options& options) {
    // Violated rows are sought before the face is solved, once the decrement has fallen so far.
    constexpr double kFirstFall = 0.5;
    constexpr double kFallAfterRelease = 0.01;
    state_.set_lambda(lambda);
    history_ = {};
    double search_below = kFirstFall * find_decrement();
    for (Offset round = 0; round < most_pivots(model_); ++round) {
      state_.monitor.tick();
      if (is_minimum_in_doubt_ && state_.point.loss.separates_classes()) {
        if (options.lambda == 0 && !model_.has_constraints()) throw Unbounded();
        rule_out_separation(options);
      }
      const double decrement = find_decrement();
      const bool is_solved = is_face_solved(decrement);
      if (is_solved && !state_.is_exact) {
        state_.recompute();
        ++history_.recomputations;
      } else if (!is_solved && decrement >= search_below) {
        step(decrement);
      } else if (state_.release_violated_rows(is_solved)) {
        search_below = kFallAfterRelease * find_decrement();
      } else if (is_solved) {
        return rule_out_separation(options);
      } else {
        search_below = 0;
      }
    }
    throw PrecisionFailure(Cause::kStall, "Newton's method does not settle");
  }

  double find_decrement() {
    if (history_.pivots != state_.pivots) history_ = {state_.pivots};
    slopes_ = state_.face->working.reduce(state_.descent());
    gradient_ = state_.face->project(slopes_);
    return rounded(gradient_.norm());
  }

  // On an ill-conditioned face, the rounding of each recomputation can exceed the tolerance. More
  // steps then gain nothing, and the certificate has the last word.
  [[nodiscard]] bool is_face_solved(double decrement) const {
    constexpr Index kMostIdleSteps = 15;
    constexpr Index kMostRecomputations = 8;
    return history_.idle_steps >= kMostIdleSteps ||
           history_.recomputations >= kMostRecomputations ||
           (decrement <= state_.tolerance && largest_magnitude(slopes_) <= state_.negligible_slope);
  }

  // Along a direction that separates the classes, the objective falls by the residuals' magnitudes
  // times the changes of the margins. So there is none if each residual exceeds the decrement.
  void rule_out_separation(const smooth::Options& options) {
    constexpr double kSmallResidual = 1e-7;
    constexpr double kSafety = 100;
    if (!is_minimum_in_doubt_ ||
        state_.point.loss.least_residual() > std::max(kSmallResidual, kSafety * state_.tolerance)) {
      return;
    }
    if (!options.confirm_minimum) throw NumericalFailure("the classes may be separable");
    options.confirm_minimum();
    is_minimum_in_doubt_ = false;
  }

  // Returns whether a new Hessian is due, given the decrement that the last step has left.
  bool judge_last_step(double decrement) {
    constexpr Index kMostSteps = 1000;
    constexpr Index kIdleStepsToRenewal = 5;
    constexpr double kGoodRatio = 0.01;
    constexpr double kRoundedDecrement = 1e-6;  // of the root of the objective
    if (++history_.steps > kMostSteps) {
      throw PrecisionFailure(Cause::kStall, "Newton's method does not converge");
    }
    if (decrement < history_.least_decrement / 2) {
      history_.least_decrement = decrement;
      history_.idle_steps = 0;
    } else if (decrement <= kRoundedDecrement * state_.root_objective + state_.tolerance) {
      if (++history_.idle_steps == kIdleStepsToRenewal) return true;
    }
    if (history_.gradient.size() > 0) {
      const double ratio = decrement / rounded(history_.gradient.norm());
      wasted_steps_ += std::clamp(1 - std::log(ratio) / std::log(kGoodRatio), 0.0, 1.0);
    }
    // Products of many columns at once run about 16 times as fast as those of a step.
    const double size = state_.face->working.dimension();
    const double speed = state_.face->working.is_diagonal() ? 16 : 2;
    return wasted_steps_ > size / speed * (1 + size / model_.first_penalty);
  }

  void step(double decrement) {
    if (judge_last_step(decrement)) {
      state_.renew_hessian();
      history_.gradient.resize(0);
      wasted_steps_ = 0;
      find_decrement();
    }
    Vector amounts = gradient_;
    if (history_.gradient.size() > 0) {
      // The formula of Polak and Ribiere.
      const Real share =
          gradient_.dot(gradient_ - history_.gradient) / history_.gradient.squaredNorm();
      amounts += larger(share, 0) * history_.amounts;
      if (!(amounts.dot(gradient_) > gradient_.squaredNorm() / 2)) amounts = gradient_;
    }
    CurvedFace& face = *state_.face;
    state_.move(face.working.extend(face.combine(amounts)), rounded(amounts.dot(gradient_)));
    history_.gradient = gradient_;
    history_.amounts = std::move(amounts);
  }

  const Model& model_;
  ActiveSet state_;
  Vector slopes_, gradient_;  // of the present point, along the face's coordinates and along J
  History history_;
  double wasted_steps_ = 0;
  bool is_minimum_in_doubt_ = false;
};

}  // namespace

std::unique_ptr<smooth::Solver> newton(const Model& model, smooth::Loss loss,
                                       const Returned& start) {
  return std::make_unique<Newton>(model, loss, start);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
