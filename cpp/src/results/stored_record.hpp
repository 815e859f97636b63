#pragma once

#include "plan/model.hpp"
#include "quantilepath/results.hpp"

namespace quantilepath::detail {

// Throws std::invalid_argument unless a walk on this model could have written the record, as far
// as one pass over it can tell. Every basis that the log leads to then has the right number of
// usable rows. Whether they are independent shows only when that basis is factorised.
void check_record(const Model& model, const PathRecord& record);

[[noreturn]] void refuse_record(const char* cause);

}  // namespace quantilepath::detail
