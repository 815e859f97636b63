// The paths of a cross-validation.
#pragma once

#include <vector>

#include "quantilepath/quantilepath.hpp"

namespace quantilepath {

struct FoldPath {
  Path path;
  /// The weighted check loss of the held-out rows at each segment. It is given where each row reads
  /// one coefficient, as in a trend, since rebuilding every segment would there cost far more than
  /// the path. It is empty for other designs, and if a held-out row has weight in the problem too.
  std::vector<double> held_out_loss;
};

/// `fit_path` on one thread, which also scores the rows that have weight in `held_out_weights`.
FoldPath fit_fold_path(const Problem& problem, const VectorView& held_out_weights,
                       const PathOptions& options);

}  // namespace quantilepath
