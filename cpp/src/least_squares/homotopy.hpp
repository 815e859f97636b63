#pragma once

#include "least_squares/events.hpp"
#include "model/monitor.hpp"
#include "quantilepath/least_squares.hpp"

namespace quantilepath::detail::standard::squares {

// Follows the optimal face down from lambda = infinity, and records the knots.
class Homotopy {
 public:
  Homotopy(Face& face, const least_squares::Options& options, least_squares::Knots& knots);

  // After Trouble, only the verified knots are left.
  void run(Monitor& monitor);

 private:
  void walk(Monitor& monitor);
  [[nodiscard]] double stopping_point() const;
  // Returns false if the path ends at the present knot instead.
  bool advance(Event& event);
  void pivot(const Event& event, const Edge& edge);
  void log(Index row, Status status);
  void evaluate_knot();
  void check_knot();
  [[nodiscard]] double penalty() const;
  void record_knot();
  void discard_unverified();

  Face& face_;
  const Model& model_;
  const least_squares::Options& options_;
  least_squares::Knots& knots_;
  EventSearch search_;
  const double unit_;  // of lambda
  const double lambda_max_;

  // The present knot. It is recorded on leaving, once it is known that the line bends there.
  double lambda_ = kInfinity;
  Vector knot_, base_above_;
  double knot_loss_ = 0;
  double knot_penalty_ = 0;
  Index knot_df_ = 0;
  Index knot_dimension_ = 0;
  Index df_above_ = 0;
  Offset pivots_here_ = 0;

  Index pivots_since_refinement_ = 0;
  bool is_check_due_ = true;
  std::size_t verified_ = 0;
};

}  // namespace quantilepath::detail::standard::squares
