#pragma once

#include <vector>

#include "qp/ridge/trail.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {

// A trail, as the straight line between its ends and each knot's deviation from that line.
//
// A slack is affine in the trail's values. So at a knot it is its value on the chord, plus the
// product of its row with the deviation, which is at most the row's norm times `radius`.
struct Chord {
  // A knot's place on the chord is that along the course if `follows_course`, and otherwise the
  // nearest point.
  Chord(const Trail& trail, bool follows_course) {
    const Index size = trail.size();
    const Index last = trail.knots() - 1;
    const auto change = [&](Index knot) {
      Vector values(size);
      for (Index member = 0; member < size; ++member) {
        values[member] = trail.at(member, knot) - trail.at(member, 0);
      }
      return values;
    };
    const Vector whole = change(last);
    const Real length = follows_course ? trail.places[last] : whole.squaredNorm();
    for (Index knot = 1; knot < last; ++knot) {
      const Vector part = change(knot);
      const Real along = follows_course ? trail.places[knot] : part.dot(whole);
      shares.push_back(length > 0 ? std::clamp(rounded(along / length), 0.0, 1.0) : 0);
      deviations.emplace_back(part - Real{shares.back()} * whole);
      radius = std::max(radius, std::sqrt(rounded(deviations.back().squaredNorm())));
    }
  }

  // By knot, without the two ends.
  std::vector<double> shares;
  std::vector<Vector> deviations;
  double radius = 0;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
