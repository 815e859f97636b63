#include "simplex/multipliers.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

constexpr double kTiny = 1e-150;
constexpr double kShortestEdge = 1e-4;

bool is_infinite(Real parameter) { return parameter >= kInfiniteParameter; }

// Calls update(position) wherever the expansion may be nonzero.
template <class Update>
void for_each_position(const Expansion& expansion, Update update) {
  const Index leading = expansion.leading;
  QUANTILEPATH_INDEPENDENT
  for (Index position = 0; position < leading; ++position) update(position);
  for (const Index position : expansion.scattered) update(position);
}

}  // namespace

Multipliers::Multipliers(Index positions)
    : constant_(positions),
      slope_(positions),
      lower_constant_(positions),
      lower_slope_(positions),
      upper_constant_(positions),
      upper_slope_(positions),
      edge_length_(Vector::Ones(positions)),
      tree_(positions) {}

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

void Multipliers::set_scales(double constant, double slope) {
  constant_scale_ = constant;
  slope_scale_ = slope;
}

void Multipliers::raise_slope_scale(double slope) {
  if (slope <= 4 * slope_scale_) return;
  slope_scale_ = slope;
  price(pricing_, parameter_, tracked_);
}

double Multipliers::tolerance(Real parameter) const {
  return kTolerance.multiplier *
         (constant_scale_ + (is_infinite(parameter) ? 0 : rounded(parameter) * slope_scale_));
}

// Calls visit(scorer), where scorer(position) stores that position's score. A row's score is the
// larger of those of its two bounds, each a function of the excess over that bound.
template <class Visit>
void Multipliers::with_scorer(Visit visit) {
  const auto over_both_bounds = [&](auto score) {
    visit([score, scores = tree_.scores(), constant = constant_.data(), slope = slope_.data(),
           lower_constant = lower_constant_.data(), lower_slope = lower_slope_.data(),
           upper_constant = upper_constant_.data(), upper_slope = upper_slope_.data(),
           length = edge_length_.data()](Index at) {
      scores[at] =
          score(constant[at] - upper_constant[at], slope[at] - upper_slope[at],
                lower_constant[at] - constant[at], lower_slope[at] - slope[at], length[at]);
    });
  };
  const auto steepest = [&](auto descent) {
    over_both_bounds(
        [descent](Real over, Real over_slope, Real under, Real under_slope, Real length) {
          const Real most = larger(descent(over, over_slope), descent(under, under_slope));
          return most * most / length;
        });
  };
  const Real parameter = parameter_;
  const Real limit = tolerance(parameter);
  const Real flat = kTolerance.flat_slope * slope_scale_;

  if (pricing_ == Pricing::kBreakpoint) {
    // The parameter at which the excess passes the tolerance. Only a bound that is violated at
    // zero can be met on the way there.
    over_both_bounds(
        [least = Real{tolerance(0)}, lean = Real{kTolerance.multiplier * slope_scale_}](
            Real over, Real over_slope, Real under, Real under_slope, Real) {
          const Real excess = larger(larger(over, under) - least, 0);
          return excess / larger(lean - (over > under ? over_slope : under_slope), kTiny);
        });
  } else if (pricing_ == Pricing::kTied) {
    steepest([=, above = parameter * (1 + kSameParameter)](Real constant, Real slope) {
      const Real rising = slope > flat ? slope : Real{0};
      return constant + above * slope > -kTiedMultipliers * limit ? rising : Real{0};
    });
  } else {
    steepest([=, level = is_infinite(parameter) ? flat : Real{0}](Real constant, Real slope) {
      const Real excess = constant + parameter * (abs(slope) > level ? slope : Real{0});
      return excess > limit ? excess : Real{0};
    });
  }
}

void Multipliers::price(Pricing pricing, Real parameter, Index tracked) {
  const Index scored = std::max(tracked, tracked_);
  pricing_ = pricing;
  parameter_ = parameter;
  tracked_ = tracked;
  with_scorer([tracked](auto scorer) {
    QUANTILEPATH_INDEPENDENT
    for (Index position = 0; position < tracked; ++position) scorer(position);
  });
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

std::optional<Leaving> Multipliers::best() const {
  const Index position = tree_.best();
  if (position < 0) return std::nullopt;
  const Leaving up = towards(position, kUpper);
  const Leaving down = towards(position, kLower);
  if (pricing_ == Pricing::kBreakpoint)
    return up.excess.constant > down.excess.constant ? up : down;
  if (pricing_ == Pricing::kTied) return up.excess.slope > down.excess.slope ? up : down;
  return descent(up, parameter_) > descent(down, parameter_) ? up : down;
}

Real Multipliers::margin(Index position, Real parameter) const {
  return -larger(towards(position, kUpper).excess.at(parameter),
                 towards(position, kLower).excess.at(parameter));
}

Real Multipliers::descent(const Leaving& leaving, Real parameter) const {
  const bool is_flat =
      is_infinite(parameter) && abs(leaving.excess.slope) <= kTolerance.flat_slope * slope_scale_;
  return larger(is_flat ? leaving.excess.constant : leaving.excess.at(parameter), 0);
}

bool Multipliers::is_decided_by_slope(const Leaving& leaving, Real parameter) const {
  return pricing_ == Pricing::kTied ||
         (is_infinite(parameter) && leaving.excess.slope > kTolerance.flat_slope * slope_scale_);
}

double Multipliers::significance(const Leaving& leaving, Real parameter) const {
  if (is_decided_by_slope(leaving, parameter)) {
    return rounded(leaving.excess.slope) / (kTolerance.flat_slope * slope_scale_ + kTiny);
  }
  return rounded(descent(leaving, parameter)) / tolerance(parameter);
}

void Multipliers::forgive(const Leaving& leaving, Real parameter) {
  const Affine<Real> bound = box(leaving.position).bound(leaving.side);
  const double sign = leaving.side;
  if (is_decided_by_slope(leaving, parameter)) {
    slope_[leaving.position] = bound.slope;
  } else if (is_infinite(parameter)) {
    constant_[leaving.position] = bound.constant;
  } else {
    constant_[leaving.position] = bound.constant - sign * parameter * leaving.excess.slope;
  }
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
  for_each_position(entering, [=, weights = entering.values.data(), shared = overlap.values.data(),
                               lengths = edge_length_.data()](Index at) {
    const Real ratio = weights[at] * reciprocal;
    lengths[at] = larger(lengths[at] + ratio * (ratio * length - 2 * shared[at]),
                         kShortestEdge * (1 + ratio * ratio * length));
  });
  edge_length_[position] = length * reciprocal * reciprocal;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
