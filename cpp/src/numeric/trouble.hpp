#pragma once

#include <stdexcept>

namespace quantilepath::detail {

// The working precision cannot vouch for what comes next. The caller goes back to the last
// verified point and tries again in extended precision.
struct Trouble : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A refresh has found a constraint violated, and has marked it so. That can be repaired.
struct LostFeasibility : Trouble {
  using Trouble::Trouble;
};

}  // namespace quantilepath::detail
