#pragma once

#include "engine/engine.hpp"
#include "numeric/trouble.hpp"
#include "quantilepath/errors.hpp"

namespace quantilepath::detail {

inline Precision above(Precision precision) { return static_cast<Precision>(precision + 1); }

inline Solver solver_in(Precision precision) {
  if (precision == kStandard) return standard::solver();
  return precision == kExtended ? extended::solver() : widest::solver();
}

// Returns work(precision), in the least precision from `least` on in which it can be verified.
template <class Work>
auto with_enough_precision(Precision least, Work work) {
  for (Precision precision = least;; precision = above(precision)) {
    try {
      return work(precision);
    } catch (const Trouble& trouble) {
      if (precision == kWidest) throw NumericalFailure(trouble.what());
    }
  }
}

}  // namespace quantilepath::detail
