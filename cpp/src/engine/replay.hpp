#pragma once

#include "engine/engine.hpp"
#include "numeric/real.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

std::unique_ptr<Replay> make_replay(const Model& model, const PathRecord& record, Monitor& monitor);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
