#pragma once

#include <memory>
#include <vector>

#include "base/monitor.hpp"
#include "lp/simplex/start.hpp"
#include "quantilepath/results.hpp"
#include "results/recorder.hpp"

namespace quantilepath::detail {

// A walk pauses at the first checkpoint by which it has taken so many pivots, and at which its
// basis has so many general (not unit) rows.
struct Pause {
  Offset pivots = kAnyPivots;
  Index general_rows = 0;
};

// The solver in one precision. Any call may throw PrecisionFailure, after which the engine must not
// be used again.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  // Goes to an optimum at `parameter`. With `least_slope`, it is the one that stays optimal just
  // above the parameter: in lambda, the one with the least penalty.
  virtual void optimise(const Start& start, double parameter, bool least_slope) = 0;
  // Takes a basis that was optimal at `parameter`, for `solution` or `walk` to go on from.
  virtual void restore(std::vector<Status> status, double parameter) = 0;
  [[nodiscard]] virtual const std::vector<Status>& status() const = 0;
  // Describes and certifies the vertex.
  virtual Solution solution() = 0;

  // Follows the path down from the vertex. Moves `verified` along as it goes, and returns whether
  // the path is complete.
  virtual bool walk(Recorder& recorder, Recorder::Mark& verified, Pause pause) = 0;
};

// Rebuilds a path's coefficients from its log of pivots.
class Replay {
 public:
  Replay() = default;
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  virtual ~Replay() = default;

  // Writes the coefficients of the vertex after `log_size` entries of the log. `log_size` may not
  // fall from one call to the next.
  virtual void coefficients(Offset log_size, double* out) = 0;
};

// What each precision's build of the solver offers.
struct Solver {
  std::unique_ptr<Engine> (*make_engine)(const Model&, const Objective&, Monitor&);
  std::unique_ptr<Replay> (*make_replay)(const Model&, const PathRecord&, Monitor&);
};

namespace standard {
Solver solver();
}
namespace extended {
Solver solver();
}
namespace widest {
Solver solver();
}

inline Solver solver_in(Precision precision) {
  if (precision == kStandard) return standard::solver();
  return precision == kExtended ? extended::solver() : widest::solver();
}

}  // namespace quantilepath::detail
