#pragma once

#include <vector>

#include "base/kernels.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {

// The values that some coefficients, or some multipliers, have had at the knots of a window. Knot 0
// is where the window began.
class Trail {
 public:
  explicit Trail(Index most_members) : value(Vector::Zero(most_members)), rate(value) {
    history_.reserve(most_members + 1, 1);
  }

  [[nodiscard]] Index size() const { return count(members); }
  [[nodiscard]] Index knots() const { return count(places); }
  [[nodiscard]] Real at(Index member, Index knot) const { return history_(member, knot); }

  // Adds a member that has so far been `first + place * slope`, and returns its number.
  Index add(Index name, Real first, Real slope, Real place) {
    const Index member = size();
    members.push_back(name);
    for (Index knot = 0; knot < knots(); ++knot)
      history_(member, knot) = first + places[knot] * slope;
    value[member] = first + place * slope;
    rate[member] = slope;
    return member;
  }
  void advance(Real step) { value.head(size()) += step * rate.head(size()); }
  void record(Real place) {
    history_.reserve(count(value) + 1, knots() + 1);
    std::copy_n(value.data(), size(), history_.column(knots()));
    places.push_back(place);
  }

  std::vector<Index> members;  // the columns or rows
  std::vector<Real> places;    // of the knots along the course, from the window's beginning
  Vector value, rate;

 private:
  Panel history_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
