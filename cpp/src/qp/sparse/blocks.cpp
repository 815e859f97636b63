#include "qp/sparse/blocks.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

LineSums line_sums(const Series& series, const std::vector<double>& points, Index first,
                   Index last) {
  LineSums sums;
  for (Index point = first; point < last; ++point) {
    const Shares shares(points, first, point, last);
    sums.left_mass += series.mass[point] * shares.left * shares.left;
    sums.cross_mass += series.mass[point] * shares.left * shares.right;
    sums.right_mass += series.mass[point] * shares.right * shares.right;
    sums.left_moment += series.moment[point] * shares.left;
    sums.right_moment += series.moment[point] * shares.right;
    sums.terms += std::abs(rounded(series.moment[point]));
  }
  return sums;
}

LineSums joined(const LineSums& before, const LineSums& after, const Shares& middle) {
  const Real mass = before.right_mass + after.left_mass;
  const Real moment = before.right_moment + after.left_moment;
  return {before.left_mass + (2 * before.cross_mass + mass * middle.left) * middle.left,
          middle.between(after.cross_mass, before.cross_mass) + mass * middle.left * middle.right,
          after.right_mass + (2 * after.cross_mass + mass * middle.right) * middle.right,
          before.left_moment + moment * middle.left,
          after.right_moment + moment * middle.right,
          before.terms + after.terms};
}

void sum_twice(const std::vector<double>& points, Index first, Index last,
               std::vector<Real>& residuals) {
  Real slope = 0;
  Real sum = 0;
  for (Index point = first + 1; point < last; ++point) {
    slope -= std::exchange(residuals[point], sum);
    sum += slope * (Real{points[point + 1]} - points[point]);
  }
  const Real tilt = sum / (Real{points[last]} - points[first]);
  for (Index point = first + 1; point < last; ++point) {
    residuals[point] -= tilt * (Real{points[point]} - points[first]);
  }
}

BlockTree::BlockTree(const Series& series, const std::vector<double>& points)
    : series_(series), points_(points), work_(points.size()) {
  constexpr Index kMostCut = 64;  // two for each level of the tree
  blocks_.reserve(2 * points.size() + kMostCut);
  root_ = build(0, count(points) - 1);
}

Index BlockTree::build(Index first, Index last) {
  if (last == first + 1) {
    blocks_.push_back({first, first, last, -1, -1, line_sums(series_, points_, first, last)});
    return count(blocks_) - 1;
  }
  const Index middle = first + (last - first) / 2;
  const Index left = build(first, middle);
  const Index block = join(left, build(middle, last));
  find_bounds(blocks_[block]);
  return block;
}

Index BlockTree::join(Index left, Index right) {
  Block block{blocks_[left].first, blocks_[left].last, blocks_[right].last, left, right, {}};
  block.sums = joined(blocks_[left].sums, blocks_[right].sums,
                      Shares(points_, block.first, block.middle, block.last));
  blocks_.push_back(block);
  return count(blocks_) - 1;
}

// Any line gives valid bounds. That of least squares gives the tightest, if the data fix it well.
void BlockTree::find_bounds(Block& block) {
  constexpr double kWellFixed = 1e-4;
  const LineSums& sums = block.sums;
  const Real mass = sums.squared_norm(1, 1);
  const Real determinant = sums.left_mass * sums.right_mass - sums.cross_mass * sums.cross_mass;
  if (determinant > kWellFixed * mass * mass) {
    block.at_first =
        (sums.right_mass * sums.left_moment - sums.cross_mass * sums.right_moment) / determinant;
    block.at_last =
        (sums.left_mass * sums.right_moment - sums.cross_mass * sums.left_moment) / determinant;
  } else if (mass > 0) {
    block.at_first = block.at_last = (sums.left_moment + sums.right_moment) / mass;
  }
  const Real slope =
      (block.at_last - block.at_first) / (Real{points_[block.last]} - points_[block.first]);
  for (Index point = block.first + 1; point < block.last; ++point) {
    const Real value = block.at_first + slope * (Real{points_[point]} - points_[block.first]);
    work_[point] = series_.moment[point] - series_.mass[point] * value;
  }
  sum_twice(points_, block.first, block.last, work_);
  for (Index point = block.first + 1; point < block.last; ++point) {
    block.least = smaller(block.least, work_[point]);
    block.most = larger(block.most, work_[point]);
    work_[point] = series_.mass[point];
  }
  sum_twice(points_, block.first, block.last, work_);
  for (Index point = block.first + 1; point < block.last; ++point) {
    block.most_of_mass = larger(block.most_of_mass, work_[point]);
  }
  block.has_bounds = true;
}

Index BlockTree::cut(Index block, Index first, Index last) {
  while (blocks_[block].first != first || blocks_[block].last != last) {
    const Index middle = blocks_[block].middle;
    if (first < middle && middle < last) {
      const Index left = cut(blocks_[block].left, first, middle);
      return join(left, cut(blocks_[block].right, middle, last));
    }
    block = last <= middle ? blocks_[block].left : blocks_[block].right;
  }
  return block;
}

Index BlockTree::cover(Index first, Index last) {
  blocks_.resize(root_ + 1);
  return cut(root_, first, last);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
