#pragma once

#include <optional>

#include "model/costs.hpp"
#include "simplex/row_screen.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The ray along which one basic row leaves.
struct Edge {
  const Direction& direction;
  double orientation;  // theta moves along orientation * direction
  Real descent;        // the rate at which the objective starts to fall
  double least_rate;   // slower rows do not block
};

// How far an edge is followed.
struct Step {
  Real length = 0;
  Index entering = -1;
  Real rate = 0;  // at which the entering row's slack falls
};

// The primal side of a pivot: the slacks of the nonbasic rows, and the ratio test on them.
class Residuals {
 public:
  explicit Residuals(const Model& model);

  RowStates states;

  // Starts afresh once every slack in `states` has been recomputed.
  void reset();

  // Follows the edge while the objective falls. Every row that is crossed takes a part of the
  // descent; with no descent the first row stops the step. Empty if no row blocks.
  // A step that is returned must be taken before the next test, or the residuals reset.
  std::optional<Step> ratio_test(const Edge& edge, const Costs& costs, Real parameter);
  // The rows that the step passes, which change sides.
  [[nodiscard]] const std::vector<Index>& crossed() const { return crossed_; }
  // Moves the slacks. The statuses must be the new ones already.
  void advance(const Step& step, Index leaving);

  // Penalties and constraints that are nonbasic with a zero residual.
  [[nodiscard]] Index tied_structural_rows() const { return tied_structural_; }
  // Hands over the penalties and constraints that may have become tight or loose since last asked.
  void take_changed_rows(std::vector<Index>& rows);

 private:
  struct Crossing {
    Real closeness;
    Real gain;  // the part of the descent that it takes
    Index lane;
  };

  void measure(const Edge& edge);
  void scatter(const Direction& direction);
  Index long_step(Index nearest, Real descent, const Costs& costs, Real parameter);
  void store(Index row, Real slack, bool was_tied);
  void note_change(Index row);

  const Model& model_;
  Lanes lanes_;
  RowScreen screen_;
  std::vector<Index> lane_of_row_;  // for the rows that are not screened, during `scatter`
  std::vector<Crossing> crossings_;
  std::vector<Index> crossed_;
  Index entering_lane_ = -1;

  Index tied_structural_ = 0;
  std::vector<Index> changed_;
  std::vector<std::uint8_t> is_changed_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
