#pragma once

#include "lp/basis/basis.hpp"
#include "lp/simplex/candidates.hpp"
#include "lp/simplex/move_metric.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Keeps the observations nearest to the fit packed in the first candidates, and proves that no
// other can block a step.
//
// By Cauchy-Schwarz a row cannot reach zero before theta has moved by slack / reach. A level holds
// the rows for which that is below its radius, so the rest can be forgotten while theta stays in
// that ball. Levels nest; leaving a ball costs a pass over the next level up, not over all rows.
//
// Among degenerate pivots that proof is both weak and needless. It is weak because the perturbed
// theta grows without bound before the vertex is left. It is needless because a tied row that is
// missed still has a zero residual, and is merely perturbed anew.
class RowScreen {
 public:
  RowScreen(const Model& model, RowStates& states, Candidates& candidates);

  // Starts afresh from slacks that are all up to date.
  void reset();

  // The ball is for the worst direction; in a typical one theta can go further by the root of the
  // number of moving columns. An optimistic screen allows this share of that, and may miss rows.
  void set_optimism(double share) { optimism_ = share; }
  [[nodiscard]] bool has_missed_rows() const { return has_missed_rows_; }

  // Writes each packed row's product with the direction to its candidate's rate.
  void measure(const Direction& direction);
  // Takes the step if no row outside the candidates can block it. If one might, it rebuilds the
  // working set, and the direction must be measured again.
  bool try_step(const Direction& direction, Real step);
  [[nodiscard]] bool holds_all_rows() const { return depth_ == 0 || is_local_; }

  // The candidate, which held this row, is vacant.
  void release(Index candidate, Index row);
  void add(Index row, Real slack);

 private:
  struct Level {
    std::vector<Index> rows;
    Real radius = 0;
    Vector moved;              // since it was built, less what the levels within it hold
    Offset trusted_until = 0;  // the step up to which it serves degenerate pivots without proof
  };

  void rebuild(Index wanted);
  void push_level(Index wanted);
  void pop_level();
  void refill_candidates();
  void store_candidates();
  bool gather_local_rows(const Direction& direction);
  void move_slack(Index row, Real fitted, double tie);
  void measure_sparse_rows(const Direction& direction);
  void pack(Index candidate, Index first, Index columns);
  void match_columns(const Direction& direction);
  void admit_columns(const Direction& direction);
  void shrink_radii();
  [[nodiscard]] Real room_left(Index depth);
  [[nodiscard]] bool is_trusted(const Level& level) const {
    return steps_ < level.trusted_until && optimism_ == 0 && !RowStates::is_real(level.radius);
  }
  [[nodiscard]] double target_lifetime() const;
  [[nodiscard]] double stretch() const {
    return std::max(optimism_ * std::sqrt(metric_.dimensions(moving_)), 1.0);
  }

  const Model& model_;
  RowStates& states_;
  Candidates& candidates_;
  RowReader reader_;
  MoveMetric metric_;
  SparseMatrix by_column_;  // the observations, unless they are packed

  std::vector<Level> levels_;  // the first holds every row
  Index depth_ = 0;
  std::vector<std::uint8_t> depth_of_row_;
  std::vector<Real> sample_;
  Vector trial_;

  Panel packed_;
  std::vector<Index> packed_columns_;
  std::vector<std::uint8_t> is_packed_;
  std::vector<Index> vacant_;

  double optimism_ = 0;
  bool has_missed_rows_ = false;
  bool is_stale_ = true;
  bool is_local_ = false;  // the last direction moves no row outside the candidates
  Index moving_ = 0;       // columns, in the last direction
  double usual_size_ = 0;
  Index wanted_ = 0;
  Index lifetime_ = 0;  // steps since the working set was built
  Offset steps_ = 0;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
