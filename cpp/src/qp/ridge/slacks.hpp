// The ratio test of the homotopy, over residuals and multipliers alike.
#pragma once

#include <utility>

#include "base/kernels.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {

// The slack of a row that has just changed its status. It is zero, even beside a perturbation.
inline constexpr double kNoSlack = kSmallestPerturbation;

// Positive numbers that fall at known rates. Spare places do not fall.
class Slacks {
 public:
  explicit Slacks(Index capacity)
      : slack(Vector::Ones(padded(capacity + 1))), fall(Vector::Zero(slack.size())), speed_(fall) {}

  void push(Real value) { slack[size++] = value; }
  // The last takes its place.
  void remove(Index at) {
    swap(at, --size);
    clear(size);
  }
  void clear(Index at) {
    slack[at] = 1;
    fall[at] = 0;
  }
  void swap(Index first, Index second) {
    std::swap(slack[first], slack[second]);
    std::swap(fall[first], fall[second]);
  }

  // The reciprocal of the step at which the first slack reaches zero; zero if none does.
  Real largest_speed() {
    const Index length = padded(size);
    speed_.head(length) = fall.head(length).cwiseQuotient(slack.head(length));
    return largest_value(speed_.data(), size);
  }
  [[nodiscard]] Index find_speed(Real speed) const {
    return find_value(speed_.data(), size, speed);
  }

  // A slack that has cancelled is tied with the one that ended the step, and gets a perturbation.
  void advance(Real step, const Real* perturbations) {
    Real* slacks = slack.data();
    const Real* falls = fall.data();
    QUANTILEPATH_INDEPENDENT
    for (Index at = 0, length = padded(size); at < length; ++at) {
      const Real next = slacks[at] - step * falls[at];
      const Real fresh = perturbations[at];
      slacks[at] = next > kTolerance.squares_tie * slacks[at] ? next : fresh;
    }
  }

  Vector slack, fall;
  Index size = 0;

 private:
  Vector speed_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
