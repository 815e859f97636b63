#pragma once

#include <memory>
#include <vector>

#include "qp/face.hpp"
#include "qp/screen.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// An event happens as lambda falls: a working row's multiplier meets its bound, or another row's
// residual reaches zero.
struct Event {
  Real lambda;
  Index row = -1;
  Status status = kBasic;  // the row's new status
};

// Residuals and multipliers are linear in lambda and valid at its present value. So a row has an
// event just if it is violated at lambda = 0, and only that test needs a tolerance. A column that
// depends on the active ones, such as a twin, has a zero multiplier there and never enters.
class EventSearch {
 public:
  explicit EventSearch(Face& face);

  // The first event in (stop, lambda], or `stop` with no row. Of the events at `lambda` itself, it
  // takes the one of least index, which rules out cycling (Bland's rule).
  Event next(Real lambda, Real stop);

  // At lambda = 0, a column whose multiplier is lost in rounding may yet be distinct from the
  // active ones. Throws PrecisionFailure if so.
  void confirm_end();

  // Passes over a row whose event was rounding, until the working set changes.
  void dismiss(Index row) { dismissed_.push_back(row); }
  void reconsider() { dismissed_.clear(); }

 private:
  Event first_among(const std::vector<Index>& rows, Real lambda, Real stop);
  [[nodiscard]] Event leaving(Index row, const Line& multipliers, double noise) const;
  [[nodiscard]] Event joining(Index row, const RowSizes& sizes) const;

  Face& face_;
  const Model& model_;
  std::unique_ptr<Screen> screen_;
  double usual_step_ = 0.01;  // between events, as a fraction of lambda
  std::vector<Index> terms_, dismissed_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
