#pragma once

#include <memory>
#include <vector>

#include "model/types.hpp"
#include "quantilepath/problem.hpp"

namespace quantilepath::detail {

class Model;

// Trend filtering: each observation reads one coefficient, in order, the penalties are the divided
// differences of degree `order + 1` over `points`, and there is nothing else.
//
// Observations and penalties then lie along one line. Keys number them in that order, from 1.
struct TrendLayout {
  static constexpr Index kHighestOrder = 3;

  Index order = 0;
  std::vector<double> points;  // scaled so that their mean spacing is about 1
  std::vector<Index> key_of_row, row_of_key;
  std::vector<double> centre_of_key;
  std::vector<Index> observations_before;  // each key, and the end
};

// Recognises a trend over `points`, or over evenly spaced ones if that is unset; else null.
std::unique_ptr<const TrendLayout> find_trend(const Model& model, const VectorView& points);

}  // namespace quantilepath::detail
