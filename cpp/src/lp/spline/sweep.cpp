#include "lp/spline/sweep.hpp"

#include <bitset>

#include "base/precision_failure.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

Sweep::Degrees only(Index degree) { return static_cast<Sweep::Degrees>(1 << degree); }

// Values alone make a totally positive system, whose pivots are zero only if it is singular. Slopes
// and curvatures do not, so with those a pivot that has cancelled to rounding is passed over.
template <bool kCancels>
bool is_pivot(Real value, Real terms) {
  return abs(value) > (kCancels ? kTolerance.singular * terms : Real{0});
}

// Clears each polynomial's coefficients at the degrees of the others. The same set then always has
// the same form, so a sweep can tell that a change has had no effect on it.
template <class ByDegree>
void reduce(Sweep::Degrees degrees, ByDegree& free) {
  for (Index lower = 0; lower < count(free); ++lower) {
    for (Index higher = lower + 1; Sweep::has(degrees, lower) && higher < count(free); ++higher) {
      if (Sweep::has(degrees, higher)) free[higher] -= free[lower] * Real{free[higher][lower]};
    }
  }
}

}  // namespace

Sweep::Sweep(const Model& model, const Events& events, Side side, Purpose purpose)
    : model_(model),
      layout_(*model.plan.trend),
      events_(events),
      side_(side),
      purpose_(purpose),
      terms_(layout_.order + 1),
      is_term_(Polynomial::Zero()),
      factors_(place(events.end(), Polynomial::SizeAtCompileTime), Real{0}),
      marks_(events.end()) {
  is_term_.head(terms_).setOnes();
  // The fit starts as any polynomial, and the multipliers' sum at zero.
  Factor first{{}, {}, Polynomial::Zero(), Polynomial::Zero(), 0, 0};
  for (Index degree = 0; side == Side::kFit && degree < terms_; ++degree) {
    first.degrees |= only(degree);
    first.free[degree].setZero()[degree] = 1;
  }
  store(0, first);
}

void Sweep::store(Index key, const Factor& factor) {
  marks_[key].degrees = factor.degrees;
  marks_[key].pivots = factor.pivots;
  const auto write = [&](Index slot, const Polynomial& polynomial) {
    for (Index term = 0; term < terms_; ++term)
      factors_[place(key, slot) + term] = polynomial[term];
  };
  write(0, factor.spent);
  write(1, factor.multipliers);
  for (Index degree = 0; degree < terms_; ++degree) {
    if (has(factor.degrees, degree)) write(2 + degree, factor.free[degree]);
  }
}

bool Sweep::is_unchanged(Index key, const Factor& factor) const {
  if (factor.degrees != degrees(key)) return false;
  for (Index degree = 0; degree < terms_; ++degree) {
    if (!has(factor.degrees, degree)) continue;
    const Polynomial before = free(key, degree);
    if (!((factor.free[degree] - before).abs() <= before.abs() * Real{kTolerance.drop / 10})
             .all()) {
      return false;
    }
  }
  return true;
}

void Sweep::set_spare(Index key, bool is_spare) {
  spare_knots_ += static_cast<Index>(is_spare) -
                  static_cast<Index>(std::exchange(marks_[key].is_spare, is_spare));
}

Index Sweep::dimension() const {
  const std::bitset<Polynomial::SizeAtCompileTime> last(degrees(events_.before(events_.end())));
  return spare_knots_ + static_cast<Index>(last.count());
}

// The newer polynomial takes the place of the one of its degree. Their difference has a lower
// degree, and goes on down in the same way until it finds an empty place.
template <bool kCancels>
bool Sweep::add_knot(Index key, double gap, Factor& factor) const {
  Polynomial newer = knot_polynomial(model_, key);
  Polynomial terms = kCancels ? shifted(newer.abs(), gap) : newer;
  Index degree = layout_.order - (side_ == Side::kFit ? 0 : layout_.stations[key].degree);
  factor.pivots = only(degree);
  while (has(factor.degrees, degree)) {
    const Index replaced = degree;
    newer = std::exchange(factor.free[replaced], newer) - newer;
    if constexpr (kCancels) terms += factor.terms[replaced];
    for (--degree; degree >= 0 && !is_pivot<kCancels>(newer[degree], terms[degree]); --degree) {
      newer[degree] = 0;
    }
    if (degree < 0) return false;
    factor.multipliers[replaced] = Real{1} / newer[degree];
    newer *= factor.multipliers[replaced];
    newer[degree] = 1;
    if constexpr (kCancels) terms *= abs(factor.multipliers[replaced]);
    factor.pivots |= only(degree);
  }
  factor.free[degree] = newer;
  factor.degrees |= only(degree);
  return true;
}

// The lowest free polynomial that is not zero at this key is taken away, and multiples of it make
// the higher ones vanish there.
template <bool kCancels>
bool Sweep::hold_value(Index key, Factor& factor) const {
  const Polynomial weights = value_weights(model_, key, layout_.centre(key));
  const Index lowest = side_ == Side::kFit ? layout_.stations[key].degree : 0;
  factor.pivots = 0;
  for (Index degree = lowest; degree < terms_; ++degree) {
    if (!has(factor.degrees, degree)) continue;
    Polynomial& polynomial = factor.free[degree];
    const Real value = (polynomial * weights).sum();
    if (factor.pivots != 0) {
      factor.multipliers[degree] = value;
      polynomial -= factor.spent * value;
    } else if (is_pivot<kCancels>(
                   value, kCancels ? (factor.terms[degree] * weights.abs()).sum() : Real{0})) {
      factor.pivots = only(degree);
      factor.multipliers[degree] = Real{1} / value;
      factor.spent = polynomial * factor.multipliers[degree];
      continue;
    }
    // The lowest weight is 1 or -1. Taking its coefficient from the others leaves no rounding of
    // what has cancelled, which would hide a zero pivot at a neighbouring key.
    if constexpr (kCancels) {
      polynomial[lowest] = 0;
      polynomial[lowest] = -weights[lowest] * (polynomial * weights).sum();
    }
  }
  factor.degrees ^= factor.pivots;
  return factor.pivots != 0;
}

template <bool kCancels>
void Sweep::eliminate(Index first_key, Index last_key) {
  Index previous = events_.before(first_key);
  Factor factor;
  factor.spent = factor.multipliers = Polynomial::Zero();
  factor.degrees = degrees(previous);
  for (Index degree = 0; degree < terms_; ++degree) factor.free[degree] = free(previous, degree);
  for (Index key = events_.after(previous); key < events_.end(); key = events_.after(key)) {
    const Real distance = Real{layout_.centre(key)} - layout_.centre(previous);
    const double gap = kCancels ? layout_.stations[key].gap : 0;
    for (Index degree = 0; degree < terms_; ++degree) {
      if (!has(factor.degrees, degree)) continue;
      Polynomial& polynomial = factor.free[degree];
      if constexpr (kCancels) factor.terms[degree] = shifted(polynomial.abs(), distance + gap);
      polynomial = shifted(polynomial, distance);
    }
    const bool is_independent =
        is_knot(key) ? add_knot<kCancels>(key, gap, factor) : hold_value<kCancels>(key, factor);
    if (purpose_ == Purpose::kCount) {
      set_spare(key, !is_independent && is_knot(key));
      reduce(factor.degrees, factor.free);
    } else if (!is_independent) {
      throw PrecisionFailure(Cause::kSingularBasis, "the basis is singular");
    }
    const bool has_settled = key > last_key && is_unchanged(key, factor);
    store(key, factor);
    if (has_settled) return;
    previous = key;
  }
}

void Sweep::update(Index first_key, Index last_key) {
  const bool may_cancel = layout_.has_shape || purpose_ == Purpose::kCount;
  may_cancel ? eliminate<true>(first_key, last_key) : eliminate<false>(first_key, last_key);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
