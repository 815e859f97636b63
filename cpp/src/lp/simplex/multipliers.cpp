#include "lp/simplex/multipliers.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

constexpr double kTiny = 1e-150;
constexpr double kShortestEdge = 1e-4;

bool is_infinite(Real parameter) { return parameter >= kInfiniteParameter; }

}  // namespace

// A position that is never given a box stays vacant.
Multipliers::Multipliers(Index positions, Index first_summed)
    : constant_(Vector::Zero(positions)),
      slope_(constant_),
      lower_constant_(Vector::Constant(positions, -kUnbounded)),
      lower_slope_(constant_),
      upper_constant_(-lower_constant_),
      upper_slope_(constant_),
      edge_length_(Vector::Ones(positions)),
      tree_(positions),
      first_summed_(first_summed) {}

void Multipliers::set_value(Index position, const Affine<Real>& value) {
  constant_[position] = value.constant;
  slope_[position] = value.slope;
}

void Multipliers::set_box(Index position, const Box<Real>& box) {
  lower_constant_[position] = box.lower.constant;
  lower_slope_[position] = box.lower.slope;
  upper_constant_[position] = box.upper.constant;
  upper_slope_[position] = box.upper.slope;
}

void Multipliers::swap(Index first, Index second) {
  for (Vector* values : {&constant_, &slope_, &lower_constant_, &lower_slope_, &upper_constant_,
                         &upper_slope_, &edge_length_}) {
    std::swap((*values)[first], (*values)[second]);
  }
}

void Multipliers::reset(double constant_scale, double slope_scale) {
  has_snapped_ = false;
  constant_scale_ = constant_scale;
  slope_scale_ = slope_scale;
}

void Multipliers::raise_slope_scale(double slope) {
  if (slope <= 4 * slope_scale_) return;
  slope_scale_ = slope;
  price(pricing_, parameter_, tracked_);
}

double Multipliers::tolerance(Real parameter, Index position) const {
  const double finite = is_infinite(parameter) ? 0 : rounded(parameter);
  return kTolerance.multiplier * (constant_scale_ + finite * slope_scale(position));
}

// Calls visit(scorer), where scorer(position) stores that position's score. It is a function of
// the excesses over the two bounds, and of the scale of the slope's rounding error.
template <class Visit>
void Multipliers::with_scorer(Visit visit) {
  const auto score_by = [&](auto score) {
    visit([score, scores = tree_.scores(), constant = constant_.data(), slope = slope_.data(),
           lower_constant = lower_constant_.data(), lower_slope = lower_slope_.data(),
           upper_constant = upper_constant_.data(), upper_slope = upper_slope_.data(),
           length = edge_length_.data(), first = first_summed_, scale = slope_scale_,
           accurate = first_summed_ > 0 ? accurate_slope_scale() : 0](Index at) {
      const Affine<Real> over{constant[at] - upper_constant[at], slope[at] - upper_slope[at]};
      const Affine<Real> under{lower_constant[at] - constant[at], lower_slope[at] - slope[at]};
      scores[at] = score(over, under,
                         first == 0   ? scale
                         : at < first ? accurate
                                      : rounded(upper_slope[at]),
                         length[at]);
    });
  };
  const auto steepest = [&](auto descent) {
    score_by([descent](Affine<Real> over, Affine<Real> under, double scale, Real length) {
      const Real most = larger(descent(over, scale), descent(under, scale));
      return most * most / length;
    });
  };
  const Real parameter = parameter_;
  const Affine<double> limit{
      tolerance(0), is_infinite(parameter) ? 0 : kTolerance.multiplier * rounded(parameter)};

  if (pricing_ == Pricing::kBreakpoint) {
    // The score is the parameter at which the excess passes the tolerance. The excess is affine, so
    // only a bound that is violated at zero can be met on the way there.
    score_by([limit](Affine<Real> over, Affine<Real> under, double scale, Real) {
      const Real excess = larger(larger(over.constant, under.constant) - limit.constant, 0);
      const Real slope = over.constant > under.constant ? over.slope : under.slope;
      return excess / larger(kTolerance.multiplier * scale - slope, kTiny);
    });
  } else if (pricing_ == Pricing::kAlternativeOptimum) {
    steepest([limit, flat = slope_tolerance_, above = parameter * (1 + kSameParameter)](
                 Affine<Real> excess, double scale) {
      const Real rising = excess.slope > flat * scale ? excess.slope : Real{0};
      return excess.at(above) > -kTiedMultipliers * limit.at(scale) ? rising : Real{0};
    });
  } else {
    steepest([=, flat = is_infinite(parameter) ? slope_tolerance_ : 0](Affine<Real> excess,
                                                                       double scale) {
      const Real value =
          excess.constant + parameter * (abs(excess.slope) > flat * scale ? excess.slope : Real{0});
      return value > limit.at(scale) ? value : Real{0};
    });
  }
}

void Multipliers::score_range(Index first, Index last) {
  with_scorer([first, last](auto scorer) {
    QUANTILEPATH_INDEPENDENT
    for (Index position = first; position < last; ++position) scorer(position);
  });
}

void Multipliers::price(Pricing pricing, Real parameter, Index tracked) {
  const Index scored = std::max(tracked, tracked_);
  pricing_ = pricing;
  parameter_ = parameter;
  tracked_ = tracked;
  score_range(0, tracked);
  std::fill(tree_.scores() + tracked, tree_.scores() + scored, Real{0});
  tree_.update(scored);
}

void Multipliers::rescore(const Expansion& expansion) {
  with_scorer([&](auto scorer) { for_each_position(expansion, scorer); });
  if (expansion.leading > 0) tree_.update(expansion.leading);
  if (!expansion.scattered.empty()) {
    tree_.update(expansion.scattered.data(), count(expansion.scattered));
  }
}

void Multipliers::rescore(Index position) {
  with_scorer([position](auto scorer) { scorer(position); });
  tree_.update(&position, 1);
}

Leaving Multipliers::towards(Index position, Status side) const {
  const Affine<Real> bound = box(position).bound(side);
  const double sign = side;
  return {position,
          side,
          {sign * (constant_[position] - bound.constant), sign * (slope_[position] - bound.slope)}};
}

std::optional<Leaving> Multipliers::best() {
  const Index position = tree_.best();
  if (position < 0) return std::nullopt;
  const Leaving up = towards(position, kUpper);
  const Leaving down = towards(position, kLower);
  if (pricing_ == Pricing::kBreakpoint) {
    return up.excess.constant > down.excess.constant ? up : down;
  }
  if (pricing_ == Pricing::kAlternativeOptimum)
    return up.excess.slope > down.excess.slope ? up : down;
  return descent(up, parameter_) > descent(down, parameter_) ? up : down;
}

Real Multipliers::margin(Index position, Real parameter) const {
  return -larger(towards(position, kUpper).excess.at(parameter),
                 towards(position, kLower).excess.at(parameter));
}

Real Multipliers::descent(const Leaving& leaving, Real parameter) const {
  const bool is_flat =
      is_infinite(parameter) &&
      abs(leaving.excess.slope) <= slope_tolerance_ * slope_scale(leaving.position);
  return larger(is_flat ? leaving.excess.constant : leaving.excess.at(parameter), 0);
}

bool Multipliers::is_decided_by_slope(const Leaving& leaving, Real parameter) const {
  return pricing_ == Pricing::kAlternativeOptimum ||
         (is_infinite(parameter) &&
          leaving.excess.slope > slope_tolerance_ * slope_scale(leaving.position));
}

double Multipliers::significance(const Leaving& leaving, Real parameter) const {
  if (is_decided_by_slope(leaving, parameter)) {
    return rounded(leaving.excess.slope) /
           (slope_tolerance_ * slope_scale(leaving.position) + kTiny);
  }
  return rounded(descent(leaving, parameter)) / tolerance(parameter, leaving.position);
}

bool Multipliers::is_within(const Leaving& leaving, Real parameter, double rate_error) const {
  if (is_decided_by_slope(leaving, parameter))
    return leaving.excess.slope <= rate_error * slope_scale_;
  const double finite = is_infinite(parameter) ? 0 : rounded(parameter);
  return descent(leaving, parameter) <= rate_error * (1 + finite * slope_scale_);
}

void Multipliers::snap_to_bound(const Leaving& leaving, Real parameter) {
  const Affine<Real> bound = box(leaving.position).bound(leaving.side);
  const double sign = leaving.side;
  if (is_decided_by_slope(leaving, parameter)) {
    slope_[leaving.position] = bound.slope;
  } else if (is_infinite(parameter)) {
    constant_[leaving.position] = bound.constant;
  } else {
    // The multiplier goes a little inside its bound, so that rounding cannot leave it outside.
    const Real rise = parameter * leaving.excess.slope;
    const Real inside =
        smaller(kTolerance.drop * abs(rise), box(leaving.position).width().at(parameter) / 2);
    constant_[leaving.position] = bound.constant - sign * (rise + inside);
  }
  has_snapped_ = true;
  rescore(leaving.position);
}

void Multipliers::subtract(const Expansion& expansion, const Affine<Real>& change) {
  for_each_position(expansion, [change, weights = expansion.values.data(),
                                constant = constant_.data(), slope = slope_.data()](Index at) {
    constant[at] -= weights[at] * change.constant;
    slope[at] -= weights[at] * change.slope;
  });
}

void Multipliers::update_edge_lengths(Index position, Real length, const Expansion& entering,
                                      const Expansion& overlap) {
  const Real reciprocal = Real{1} / entering.values[position];
  for_each_position(
      entering, [=, weights = entering.values.data(), overlaps = overlap.values.data(),
                 lengths = edge_length_.data()](Index at) {
        const Real ratio = weights[at] * reciprocal;
        lengths[at] = larger(lengths[at] + ratio * (ratio * length - 2 * overlaps[at]),
                             kShortestEdge * (1 + ratio * ratio * length));
      });
  edge_length_[position] = length * reciprocal * reciprocal;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
