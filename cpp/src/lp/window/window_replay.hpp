#pragma once

#include "lp/engine/engine.hpp"

namespace quantilepath::detail {

// A replay in double precision that reaches nearby segments of a large dense basis through a
// tableau. It leaves all others to the ordinary replay.
std::unique_ptr<Replay> make_window_replay(const Model& model, const PathRecord& record,
                                           Monitor& monitor);

}  // namespace quantilepath::detail
