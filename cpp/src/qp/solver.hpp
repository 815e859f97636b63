// What each precision's build of the homotopy offers. Any call may throw PrecisionFailure.
#pragma once

#include <limits>
#include <vector>

#include "base/monitor.hpp"
#include "plan/model.hpp"
#include "quantilepath/least_squares.hpp"

namespace quantilepath::detail {

// A verified place on a least-squares path, from which any precision can go on.
struct SquaresCheckpoint {
  double lambda = std::numeric_limits<double>::infinity();  // infinite before the first one
  std::vector<Status> status;  // just below lambda; artificial rows count as basic
  std::size_t knots = 0;
  std::size_t log_size = 0;
  Index df_above = 0;
  bool is_recorded = false;  // whether the last of the knots lies here
};

struct SquaresTask {
  const Model& model;
  const least_squares::Options& options;
  const Solution* least_penalty;  // a feasible vertex of least penalty, unless zero is one
  Monitor& monitor;
  least_squares::Knots& knots;
  SquaresCheckpoint verified{};
};

struct SquaresSolver {
  // Goes on from the checkpoint for about `pivots` pivots, and moves it along. Returns whether the
  // path is complete.
  bool (*walk)(SquaresTask& task, Offset pivots);
  // `lambda` is in the user's units, and `status` has an entry for each of the model's rows.
  Solution (*certify)(const Model& model, const VectorView& coef, double lambda,
                      const std::vector<Status>& status);
};

inline double squares_lambda_unit(const Model& model) {
  return model.lambda_unit() * model.response_unit;
}
inline double squares_loss_unit(const Model& model) {
  return model.loss_unit() * model.response_unit;
}
inline double squares_penalty_unit(const Model& model) {
  return model.design.penalty_unit * model.response_unit;
}

namespace standard::squares {
SquaresSolver solver();
}
namespace extended::squares {
SquaresSolver solver();
}
namespace widest::squares {
SquaresSolver solver();
}

}  // namespace quantilepath::detail
