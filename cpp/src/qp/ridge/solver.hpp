// What each precision's build of the homotopy under a ridge offers. Any call may throw
// PrecisionFailure or Unbounded.
#pragma once

#include <optional>
#include <vector>

#include "base/monitor.hpp"
#include "plan/model.hpp"
#include "results/knot_recorder.hpp"
#include "results/returned.hpp"

namespace quantilepath::detail {

// A feasible theta, from which the optimum at one t = 1 / lambda is sought.
struct RidgeStart {
  std::vector<double> theta;
  bool is_guess = false;  // whether it is near that optimum
};

struct RidgeTask {
  const Model& model;
  const PathOptions& options;
  Monitor& monitor;
  KnotRecorder& recorder;
  RidgeStart start;
  // The last verified point is `start`, at this t. Any precision can go on from there.
  std::optional<double> verified_t{};
};

struct RidgeSolver {
  // Goes on for about `pivots` pivots. Returns whether the path is complete.
  bool (*walk)(RidgeTask& task, Offset pivots);
  // `lambda` is in the user's units. If `given` is set, the solution is that one, which is proved
  // to be as good as the optimum.
  Solution (*solve)(const Model& model, const RidgeStart& start, double lambda,
                    const Returned* given, Monitor& monitor);
};

namespace standard::ridge {
RidgeSolver solver();
}
namespace extended::ridge {
RidgeSolver solver();
}
namespace widest::ridge {
RidgeSolver solver();
}

}  // namespace quantilepath::detail
