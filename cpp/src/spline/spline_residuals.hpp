#pragma once

#include "simplex/residuals.hpp"
#include "spline/blocks.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The residuals of a trend filter. A block of observations enters the ratio test only if its
// least slack could be used up; the others just note how the fit has moved.
class SplineResiduals final : public Residuals {
 public:
  explicit SplineResiduals(const Model& model);

 private:
  struct Closed {
    Index block;
    Real safe_length;  // of a step along the edge
    Polynomial direction;
  };
  struct Range {
    Index first, last, lane;
  };

  void forget_lanes() override;
  void fill_lanes(const Edge& edge) override;
  bool try_step(const Edge& edge, Real length) override;
  [[nodiscard]] bool holds_all_rows() const override { return closed_.empty(); }
  [[nodiscard]] double rate_scale(const Edge& edge, Index lane) const override;
  void move_slacks(const Edge& edge, const Step& step, Index leaving) override;

  void open_within(const Edge& edge, Real length, Index first_lane);
  void open(const Edge& edge, Index block, Index first, Index last, const Polynomial& direction);
  void catch_up(Index block);
  void find_least_slack(Index block);

  Blocks blocks_;
  std::vector<Polynomial> waiting_;  // the fit's move that each block's slacks have yet to see
  std::vector<Real> least_slack_;
  std::vector<Closed> closed_;
  std::vector<Range> ranges_;
  Index knots_ = 0;  // they take the first lanes
  Real opened_within_ = 0;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
