#pragma once

#include "engine/engine.hpp"
#include "numeric/trouble.hpp"
#include "quantilepath/errors.hpp"

namespace quantilepath::detail {

inline std::unique_ptr<Engine> make_engine(bool is_extended, const Model& model,
                                           const Objective& objective, Monitor& monitor) {
  return (is_extended ? extended::make_engine : standard::make_engine)(model, objective, monitor);
}

// Returns work(is_extended), in double precision if that can be verified.
template <class Work>
auto with_enough_precision(bool needs_extended, Work work) {
  for (bool is_extended = needs_extended;; is_extended = true) {
    try {
      return work(is_extended);
    } catch (const Trouble& trouble) {
      if (is_extended) throw NumericalFailure(trouble.what());
    }
  }
}

}  // namespace quantilepath::detail
