#pragma once

#include "qp/events.hpp"
#include "qp/solver.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// The homotopy, a parametric active-set method: it follows the optimal face down from lambda =
// infinity, and records the knots.
class Homotopy {
 public:
  // The face is the one of the task's checkpoint, or the optimum at infinity if it has none.
  Homotopy(Face& face, SquaresTask& task);

  // Stops at the first checkpoint after this many pivots. Returns whether the path is complete.
  bool run(Offset pivots);

 private:
  [[nodiscard]] std::vector<Status> status() const;
  void finish();
  [[nodiscard]] Real stopping_point() const;
  void leave_knot(Real next);
  // Returns false if the path ends at the present knot instead.
  bool advance(Event& event);
  void pivot(const Event& event, const Edge& edge);
  void log(Index row, Status status);
  void evaluate_knot();
  void check_knot();
  [[nodiscard]] double penalty() const;
  void record_knot();
  void set_checkpoint(Real next);

  Face& face_;
  const Model& model_;
  SquaresTask& task_;
  const least_squares::Options& options_;
  least_squares::Knots& knots_;
  EventSearch search_;
  const double unit_;  // of lambda
  const double lambda_max_;

  // The present knot. It is recorded on leaving, once it is known that the line bends there.
  Real lambda_ = kInfinity;
  Vector knot_, base_above_;
  double knot_loss_ = 0;
  double knot_penalty_ = 0;
  Index knot_df_ = 0;
  Index knot_dimension_ = 0;
  Index df_above_ = 0;
  Offset pivots_here_ = 0;
  bool is_recorded_ = false;

  Index pivots_since_refinement_ = 0;
  bool is_check_due_ = true;
  Offset pivots_ = 0;
  Offset verified_pivots_ = 0;  // at the last checkpoint
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
