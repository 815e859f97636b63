#pragma once

#include <array>
#include <cstdint>

#include "lp/spline/events.hpp"
#include "lp/spline/row_polynomials.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Gaussian elimination of a spline's equations, from left to right.
//
// After each event it keeps the *free polynomials*: those that can continue a solution of the
// homogeneous equations so far. A knot adds one, and a held value takes one away. They are kept
// monic and of different degrees, which needs no scale and leaves no choice of pivots. So the
// accuracy does not fall with the length of a piece, as that of differences does.
class Sweep {
 public:
  // A set of degrees, with a bit for each.
  using Degrees = std::uint8_t;
  static bool has(Degrees degrees, Index degree) { return ((degrees >> degree) & 1) != 0; }

  enum class Purpose : std::uint8_t {
    kSolve,  // dependent equations are an error
    kCount,  // they are expected, and only the dimension of the solutions is wanted
  };

  Sweep(const Model& model, const Events& events, Side side, Purpose purpose);

  // Call this when the events from `first_key` to `last_key` have changed. Their effect fades along
  // the line, and the work stops once it is gone.
  void update(Index first_key, Index last_key);

  // The dimension of the solutions of the homogeneous equations. `forget` must have been called for
  // each knot that is no longer an event.
  [[nodiscard]] Index dimension() const;
  void forget(Index key) { set_spare(key, false); }

  [[nodiscard]] bool is_knot(Index key) const {
    return layout_.is_jump(key) == (side_ == Side::kFit);
  }
  // The free polynomials after an event, about its centre.
  [[nodiscard]] Degrees degrees(Index key) const { return marks_[key].degrees; }
  [[nodiscard]] Polynomial free(Index key, Index degree) const { return stored(key, 2 + degree); }

  // At a knot, the degrees whose free polynomials it replaced, and the one that it added. At a
  // held value, the degree that it took away.
  [[nodiscard]] Degrees pivots(Index key) const { return marks_[key].pivots; }
  // By degree, the multipliers that turned the free polynomials before into those after.
  [[nodiscard]] Polynomial multipliers(Index key) const { return stored(key, 1); }
  // The free polynomial that a held value took away, scaled to the value 1.
  [[nodiscard]] Polynomial spent(Index key) const { return stored(key, 0); }

 private:
  using ByDegree = std::array<Polynomial, TrendLayout::kHighestOrder + 1>;
  struct Marks {
    Degrees degrees = 0;
    Degrees pivots = 0;
    bool is_spare = false;  // a knot that added no free polynomial, and so ended a solution
  };
  struct Factor {
    ByDegree free;
    ByDegree terms;  // the sizes of what was summed in each coefficient
    Polynomial spent, multipliers;
    Degrees degrees, pivots;
  };

  [[nodiscard]] Offset place(Index key, Index slot) const {
    return (Offset{key} * (terms_ + 2) + slot) * terms_;
  }
  [[nodiscard]] Polynomial stored(Index key, Index slot) const {
    return Eigen::Map<const Polynomial>(&factors_[place(key, slot)]) * is_term_;
  }
  void store(Index key, const Factor& factor);
  [[nodiscard]] bool is_unchanged(Index key, const Factor& factor) const;
  void set_spare(Index key, bool is_spare);

  // With `kCancels`, a pivot can be zero without the equations being dependent.
  template <bool kCancels>
  void eliminate(Index first_key, Index last_key);
  // Each returns false if the event depends on those before.
  template <bool kCancels>
  bool add_knot(Index key, double gap, Factor& factor) const;
  template <bool kCancels>
  bool hold_value(Index key, Factor& factor) const;

  const Model& model_;
  const TrendLayout& layout_;
  const Events& events_;
  Side side_;
  Purpose purpose_;
  // The factors are stored by key, each polynomial cut to its `terms_` coefficients, because on a
  // long line a solve is limited by the speed of memory.
  Index terms_;
  Polynomial is_term_;
  Buffer<Real> factors_;
  std::vector<Marks> marks_;
  Index spare_knots_ = 0;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
