// Bad input throws std::invalid_argument, which names the field and the cause.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "quantilepath/results.hpp"

// An exception crosses shared libraries, and libc++ knows its type only if they share its symbol.
#if defined(__clang__) && !defined(_WIN32)
#define QUANTILEPATH_EXCEPTION [[clang::type_visibility("default")]]
#else
#define QUANTILEPATH_EXCEPTION
#endif

namespace quantilepath {

/// No coefficients satisfy these rows of C and E together.
struct QUANTILEPATH_EXCEPTION Infeasible : std::invalid_argument {
  Infeasible() : std::invalid_argument("the constraints are infeasible") {}

  std::vector<std::int64_t> inequality_rows;
  std::vector<std::int64_t> equality_rows;
};

/// The linear term falls faster along some feasible direction than the loss and the penalty rise.
struct QUANTILEPATH_EXCEPTION Unbounded : std::invalid_argument {
  Unbounded() : std::invalid_argument("the objective has no minimum") {}
};

/// Optimality could not be verified, even in extended precision.
struct QUANTILEPATH_EXCEPTION NumericalFailure : std::runtime_error {
  explicit NumericalFailure(const std::string& cause, std::shared_ptr<Path> part = nullptr)
      : std::runtime_error(cause), verified(std::move(part)) {}

  std::shared_ptr<Path> verified;  ///< The segments verified before the failure, if any.
};

}  // namespace quantilepath
