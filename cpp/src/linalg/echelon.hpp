#pragma once

#include <utility>
#include <vector>

#include "base/real.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The rank of a growing set of dense vectors, by Gaussian elimination with partial pivoting.
class Echelon {
 public:
  [[nodiscard]] Index rank() const { return count(rows_); }

  // Returns whether the vector is independent of the earlier ones: whether, once they have been
  // eliminated from it, some entry is larger than `noise`.
  bool add(Vector vector, double noise) {
    for (const auto& [pivot, earlier] : rows_) vector -= earlier * Real{vector[pivot]};
    Index pivot = 0;
    if (!(vector.cwiseAbs().maxCoeff(&pivot) > noise)) return false;
    rows_.emplace_back(pivot, vector / vector[pivot]);
    return true;
  }

 private:
  std::vector<std::pair<Index, Vector>> rows_;  // each with the place of its 1
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
