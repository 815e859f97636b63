// One fit on the face of a linear trend, by an active-set method that moves many kinks at a time.
// It may cycle, though seldom, so it gives up after some rounds and leaves the fit to the path.
#include <algorithm>

#include "qp/sparse/hat_face.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// In each run of points whose multipliers pass one bound, the worst becomes a kink.
Index HatFace::add_kinks(Index piece, Real lambda, std::vector<Real>& work) {
  const Index last = kinks_[piece].next;
  find_multipliers(piece, lambda, work);
  const Real limit = lambda * price_;
  const double noise =
      kSquaresNoise * size_of(piece) * rounded(kinks_[piece].sums.squared_norm(1, 1));
  Index added = 0;
  for (Index point = piece + 1, worst = -1; point < last; ++point) {
    const Status side = work[point] > 0 ? kUpper : kLower;
    const double lever = std::min(points_[point] - points_[piece], points_[last] - points_[point]);
    if (!allows(side) || abs(work[point]) <= limit * (1 + kSquaresNoise) + noise * lever) {
      worst = -1;
    } else if (worst < 0 || status[worst] != side) {
      status[worst = point] = side;
      ++added;
    } else if (abs(work[point]) > abs(work[worst])) {
      status[std::exchange(worst, point)] = kBasic;
      status[point] = side;
    }
  }
  return added;
}

// On the way from the last trend whose kinks all had their sides, with the sizes `before`, to the
// present one, some kinks pass through zero. This removes each that does so before its neighbours,
// since that may spare them. Returns whether there was any.
bool HatFace::remove_kinks(Real lambda, std::vector<Real>& before) {
  constexpr Index kNeighbours = 2;
  std::vector<Index> all;
  std::vector<Real> sizes;
  std::vector<double> steps;
  for (Index kink = kinks_[0].next; kink < end_; kink = kinks_[kink].next) {
    const Real size = sign_of(status[kink]) * fall_of_slope(kink).at(lambda);
    const Real old = before[kink];
    all.push_back(kink);
    sizes.push_back(size);
    steps.push_back(size > kink_noise(kink) ? kInfinity
                                            : (old > size ? rounded(old / (old - size)) : 0));
  }
  bool has_removed = false;
  for (Index at = 0; at < count(all); ++at) {
    const auto first = steps.begin() + std::max(at - kNeighbours, 0);
    const auto last = steps.begin() + std::min(at + kNeighbours + 1, count(all));
    if (steps[at] == kInfinity || std::min_element(first, last) != steps.begin() + at) continue;
    const Kink& kink = kinks_[all[at]];
    LineSums& sums = kinks_[kink.previous].sums;
    sums = joined(sums, kink.sums, Shares(points_, kink.previous, all[at], kink.next));
    kinks_[kink.previous].next = kink.next;
    kinks_[kink.next].previous = kink.previous;
    status[all[at]] = kBasic;
    before[all[at]] = 0;
    has_removed = true;
  }
  for (Index at = 0; at < count(all) && !has_removed; ++at) before[all[at]] = sizes[at];
  dimension = count(all) + 2;
  return has_removed;
}

bool HatFace::move_to(Real lambda, Monitor& monitor) {
  constexpr int kMostRounds = 150;
  // At lambda = 0, only the path finds the least penalty across points without weight.
  const std::vector<Real>& mass = series_.mass;
  if (lambda == 0 && std::find(mass.begin(), mass.end(), Real{0}) != mass.end()) return false;
  std::vector<Real> work(kinks_.size());
  std::vector<Real> sizes(kinks_.size(), Real{0});
  for (int round = 0; round < kMostRounds; ++round) {
    monitor.look();
    link_kinks();
    while (remove_kinks(lambda, sizes)) find_values();
    Index added = 0;
    for (Index piece = 0; piece < end_; piece = kinks_[piece].next) {
      added += add_kinks(piece, lambda, work);
    }
    if (added == 0) return true;
  }
  return false;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
