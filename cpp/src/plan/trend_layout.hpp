#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "problem/programme.hpp"

namespace quantilepath::detail {

// Rows of one degree, in the order of their keys.
struct Sequence {
  Index degree = 0;
  std::vector<Index> rows;
  std::vector<Index> before;  // for each key, and for the end: how many of the rows come earlier
};

// A trend is then a discrete spline, and all rows lie along one line. A row's *key* is its number
// in the order along that line, counted from 1. A row of degree `order + 1` is a *jump row*: it
// measures by how much the leading coefficient jumps at its key. A constraint of that degree shares
// the key of the penalty that it repeats. Any other row is a *value row*: it reads a value, a slope
// or a curvature of the piece that it lies in.
struct TrendLayout {
  static constexpr Index kHighestOrder = 3;

  // A station is what stands at a key: its row, and that row's place on the line. For a jump, `row`
  // is the penalty.
  struct Station {
    double centre;  // the point at the middle of the row
    Index row;
    Index degree;
    double gap;  // from the centre to its nearer neighbour
  };

  [[nodiscard]] bool is_jump(Index key) const { return stations[key].degree > order; }
  [[nodiscard]] double centre(Index key) const { return stations[key].centre; }

  Index order = 0;
  std::vector<double> points;  // scaled so that their mean spacing is about 1
  std::vector<Station> stations;
  std::vector<Index> key_of_row;   // 0 for an artificial row that is not in `artificials`
  std::vector<Index> artificials;  // the `order + 1` that hold the first polynomial
  double lowest_constant = 0;      // the range of constant trends that are feasible
  double highest_constant = 0;
  bool has_shape = false;  // whether some value row reads a slope or a curvature

  Sequence observations, jump_rows;
  // The constraints that are value rows, as runs of consecutive rows of one degree.
  std::vector<Sequence> constraint_runs;

  // Each row has a fixed position in the basis, which is vacant while the row is nonbasic. First
  // come the rows that read a value. Then come those whose multipliers can be sums over the earlier
  // rows, each sequence in whole blocks: the jump rows, and the runs of slopes and curvatures.
  static constexpr Index kBlock = 64;
  std::vector<Index> position_of_row;
  Index first_summed_position = 0;
  Index positions = 0;
};

// Null unless the programme is such a trend.
std::unique_ptr<const TrendLayout> find_trend(const Programme& programme);

}  // namespace quantilepath::detail
