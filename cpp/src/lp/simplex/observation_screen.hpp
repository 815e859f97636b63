#pragma once

#include "lp/basis/basis.hpp"
#include "lp/simplex/candidates.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Keeps a working set of the observations nearest to the fit in the first slots of the candidates.
class ObservationScreen {
 public:
  ObservationScreen() = default;
  ObservationScreen(const ObservationScreen&) = delete;
  ObservationScreen& operator=(const ObservationScreen&) = delete;
  virtual ~ObservationScreen() = default;

  // Starts afresh from slacks that are all up to date.
  virtual void reset() = 0;

  // See `Residuals`.
  virtual void set_optimism(double /*optimism*/) {}
  [[nodiscard]] virtual bool has_missed_rows() const { return false; }

  // Writes the product of each row of the working set with the direction to that candidate's rate.
  virtual void measure(const Direction& direction) = 0;
  // Takes the step unless a row outside the candidates might block it. In that case it rebuilds the
  // working set, and the direction must be measured again.
  virtual bool try_step(const Direction& direction, Real step) = 0;
  [[nodiscard]] virtual bool holds_all_rows() const = 0;

  // Notes that this slot, which held this row, is vacant.
  virtual void release(Index slot, Index row) = 0;
  virtual void add(Index row, Real slack) = 0;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
