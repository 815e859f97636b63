#pragma once

#include "base/monitor.hpp"
#include "results/recorder.hpp"

namespace quantilepath::detail {

// Walks the rest of a path, from its last verified point, in double precision. Only the rows and
// columns near their bounds take part in the pivots. They are called the window, and their part of
// the simplex tableau is kept. After each block of pivots all others are checked, and the window
// is chosen again. This may throw PrecisionFailure where an ordinary walk would not.
void walk_in_windows(const Model& model, const Objective& objective, Monitor& monitor,
                     Recorder& recorder, Recorder::Mark& verified);

}  // namespace quantilepath::detail
