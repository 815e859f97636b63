#include "spline/interpolation.hpp"

#include "numeric/trouble.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

// The monic polynomial that vanishes at a difference's inner points.
Polynomial inner_roots(const Model& model, Index row, double centre) {
  const TrendLayout& layout = *model.trend;
  Polynomial p{1, 0, 0, 0};
  for (Index inner = 1; inner <= layout.order; ++inner) {
    const Real root = Real{layout.points[row - model.first_penalty + inner]} - centre;
    p = Polynomial{0, p[0], p[1], p[2]} - p * root;
  }
  return p;
}

Real checked_reciprocal(Real pivot) {
  if (!(abs(pivot) > 0)) throw Trouble("the basis is singular");
  return Real{1} / pivot;
}

}  // namespace

Polynomial knot_polynomial(const Model& model, Index key) {
  const TrendLayout& layout = *model.trend;
  const Index row = layout.row_of_key[key];
  if (!model.is_observation(row)) return inner_roots(model, row, layout.centre_of_key[key]);
  Polynomial p = Polynomial::Zero();
  p[layout.order] = 1;
  return p;
}

Polynomial value_weights(const Model& model, Index key, double centre) {
  const TrendLayout& layout = *model.trend;
  const Index row = layout.row_of_key[key];
  if (model.is_observation(row)) {
    const Real x = Real{layout.centre_of_key[key]} - centre;
    return {1, x, x * x, x * x * x};
  }
  // The value is sum_j z_j p(x_j) for the inner roots' p, and the coefficients are the moments of
  // z, in reverse order and times signed binomials.
  const Polynomial roots = inner_roots(model, row, centre);
  Polynomial weights = Polynomial::Zero();
  for (Index power = 0; power <= layout.order; ++power) {
    const Real moment =
        power == 0 || power == layout.order ? roots[power] : roots[power] / layout.order;
    weights[layout.order - power] = power % 2 == 0 ? moment : -moment;
  }
  return weights;
}

Interpolation::Interpolation(const Model& model, const Events& events, Side side)
    : model_(model),
      layout_(*model.trend),
      events_(events),
      side_(side),
      // A long piece can magnify what is left by its length to the power of the order.
      negligible_(kTolerance.drop / std::pow(model.columns, layout_.order)),
      terms_(layout_.order + 1),
      is_term_(Polynomial::Zero()),
      factors_(place(events.end(), kMostFree), Real{0}),
      sizes_(events.end()) {
  is_term_.head(terms_).setOnes();
  sizes_[0] = static_cast<std::uint8_t>(side == Side::kFit ? terms_ : 0);
  for (Index degree = 0; degree < sizes_[0]; ++degree) factors_[place(0, 2 + degree) + degree] = 1;
}

void Interpolation::store(Index key, const Factor& factor) {
  sizes_[key] = static_cast<std::uint8_t>(factor.size);
  for (Index term = 0; term < terms_; ++term) {
    factors_[place(key, 0) + term] = factor.spent[term];
    factors_[place(key, 1) + term] = factor.multipliers[term];
    for (Index member = 0; member < factor.size; ++member) {
      factors_[place(key, 2 + member) + term] = factor.free[member][term];
    }
  }
}

void Interpolation::add_knot(Index key, Factor& factor) const {
  if (factor.size > layout_.order) throw Trouble("the basis is singular");
  Polynomial newer = knot_polynomial(model_, key);
  Index degree = layout_.order;
  for (Index member = factor.size++; member > 0; --member) {
    factor.free[member] = newer;
    newer = factor.free[member - 1] - newer;
    factor.multipliers[member - 1] = checked_reciprocal(newer[--degree]);
    newer *= factor.multipliers[member - 1];
    newer[degree] = 1;
  }
  factor.free[0] = newer;
}

void Interpolation::hold_value(Index key, Factor& factor) const {
  if (factor.size == 0) throw Trouble("the basis is singular");
  const Polynomial weights = value_weights(model_, key, layout_.centre_of_key[key]);
  factor.multipliers[0] = checked_reciprocal((factor.free[0] * weights).sum());
  factor.spent = factor.free[0] * factor.multipliers[0];
  for (Index member = 1; member < factor.size; ++member) {
    factor.multipliers[member] = (factor.free[member] * weights).sum();
    factor.free[member - 1] = factor.free[member] - factor.spent * factor.multipliers[member];
  }
  --factor.size;
}

void Interpolation::update(Index first_key, Index last_key) {
  Index previous = events_.before(first_key);
  Factor factor{{}, Polynomial::Zero(), Polynomial::Zero(), sizes_[previous]};
  for (Index member = 0; member < factor.size; ++member)
    factor.free[member] = free(previous, member);
  for (Index key = events_.after(previous); key < events_.end(); key = events_.after(key)) {
    for (Index member = 0; member < factor.size; ++member) {
      factor.free[member] = shifted(factor.free[member], distance(previous, key));
    }
    is_knot(key) ? add_knot(key, factor) : hold_value(key, factor);
    bool has_settled = key > last_key;
    for (Index member = 0; has_settled && member < factor.size; ++member) {
      const Polynomial before = free(key, member);
      has_settled =
          ((factor.free[member] - before).abs() <= before.abs() * Real{kTolerance.drop / 10}).all();
    }
    store(key, factor);
    if (has_settled) return;
    previous = key;
  }
}

void Interpolation::solve(const std::vector<Source>& sources, Spline& out) {
  sweep_forward(sources);
  sweep_back(sources, out);
}

void Interpolation::sweep_forward(const std::vector<Source>& sources) {
  visits_.clear();
  peak_ = 0;
  auto source = sources.begin();
  Index previous = events_.before(source->key);
  Polynomial particular = Polynomial::Zero();
  while (true) {
    const Index key = events_.after(previous);
    const Index centre_key = std::min(key, events_.end() - 1);
    particular = shifted(particular, distance(previous, centre_key));
    for (; source != sources.end() && source->key < key; ++source) {
      particular +=
          shifted(knot_polynomial(model_, source->key), distance(source->key, centre_key)) *
          source->amount;
    }
    const bool is_end = key == events_.end();
    Visit visit{key, {}, Polynomial::Zero(), 0};
    if (!is_end && !is_knot(key)) {
      if (source != sources.end() && source->key == key) visit.miss = (source++)->amount;
      visit.miss -= (particular * value_weights(model_, key, layout_.centre_of_key[key])).sum();
      particular += spent(key) * visit.miss;
    }
    peak_ = larger(peak_, particular.abs().maxCoeff());
    // Past the last event, what is free at the one before must make up for the sources.
    for (Index member = sizes_[is_end ? previous : key] - 1, degree = layout_.order; member >= 0;
         --member, --degree) {
      visit.removed[member] = particular[degree];
      particular -= (is_end ? shifted(free(previous, member), distance(previous, centre_key))
                            : free(key, member)) *
                    visit.removed[member];
    }
    visit.particular = particular;
    visits_.push_back(visit);
    if (is_end || (source == sources.end() && particular.abs().maxCoeff() <= negligible_ * peak_)) {
      return;
    }
    previous = key;
  }
}

void Interpolation::sweep_back(const std::vector<Source>& sources, Spline& out) {
  out.jumps.clear();
  out.pieces.assign(1, {visits_.back().key, 0, Polynomial::Zero()});
  auto source = sources.end();
  Polynomial shares = Polynomial::Zero();  // of the free polynomials in the solution
  Index key = visits_.back().key;
  while (key > 0) {
    Real miss = 0;
    if (!visits_.empty()) {
      shares -= visits_.back().removed;
      miss = visits_.back().miss;
      visits_.pop_back();
    }
    const Index previous = events_.before(key);
    const Index before = sizes_[previous];
    if (key < events_.end() && is_knot(key)) {
      const Polynomial ratios = multipliers(key);
      Real carried = 0;
      for (Index member = 0; member < before; ++member) {
        carried = shares[member] = (shares[member] - carried) * ratios[member];
      }
      out.jumps.push_back({key, std::exchange(shares[before], Real{0}) - carried});
    } else if (key < events_.end()) {
      const Polynomial ratios = multipliers(key);
      for (Index member = before - 1; member > 0; --member) {
        shares[member] = shares[member - 1];
        miss -= shares[member] * ratios[member];
      }
      shares[0] = miss * ratios[0];
    }

    Piece piece{previous, layout_.centre_of_key[previous], Polynomial::Zero()};
    if (!visits_.empty()) piece.polynomial = visits_.back().particular;
    for (Index member = 0; member < before; ++member) {
      piece.polynomial += free(previous, member) * shares[member];
    }
    const Real size = piece.polynomial.abs().maxCoeff();
    peak_ = larger(peak_, size);

    // Each forced jump since the previous event starts a piece of its own.
    while (source != sources.begin() && source[-1].key >= key) --source;
    const auto last_forced = source;
    while (source != sources.begin() && source[-1].key > previous) --source;
    const Index first_added = count(out.pieces);
    out.pieces.push_back(piece);
    for (auto forced = source; forced != last_forced; ++forced) {
      piece.first_key = forced->key;
      piece.polynomial +=
          shifted(knot_polynomial(model_, forced->key), distance(forced->key, previous)) *
          forced->amount;
      out.pieces.push_back(piece);
    }
    std::reverse(out.pieces.begin() + first_added, out.pieces.end());
    if (visits_.empty() && size <= negligible_ * peak_) {
      out.pieces.pop_back();
      break;
    }
    key = previous;
  }
  std::reverse(out.pieces.begin(), out.pieces.end());
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
