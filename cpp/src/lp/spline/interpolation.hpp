#pragma once

#include "lp/spline/sweep.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Solves for one of a basis's two splines (see row_polynomials.hpp), by forward and back
// substitution through its sweep. The solution decays with the distance from its sources, and each
// pass stops once it is negligible.
class Interpolation {
 public:
  // A source is an entry of the right-hand side. At an event that holds the spline, it is the
  // spline's value there; at any other key, it is a forced jump.
  struct Source {
    Index key;
    Real amount;
  };

  Interpolation(const Model& model, const Events& events, Side side);

  // Call this when the events from `first_key` to `last_key` have changed. Throws PrecisionFailure
  // if the system is singular.
  void update(Index first_key, Index last_key) { sweep_.update(first_key, last_key); }

  // There must be at least one source, and their keys must rise. `out.jumps` gets the jumps at the
  // events, not the forced ones.
  void solve(const std::vector<Source>& sources, Spline& out);

 private:
  // The forward pass's state after an event.
  struct Visit {
    Index key;
    Polynomial particular;  // a solution so far, zero at the free polynomials' degrees
    Polynomial removed;     // by degree, the multiples of them that were subtracted
    Real miss;              // the held value less that of the solution so far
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
