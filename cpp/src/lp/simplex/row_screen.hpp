#pragma once

#include "lp/simplex/move_metric.hpp"
#include "lp/simplex/observation_screen.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// A screen that proves that no observation outside its working set can block a step. Portnoy and
// Koenker's preprocessing likewise sets aside the rows that are far from the fit.
//
// By Cauchy-Schwarz, a row's residual cannot reach zero before theta has moved by slack / reach
// (see MoveMetric), which is called the row's key. A level holds the rows whose key is below its
// radius, so the others can be ignored while theta stays in a ball of that radius. Levels nest, so
// leaving a ball costs a pass over the next larger level, not over all rows.
//
// Among degenerate pivots that proof is both weak and needless. It is weak because the perturbed
// theta grows without bound before the vertex is left. It is needless because a degenerate row that
// is missed still has a zero residual, and is merely perturbed anew.
class RowScreen final : public ObservationScreen {
 public:
  RowScreen(const Model& model, RowStates& states, Candidates& candidates);

  void reset() override;

  // The ball allows for the worst direction. In a typical one, theta can go sqrt(moving columns)
  // times as far. An optimistic screen stretches the radius by `optimism` times that factor, and
  // may miss rows.
  void set_optimism(double optimism) override { optimism_ = optimism; }
  [[nodiscard]] bool has_missed_rows() const override { return has_missed_rows_; }

  void measure(const Direction& direction) override;
  bool try_step(const Direction& direction, Real step) override;
  [[nodiscard]] bool holds_all_rows() const override { return depth_ == 0 || is_local_; }
  void release(Index slot, Index row) override;
  void add(Index row, Real slack) override;

 private:
  struct Level {
    std::vector<Index> rows;
    Real radius = 0;
    Vector moved;              // theta's move since it was built, less the inner levels' moves
    Offset trusted_until = 0;  // until this step, degenerate pivots need no proof
  };

  void rebuild(Index wanted);
  void push_level(Index wanted);
  void pop_level();
  void refill_candidates();
  void store_candidates();
  bool gather_local_rows(const Direction& direction);
  void move_slack(Index row, Real fitted, double tie);
  void measure_sparse_rows(const Direction& direction);
  void pack(Index slot, Index first, Index columns);
  void match_columns(const Direction& direction);
  void pack_dense_column(Index k);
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
  Index moving_ = 0;       // how many columns the last direction moves
  double usual_size_ = 0;
  Index wanted_ = 0;
  Index lifetime_ = 0;  // steps since the working set was built
  Offset steps_ = 0;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
