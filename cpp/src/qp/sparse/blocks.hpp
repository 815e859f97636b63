// Sums over stretches of a series, for fits that are linear on each stretch.
#pragma once

#include <vector>

#include "qp/sparse/series.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// The normal equations of a line over the points from `first` up to but without `last`. The
// unknowns are the line's values at `first` and at `last`, which keeps them well conditioned.
struct LineSums {
  // The sums of the residuals times the share that each end has in their points.
  [[nodiscard]] Real left_residual(Real at_first, Real at_last) const {
    return left_moment - left_mass * at_first - cross_mass * at_last;
  }
  [[nodiscard]] Real right_residual(Real at_first, Real at_last) const {
    return right_moment - cross_mass * at_first - right_mass * at_last;
  }
  [[nodiscard]] Real squared_norm(Real at_first, Real at_last) const {
    return (left_mass * at_first + 2 * cross_mass * at_last) * at_first +
           right_mass * at_last * at_last;
  }

  Real left_mass = 0, cross_mass = 0, right_mass = 0;
  Real left_moment = 0, right_moment = 0;
  double terms = 0;  // the sum of the moments' magnitudes
};

// Where a point lies within a stretch: the shares that the two ends have in it. Each is worked out
// from its own distance, so that a small one keeps its digits.
struct Shares {
  Shares(const std::vector<double>& points, Index first, Index point, Index last) {
    const Real scale = 1 / (Real{points[last]} - points[first]);
    left = (Real{points[last]} - points[point]) * scale;
    right = (Real{points[point]} - points[first]) * scale;
  }
  [[nodiscard]] Real between(Real at_first, Real at_last) const {
    return left * at_first + right * at_last;
  }

  Real left, right;
};

LineSums line_sums(const Series& series, const std::vector<double>& points, Index first,
                   Index last);

// The sums over two adjacent stretches, which meet at `middle`.
LineSums joined(const LineSums& before, const LineSums& after, const Shares& middle);

// Adds up residuals twice along a stretch. The result is zero at both ends, and its slope falls by
// residuals[i] at each point i between them. It replaces the residuals there.
void sum_twice(const std::vector<double>& points, Index first, Index last,
               std::vector<Real>& residuals);

// A binary tree of stretches, which gives the sums over any stretch in logarithmic time.
class BlockTree {
 public:
  struct Block {
    Index first, middle, last;
    Index left, right;  // the two halves, or -1 if no point lies between the ends
    LineSums sums;
    // A line near the data, and bounds on `sum_twice` of its residuals and of the masses. A block
    // that `cover` has made has none of these.
    bool has_bounds = false;
    Real at_first = 0, at_last = 0;
    Real least = 0, most = 0, most_of_mass = 0;
  };

  BlockTree(const Series& series, const std::vector<double>& points);

  // A block for just this stretch. It lasts until the next call.
  Index cover(Index first, Index last);
  [[nodiscard]] const Block& operator[](Index block) const { return blocks_[block]; }

 private:
  Index build(Index first, Index last);
  Index cut(Index block, Index first, Index last);
  Index join(Index left, Index right);
  void find_bounds(Block& block);

  const Series& series_;
  const std::vector<double>& points_;
  std::vector<Block> blocks_;
  std::vector<Real> work_;
  Index root_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
