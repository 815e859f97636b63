#pragma once

#include <vector>

#include "base/monitor.hpp"
#include "qp/sparse/event_queue.hpp"
#include "qp/sparse/point.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// A number that is affine in lambda.
struct Affine {
  [[nodiscard]] Real at(Real lambda) const { return base + lambda * slope; }

  Real base = 0;
  Real slope = 0;
};

// A face whose structure lets a pivot recompute only the part of the solution that it changes, and
// lets the whole solution be rebuilt from the statuses in linear time.
//
// A face numbers the penalties and constraints in its own way, as terms. Their statuses and events
// mean what those of rows do; see qp/terms.hpp and qp/events.hpp.
class LocalFace {
 public:
  LocalFace() = default;
  LocalFace(const LocalFace&) = delete;
  LocalFace& operator=(const LocalFace&) = delete;
  virtual ~LocalFace() = default;

  // The minimiser on the face that `status` describes. It needs no start, and ends any walk.
  [[nodiscard]] virtual PrimalDual solve(Real lambda) = 0;
  // Sets the statuses and the dimension of the optimum at one lambda, in place of a walk.
  // Returns false if the face knows no such shortcut, or if that has failed.
  virtual bool move_to(Real /*lambda*/, Monitor& /*monitor*/) { return false; }

  // Moves to the optimum for infinite lambda. Returns false if that is not of a simple kind, with
  // no penalty and no aliased column.
  virtual bool start() = 0;
  // Takes a term that has an event out of the working set.
  virtual void release(Index term) = 0;
  // Puts a term into the working set. Returns false instead if its residual cannot vary.
  virtual bool bind(Index term) = 0;
  // Whether a term outside the working set has a zero residual there, but for rounding.
  [[nodiscard]] virtual bool is_tight(Index term, Real lambda) const = 0;

  std::vector<Status> status;
  EventQueue events;
  Real due = kInfinity;         // the caller takes all events from here up for simultaneous
  std::vector<Index> doubtful;  // terms outside the working set that may be tight for all lambda
  Index dimension = 0;
  Real curvature = 0;  // the squared norm of the fitted values' slope in lambda
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
