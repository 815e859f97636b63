#pragma once

#include <stdexcept>

namespace quantilepath::detail {

// The working precision cannot vouch for what comes next. The caller goes back to the last
// verified point and tries again in extended precision.
struct Trouble : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace quantilepath::detail
