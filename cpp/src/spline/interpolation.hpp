#pragma once

#include <array>
#include <cstdint>

#include "model/model.hpp"
#include "numeric/polynomial.hpp"
#include "spline/events.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Which of a basis's two splines is meant.
//
// The fit is a spline with knots at the nonbasic differences that passes through the basic
// observations. The multipliers are one too, sum_j z_j (y - x_j)^order over the observations so
// far: its knots are the basic observations, and it is held at the nonbasic differences.
enum class Side : std::uint8_t { kFit, kMultipliers };

// The polynomial whose multiple a knot at this key adds, about the key's centre.
Polynomial knot_polynomial(const Model& model, Index key);
// The weights on a polynomial's coefficients, about `centre`, that give its value at this key.
Polynomial value_weights(const Model& model, Index key, double centre);

// Solves for one of the two splines, by elimination along the line.
//
// At each event it keeps the polynomials that can continue a solution of the homogeneous
// equations so far. They have consecutive degrees up to the order, and are kept monic, which needs
// no choice of pivots and no scale. So the accuracy does not fall with the length of a piece, as
// that of differences does. Effects fade along the line, and each sweep stops when they have.
class Interpolation {
 public:
  // At an event that holds the spline, its value there; at any other key, a forced jump.
  struct Source {
    Index key;
    Real amount;
  };

  Interpolation(const Model& model, const Events& events, Side side);

  // The events from `first_key` to `last_key` have changed. Throws Trouble if singular.
  void update(Index first_key, Index last_key);

  // The sources must be in the order of their keys.
  void solve(const std::vector<Source>& sources, Spline& out);

 private:
  static constexpr Index kMostFree = TrendLayout::kHighestOrder + 1;

  struct Factor {
    std::array<Polynomial, kMostFree> free;  // after the event, by rising degree
    Polynomial spent;        // the free polynomial that a held value fixes, scaled to value 1
    Polynomial multipliers;  // that turn the free polynomials before into those after
    Index size;
  };
  // The forward sweep's state after an event.
  struct Visit {
    Index key;
    Polynomial particular;  // of lower degree than any free polynomial
    Polynomial removed;     // the multiples of those that were taken out of it
    Real miss;              // of the held value
  };

  [[nodiscard]] bool is_knot(Index key) const {
    return model_.is_observation(layout_.row_of_key[key]) == (side_ == Side::kMultipliers);
  }
  [[nodiscard]] Real distance(Index from, Index to) const {
    return Real{layout_.centre_of_key[to]} - layout_.centre_of_key[from];
  }
  [[nodiscard]] Offset place(Index key, Index slot) const {
    return (Offset{key} * (terms_ + 2) + slot) * terms_;
  }
  [[nodiscard]] Polynomial stored(Index key, Index slot) const {
    return Eigen::Map<const Polynomial>(&factors_[place(key, slot)]) * is_term_;
  }
  [[nodiscard]] Polynomial spent(Index key) const { return stored(key, 0); }
  [[nodiscard]] Polynomial multipliers(Index key) const { return stored(key, 1); }
  [[nodiscard]] Polynomial free(Index key, Index member) const { return stored(key, 2 + member); }
  void store(Index key, const Factor& factor);
  void add_knot(Index key, Factor& factor) const;
  void hold_value(Index key, Factor& factor) const;
  void sweep_forward(const std::vector<Source>& sources);
  void sweep_back(const std::vector<Source>& sources, Spline& out);

  const Model& model_;
  const TrendLayout& layout_;
  const Events& events_;
  Side side_;
  double negligible_;
  // The factors by key, each polynomial cut to its terms: on a long line a solve waits on memory.
  Index terms_;
  Polynomial is_term_;
  Buffer<Real> factors_;
  std::vector<std::uint8_t> sizes_;
  std::vector<Visit> visits_;
  Real peak_ = 0;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
