#pragma once

#include <vector>

#include "qp/sparse/forest_face.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// Whether the arcs join each node to the next, and all have the same price and the same sides.
bool is_even_chain(const Network& network);

// On such a chain, pieces only ever merge as lambda rises from 0 (Friedman, Hastie, Höfling and
// Tibshirani, 2007). So one pass upwards finds every event, in n log n time whatever the data.
class ChainFace final : public ForestFace {
 public:
  using ForestFace::ForestFace;

  bool start() override;
  void release(Index term) override;
  [[nodiscard]] bool is_tight(Index /*term*/, Real /*lambda*/) const override { return false; }

 private:
  // By arc, what its release brings.
  std::vector<Status> side_;
  std::vector<Real> added_curvature_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
