#pragma once

#include "quantilepath/results.hpp"

namespace quantilepath::detail {

// Appends to `upper` the record of the stretch that begins at the lambda at which it ends. If the
// two stand on the same vertex there, that vertex becomes one segment.
void join(PathRecord& upper, const PathRecord& lower, bool is_same_vertex);

// Drops the first segment, other than segment 0, whose df is above the limit, and all after it.
void cut_at_df(PathRecord& record, double max_df);

}  // namespace quantilepath::detail
