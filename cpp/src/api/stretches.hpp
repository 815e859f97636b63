#pragma once

#include <memory>
#include <optional>

#include "quantilepath/quantilepath.hpp"
#include "results/recorder.hpp"

namespace quantilepath::detail {

// The path in lambda, walked in stretches on several threads. The calling thread only reports
// progress. Empty if the stretches cannot be joined, which a single walk then has to settle.
std::optional<Path> trace_in_stretches(const std::shared_ptr<const Model>& model, Problem problem,
                                       const PathRange& range, const PathOptions& options);

}  // namespace quantilepath::detail
