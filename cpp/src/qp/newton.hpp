// What each precision's build of Newton's method offers. Any call may throw PrecisionFailure.
#pragma once

#include <memory>

#include "quantilepath/smooth.hpp"
#include "results/returned.hpp"

namespace quantilepath::detail {

// Each takes lambda in the user's units, and fills only the `pivots` of the statistics. The start
// is feasible, and the model must outlive the solver.
namespace standard::squares {
std::unique_ptr<smooth::Solver> newton(const Model& model, smooth::Loss loss,
                                       const Returned& start);
}
namespace extended::squares {
std::unique_ptr<smooth::Solver> newton(const Model& model, smooth::Loss loss,
                                       const Returned& start);
}
namespace widest::squares {
std::unique_ptr<smooth::Solver> newton(const Model& model, smooth::Loss loss,
                                       const Returned& start);
}

}  // namespace quantilepath::detail
