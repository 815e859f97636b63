#include "qp/ridge/solver.hpp"

#include <algorithm>
#include <limits>

#include "base/precision_failure.hpp"
#include "qp/ridge/certificate.hpp"
#include "qp/ridge/homotopy.hpp"
#include "qp/ridge/rounding.hpp"
#include "qp/ridge/start.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {
namespace {

// t in the model's units. It stays finite, since wide arithmetic turns infinity into NaN.
double parameter_of(const Model& model, double lambda) {
  return std::min(model.lambda_unit() / lambda, kUnbounded);
}

// A lambda beyond these ends cannot be told from infinity, or from zero.
bool is_top(double t) { return t < 1 / kInfiniteParameter; }
bool is_end(double t) { return t >= kInfiniteParameter; }

// Theta at the top is what is left of a cancellation. This puts that rounding to zero, and returns
// its size.
double tidy_top(const Iterate& iterate, Vector& top) {
  const Index features = iterate.model().shape.features;
  const double tie = kWrongTies * iterate.data->least_rate *
                         largest_magnitude((top - iterate.theta).head(features)) +
                     iterate.data->noise * largest_magnitude(iterate.theta);
  for (Index column = 0; column < count(top); ++column) {
    if (iterate.holder[column] < 0 && abs(top[column]) <= tie) top[column] = 0;
  }
  return tie;
}

// The rates of theta on a line that no row ends. Only a linear term can carry it off to infinity,
// so any other motion is the rounding of repeated columns.
Vector last_rates(const Iterate& iterate) {
  const Projector& face = iterate.face;
  Vector rates = face.scatter(
      iterate.motion(face.gather(iterate.force_rate()), face.gather(iterate.force_rate_noise()))
          .theta);
  if (!iterate.data->falls_along(rates, kInfiniteParameter)) rates.setZero();
  return rates;
}

// Hands the knots of the verified windows to the recorder.
class Scribe {
 public:
  Scribe(const Data& data, RidgeTask& task)
      : data_(data), model_(data.model), task_(task), rounding_(data) {}

  void record_point(const Vector& theta, double lambda, const Values& values, Index df,
                    double tie = 0) {
    rounding_.update(theta, tie);
    rounding_.check(theta);
    find_support({});
    record(lambda, values, df, rounding_.can_change(values.loss));
  }

  void record_window(const Iterate& before, const Iterate& after, const Window& window) {
    const Trail& trail = window.coefficients;
    // The loss falls and the penalty rises, so each is summed from the end at which it is least.
    std::vector<double> losses(trail.knots(), after.values().loss);
    for (Index knot = trail.knots() - 1; knot > 0; --knot) {
      losses[knot - 1] = losses[knot] - window.strides[knot - 1].loss;
    }
    Values values = before.values();
    require_tracked_penalty(values, after, window);
    rounding_.update(after.theta);
    rounding_.check(after.theta);
    // Where large terms cancel, the strides lose digits long before the coefficients do.
    constexpr double kLargestTracked = 1e4;
    const bool measures =
        rounding_.can_change(losses.back()) || largest_magnitude(after.theta) > kLargestTracked;
    Vector theta = before.theta;
    rounding_.update(theta);
    find_support(trail.members);
    for (Index knot = 1; knot < trail.knots(); ++knot) {
      for (Index member = 0; member < trail.size(); ++member)
        theta[trail.members[member]] = trail.at(member, knot);
      rounding_.update(theta, trail.members);
      values.loss = std::max(losses[knot], 0.0);
      values.l1_penalty = std::max(values.l1_penalty + window.strides[knot - 1].l1_penalty, 0.0);
      if (!model_.linear.empty()) values.linear = rounded(data_.linear.dot(theta));
      last_df_ = window.strides[knot - 1].df;
      record(rounded(model_.lambda_unit() / (before.t + trail.places[knot])), values, last_df_,
             measures);
    }
  }

  void record_last_line(const Iterate& iterate) {
    constexpr double kLastShare = 1e-6;
    const Vector rates = last_rates(iterate);
    if (largest_magnitude(rates) == 0) {
      record_point(iterate.theta, 0, iterate.values(), last_df_);
      return confirm_end(iterate);
    }
    const Real t = iterate.t / kLastShare;
    const Vector theta = iterate.theta + (t - iterate.t) * rates;
    const double tie = data_.noise * largest_magnitude(theta);
    record_point(theta, rounded(model_.lambda_unit() / t), values_at(data_, theta, tie, &iterate),
                 last_df_);
    task_.recorder.knots().goes_on =
        !task_.recorder.is_complete() && task_.options.lambda_min_ratio == 0;
  }

 private:
  // Along columns that nearly repeat each other, the loss can fall so slowly that the pivots take
  // the descent for rounding, and yet fall far. The certificate at lambda = 0 has no ridge to hide
  // it.
  void confirm_end(const Iterate& iterate) const {
    if (kPrecision == kWidest) return;
    try {
      certify(iterate, Place::kEnd, iterate.theta, rounding_.returned());
    } catch (const PrecisionFailure& failure) {
      throw PrecisionFailure(Cause::kMissedDescent, failure.what());
    }
  }

  // The knots' penalties are sums of strides, which leave out the rates that are taken for
  // rounding. Under the heavy rows of nearly equal points, those can add up to a real part of the
  // penalty.
  void require_tracked_penalty(const Values& first, const Iterate& after,
                               const Window& window) const {
    const Values last = after.values();
    double drift = first.l1_penalty - last.l1_penalty;
    for (const auto& stride : window.strides) drift += stride.l1_penalty;
    const double floor = kGapFloor * model_.mean_weight * model_.first_penalty;
    const double objective =
        rounded(after.t) * (last.loss + std::abs(last.linear) + floor) + last.l1_penalty;
    if (kPrecision != kWidest && std::abs(drift) > kCertified * objective)
      throw PrecisionFailure(Cause::kDrift, "the penalty has drifted from that of the solution");
  }

  // The columns that may be nonzero: those that are now, and those that will move.
  void find_support(const std::vector<Index>& moving) {
    const std::vector<double>& coef = rounding_.returned().coef;
    std::vector<bool> moves(model_.columns);
    for (const Index column : moving) moves[column] = true;
    support_.clear();
    for (Index column = 0; column < count(coef); ++column) {
      if (coef[column] != 0 || moves[column]) support_.push_back(column);
    }
  }

  void record(double lambda, const Values& values, Index df, bool measures) {
    const Returned returned = rounding_.returned();
    const double loss = measures ? rounding_.measured_loss(values.loss) : values.loss;
    Knot knot{lambda,
              loss * model_.loss_unit(),
              values.linear * model_.loss_unit(),
              l1_penalty_of(model_, returned.coef, values.l1_penalty) * model_.design.penalty_unit *
                  model_.response_unit,
              returned.intercept,
              df};
    knot.set_coefficients(returned.coef, support_);
    task_.recorder.add(std::move(knot));
  }

  const Data& data_;
  const Model& model_;
  RidgeTask& task_;
  Rounding rounding_;
  std::vector<Index> support_;
  Index last_df_ = 0;
};

Index df_of(const Iterate& iterate) {
  std::vector<Index> tied;
  for (Index row = iterate.model().first_penalty; row < iterate.model().first_artificial; ++row) {
    if (iterate.is_tied(row)) tied.push_back(row);
  }
  return degrees_of_freedom(iterate.model(), iterate.face, tied);
}

// A path that starts at lambda 0 has to get there first. It sets out from a t at which the loss
// outweighs every ridge, unless the rounding of the data would then outweigh the lightest one. Only
// the path knows not to follow that rounding.
Real first_parameter(const Data& data, double t) {
  constexpr double kLargestLead = 1e8;
  if (is_top(t)) return small_parameter(data);
  if (!is_end(t)) return t;
  const Real heaviest = data.curvature.maxCoeff();
  const Real lightest =
      (data.curvature.array() > Real{0}).select(data.curvature, heaviest).minCoeff();
  return larger(smaller(heaviest, kLargestLead * lightest), small_parameter(data));
}

void reach_end(Homotopy& homotopy) {
  if (homotopy.follow(kUnbounded, {}) == Homotopy::kUnbounded ||
      largest_magnitude(last_rates(homotopy.iterate())) > 0) {
    throw Unbounded();
  }
}

bool walk_path(RidgeTask& task, Offset pivots) {
  const Model& model = task.model;
  const Data data(model);
  KnotRecorder& recorder = task.recorder;
  quantilepath::ridge::Knots& knots = recorder.knots();
  const double wanted = task.verified_t.value_or(parameter_of(model, task.options.lambda_max));
  const Real t = first_parameter(data, wanted);
  Homotopy homotopy(first_iterate(data, to_reals(task.start.theta), t, task.start.is_guess,
                                  knots.aliased, task.monitor),
                    knots.statistics.pivots, task.monitor);
  const Iterate& iterate = homotopy.iterate();
  Scribe scribe(data, task);
  if (is_top(wanted)) {
    Vector top = homotopy.solve_at_top();
    const double tie = tidy_top(iterate, top);
    scribe.record_point(top, task.options.lambda_max, values_at(data, top, tie, &iterate),
                        df_of(iterate), tie);
  } else {
    homotopy.solve(t, task.start.is_guess);
    if (is_end(wanted)) reach_end(homotopy);
    const double lambda = task.verified_t ? model.lambda_unit() / wanted : task.options.lambda_max;
    scribe.record_point(iterate.theta, lambda, iterate.values(), df_of(iterate));
    if (is_end(wanted)) return true;
  }
  knots.aliased.clear();
  for (Index column = 0; column < model.shape.features; ++column) {
    if (iterate.is_aliased(column)) knots.aliased.push_back(column);
  }

  const Offset last_pivot = knots.statistics.pivots + std::min<Offset>(pivots, Offset{1} << 60U);
  const auto observe = [&](const Iterate& before, const Iterate& after, const Window& window) {
    scribe.record_window(before, after, window);
    for (Index column = 0; column < model.columns; ++column)
      task.start.theta[column] = rounded(after.theta[column]);
    task.start.is_guess = true;
    task.verified_t = rounded(after.t);
    return !recorder.is_complete() && knots.statistics.pivots < last_pivot;
  };
  // The search for the top may have ended below a large `lambda_min`. The recorder cuts the path.
  const Real last_t =
      larger(parameter_of(model, task.options.lambda_min), is_top(wanted) ? 2 * iterate.t : 0);
  const Homotopy::End end =
      recorder.is_complete() ? Homotopy::kArrived : homotopy.follow(last_t, observe);
  if (end == Homotopy::kEndless) scribe.record_last_line(iterate);
  return end != Homotopy::kStopped || recorder.is_complete();
}

Solution solve_at(const Model& model, const RidgeStart& start, double lambda, const Returned* given,
                  Monitor& monitor) {
  const Data data(model);
  const double wanted = parameter_of(model, lambda);
  const Real t = first_parameter(data, wanted);
  Offset pivots = 0;
  Homotopy homotopy(first_iterate(data, to_reals(start.theta), t, start.is_guess, {}, monitor),
                    pivots, monitor);
  const Iterate& iterate = homotopy.iterate();
  Place place = Place::kHere;
  Vector theta;
  double tie = 0;
  if (is_top(wanted)) {
    place = Place::kTop;
    theta = homotopy.solve_at_top();
    tie = tidy_top(iterate, theta);
  } else {
    homotopy.solve(t, start.is_guess);
    if (is_end(wanted)) {
      place = Place::kEnd;
      reach_end(homotopy);
    }
    theta = iterate.theta;
  }

  Rounding rounding(data);
  rounding.update(theta, tie);
  rounding.check(theta);
  Solution solution = given != nullptr ? certify(iterate, place, to_reals(start.theta), *given)
                                       : certify(iterate, place, theta, rounding.returned());
  if (const double loss = solution.loss / model.loss_unit(); rounding.can_change(loss))
    solution.loss = rounding.measured_loss(loss) * model.loss_unit();
  solution.pivots = pivots;
  return solution;
}

}  // namespace

RidgeSolver solver() { return {walk_path, solve_at}; }

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
