#pragma once

#include <memory>
#include <vector>

#include "lp/basis/basis.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The check loss of rows that have no weight in the problem, kept up to date as theta moves. Each
// row must read one column. A step then costs about as much here as in the pivot.
class HeldOutLoss {
 public:
  HeldOutLoss() = default;
  HeldOutLoss(const HeldOutLoss&) = delete;
  HeldOutLoss& operator=(const HeldOutLoss&) = delete;
  virtual ~HeldOutLoss() = default;

  virtual void recompute(const Vector& theta) = 0;
  // theta moves by length * direction.
  virtual void move(const Direction& direction, Real length) = 0;
  [[nodiscard]] double value() const { return std::max(rounded(total_), 0.0); }

 protected:
  Real total_ = 0;
};

// `weights` has an entry for each observation. The result is null if it is empty.
std::unique_ptr<HeldOutLoss> make_held_out_loss(const Model& model,
                                                const std::vector<double>& weights);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
