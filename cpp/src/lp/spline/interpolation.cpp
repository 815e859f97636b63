#include "lp/spline/interpolation.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

Interpolation::Interpolation(const Model& model, const Events& events, Side side)
    : model_(model),
      layout_(*model.plan.trend),
      events_(events),
      sweep_(model, events, side, Sweep::Purpose::kSolve),
      // A long piece can magnify a dropped remainder by its length to the power of the order.
      negligible_(kTolerance.drop / std::pow(model.columns, layout_.order)) {}

void Interpolation::solve(const std::vector<Source>& sources, Spline& out) {
  substitute_forwards(sources);
  substitute_back(sources, out);
}

void Interpolation::substitute_forwards(const std::vector<Source>& sources) {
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
    const Polynomial arrived = particular;
    if (!is_end && !sweep_.is_knot(key)) {
      if (source != sources.end() && source->key == key) visit.miss = (source++)->amount;
      visit.miss -= (particular * value_weights(model_, key, layout_.centre(key))).sum();
      particular += sweep_.spent(key) * visit.miss;
    }
    peak_ = larger(peak_, particular.abs().maxCoeff());
    // Past the last event, the free polynomials of the event before must cancel the sources.
    const Sweep::Degrees degrees = sweep_.degrees(is_end ? previous : key);
    for (Index degree = layout_.order; degree >= 0; --degree) {
      if (!Sweep::has(degrees, degree)) continue;
      visit.removed[degree] = particular[degree];
      particular -= (is_end ? shifted(sweep_.free(previous, degree), distance(previous, centre_key))
                            : sweep_.free(key, degree)) *
                    visit.removed[degree];
    }
    // An error does not fade along a flat stretch, so a coefficient that has cancelled to rounding
    // error is made exactly zero.
    if (layout_.has_shape) {
      particular = (particular.abs() > arrived.abs() * Real{kTolerance.drop}).select(particular, 0);
    }
    visit.particular = particular;
    visits_.push_back(visit);
    if (is_end || (source == sources.end() && particular.abs().maxCoeff() <= negligible_ * peak_)) {
      return;
    }
    previous = key;
  }
}

// Turns the amounts of the free polynomials after a knot into those before it. Returns the jump.
Real Interpolation::undo_knot(Index key, Polynomial& amounts) const {
  const Polynomial multipliers = sweep_.multipliers(key);
  const Sweep::Degrees pivots = sweep_.pivots(key);
  Index degree = 0;
  while (!Sweep::has(pivots, degree)) ++degree;
  Real newer = std::exchange(amounts[degree], Real{0});
  for (++degree; degree <= layout_.order; ++degree) {
    if (!Sweep::has(pivots, degree)) continue;
    const Real older = newer * multipliers[degree];
    newer = std::exchange(amounts[degree], older) - older;
  }
  return newer;
}

// Turns the amounts after a held value into those before it, which restores the free polynomial
// that it took away.
void Interpolation::undo_hold(Index key, Real miss, Polynomial& amounts) const {
  const Polynomial multipliers = sweep_.multipliers(key);
  Index degree = layout_.order;
  for (; !Sweep::has(sweep_.pivots(key), degree); --degree) {
    miss -= amounts[degree] * multipliers[degree];
  }
  amounts[degree] = miss * multipliers[degree];
}

void Interpolation::substitute_back(const std::vector<Source>& sources, Spline& out) {
  out.jumps.clear();
  out.pieces.assign(1, {visits_.back().key, 0, Polynomial::Zero()});
  auto source = sources.end();
  Polynomial amounts = Polynomial::Zero();  // by degree, of the free polynomials in the solution
  Index key = visits_.back().key;
  while (key > 0) {
    Real miss = 0;
    if (!visits_.empty()) {
      amounts -= visits_.back().removed;
      miss = visits_.back().miss;
      visits_.pop_back();
    }
    if (key < events_.end()) {
      sweep_.is_knot(key) ? out.jumps.push_back({key, undo_knot(key, amounts)})
                          : undo_hold(key, miss, amounts);
    }

    const Index previous = events_.before(key);
    Piece piece{previous, layout_.centre(previous), Polynomial::Zero()};
    if (!visits_.empty()) piece.polynomial = visits_.back().particular;
    for (Index degree = 0; degree <= layout_.order; ++degree) {
      if (Sweep::has(sweep_.degrees(previous), degree)) {
        piece.polynomial += sweep_.free(previous, degree) * amounts[degree];
      }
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
