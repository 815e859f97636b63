#pragma once

#include <cstdint>
#include <string>

#include "base/types.hpp"
#include "quantilepath/problem.hpp"

namespace quantilepath::detail {

struct Shape {
  Index observations = 0;
  Index features = 0;
  Index penalties = 0;
  Index inequalities = 0;
  Index equalities = 0;
};

// Checks everything but the entries of the matrices, which are checked as they are read.
Shape validate(const Problem& problem);

void require(bool condition, const char* message);
void require_finite(const VectorView& vector, const char* name);
void require_weights(const VectorView& weights, std::int64_t size);
[[noreturn]] void refuse_entry(const char* name, double value, std::int64_t row,
                               std::int64_t column = -1);

}  // namespace quantilepath::detail
