#pragma once

#include "lp/simplex/residuals.hpp"
#include "lp/spline/blocks.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The residuals of a trend filter. A block of value rows is *opened*, which makes its rows
// candidates in the ratio test, only if the step could use up its least slack. The other blocks
// stay *closed*, and just note how the fit has moved.
class SplineResiduals final : public Residuals {
 public:
  explicit SplineResiduals(const Model& model);

 private:
  // The observations, or a run of constraints. Their rows are consecutive.
  struct Run {
    Index first_row;
    Index degree;
    Blocks blocks;
    std::vector<Polynomial> waiting;  // the fit's move that each block's slacks have yet to see
    std::vector<Real> least_slack;
    std::vector<double> least_unit, largest_unit;  // of each block's rows
  };
  // The part of a block that lies in one piece of the direction.
  struct Part {
    Run* run;
    Index block, first, last;
    Index piece;
  };
  struct Closed {
    Part part;
    Real safe_length;  // no shorter step can reach a row of this part
    Polynomial direction;
  };
  struct Opened {
    Part part;
    Index first_candidate;
  };

  void forget_candidates() override;
  void fill_candidates(const Edge& edge) override;
  bool try_step(const Edge& edge, Real length) override;
  [[nodiscard]] bool holds_all_rows() const override { return closed_.empty(); }
  [[nodiscard]] double rate_scale(const Edge& edge, Index candidate) const override;
  void move_slacks(const Edge& edge, const Step& step, Index leaving) override;

  void add_run(const Sequence& sequence);
  [[nodiscard]] Real unit(Index row) const {
    return model_.is_penalty_or_constraint(row) ? units_[row - model_.first_penalty] : Real{1};
  }
  void add_penalty_or_constraint_candidate(const Edge& edge, Index row, Real rate, double scale);
  void consider(const Edge& edge, const Part& part);
  void prefer_nearest_constraint(const Edge& edge, Index key);
  void open_within(const Edge& edge, Real length, Index first_candidate);
  void open(const Edge& edge, const Part& part);
  void open_observations(const Edge& edge, const Part& part);
  void open_constraints(const Edge& edge, const Part& part);
  void catch_up(Run& run, Index block);
  void find_least_slack(Run& run, Index block);
  void open_leaving_row(const Edge& edge, Real length, Index leaving);

  std::vector<Real> units_;
  std::vector<Run> runs_;  // the observations first
  std::vector<Closed> closed_;
  std::vector<Opened> opened_;
  std::vector<Index> penalty_or_constraint_candidates_;
  std::vector<double> tie_scale_;  // by candidate, of the penalties and constraints
  Real opened_within_ = 0;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
