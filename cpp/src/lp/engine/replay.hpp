#pragma once

#include "base/real.hpp"
#include "lp/engine/engine.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

std::unique_ptr<Replay> make_replay(const Model& model, const PathRecord& record, Monitor& monitor);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
