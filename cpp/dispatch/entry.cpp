// The one symbol that a build of the core exports. Through it, forward.cpp finds the calls.
#include <string_view>
#include <utility>

#include "public_headers.hpp"

#ifdef _WIN32
#define QUANTILEPATH_EXPORT __declspec(dllexport)
#else
#define QUANTILEPATH_EXPORT __attribute__((visibility("default")))
#endif

namespace quantilepath {
namespace {

// A constructor has no address.
Path restore_path(const Problem& problem, PathRecord record) {
  return {problem, std::move(record)};
}

}  // namespace

// The address of a pointer to the call of this name: a pointer to a method fits in no `void*`.
extern "C" QUANTILEPATH_EXPORT const void* quantilepath_find_call(const char* name) {
// NOLINTBEGIN(bugprone-macro-parentheses): in parentheses, the name of a method has no address.
#define QUANTILEPATH_CALL(call, arity)         \
  if (name == std::string_view(#call)) {       \
    static const auto pointer = &call;         \
    return static_cast<const void*>(&pointer); \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define QUANTILEPATH_CONST_METHOD QUANTILEPATH_CALL
  QUANTILEPATH_CALL(restore_path, 2)
#include "calls.inc"
  return nullptr;
}

}  // namespace quantilepath
