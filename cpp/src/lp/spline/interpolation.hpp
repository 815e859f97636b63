#pragma once

#include "lp/spline/sweep.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Solves for one of a basis's two splines, by substitution forwards and back through its sweep.
// Effects fade along the line, and each pass stops when they have.
class Interpolation {
 public:
  // At an event that holds the spline, its value there; at any other key, a forced jump.
  struct Source {
    Index key;
    Real amount;
  };

  Interpolation(const Model& model, const Events& events, Side side);

  // The events from `first_key` to `last_key` have changed. Throws PrecisionFailure if singular.
  void update(Index first_key, Index last_key) { sweep_.update(first_key, last_key); }

  // There must be some sources, with rising keys. The jumps are those at the events.
  void solve(const std::vector<Source>& sources, Spline& out);

 private:
  // The forward pass's state after an event.
  struct Visit {
    Index key;
    Polynomial particular;  // a solution so far, without the degrees of the free polynomials
    Polynomial removed;     // by degree, the multiples of those that were taken out of it
    Real miss;              // of the held value
  };

  [[nodiscard]] Real distance(Index from, Index to) const {
    return Real{layout_.centre(to)} - layout_.centre(from);
  }
  void substitute_forwards(const std::vector<Source>& sources);
  void substitute_back(const std::vector<Source>& sources, Spline& out);
  Real undo_knot(Index key, Polynomial& amounts) const;
  void undo_hold(Index key, Real miss, Polynomial& amounts) const;

  const Model& model_;
  const TrendLayout& layout_;
  const Events& events_;
  Sweep sweep_;
  double negligible_;
  std::vector<Visit> visits_;
  Real peak_ = 0;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
