// The shared library's definition of each call in calls.inc, which passes its arguments on to the
// loaded build of the core. The types come from the call's declaration.
#include <cstddef>
#include <tuple>
#include <utility>

#include "loader.hpp"
#include "public_headers.hpp"

namespace quantilepath {
namespace dispatch {

template <class Pointer>
struct Signature;

template <class Returned, class... Taken>
struct Signature<Returned (*)(Taken...)> {
  using Result = Returned;
  using Parameters = std::tuple<Taken...>;
};

template <class Returned, class Class, class... Taken>
struct Signature<Returned (Class::*)(Taken...) const> : Signature<Returned (*)(Taken...)> {};

template <class Pointer>
using Result = typename Signature<Pointer>::Result;

template <class Pointer, std::size_t kPlace>
using Parameter = std::tuple_element_t<kPlace, typename Signature<Pointer>::Parameters>;

template <class Pointer>
Pointer find(const char* name) {
  return *static_cast<const Pointer*>(find_call(name));
}

}  // namespace dispatch

// NOLINTBEGIN: the parameters are numbered, and the macros' arguments are names.
#define PARAMETER(call, place) dispatch::Parameter<decltype(&call), place> p##place
#define ARGUMENT(call, place) std::forward<decltype(p##place)>(p##place)

#define LIST_0(ITEM, call)
#define LIST_1(ITEM, call) ITEM(call, 0)
#define LIST_2(ITEM, call) LIST_1(ITEM, call), ITEM(call, 1)
#define LIST_3(ITEM, call) LIST_2(ITEM, call), ITEM(call, 2)
#define LIST_4(ITEM, call) LIST_3(ITEM, call), ITEM(call, 3)
#define LIST_5(ITEM, call) LIST_4(ITEM, call), ITEM(call, 4)
#define LIST_6(ITEM, call) LIST_5(ITEM, call), ITEM(call, 5)

#define QUANTILEPATH_CALL(call, arity)                                            \
  auto call(LIST_##arity(PARAMETER, call)) -> dispatch::Result<decltype(&call)> { \
    static const auto target = dispatch::find<decltype(&call)>(#call);            \
    return target(LIST_##arity(ARGUMENT, call));                                  \
  }

#define QUANTILEPATH_CONST_METHOD(call, arity)                                          \
  auto call(LIST_##arity(PARAMETER, call)) const -> dispatch::Result<decltype(&call)> { \
    static const auto target = dispatch::find<decltype(&call)>(#call);                  \
    return (this->*target)(LIST_##arity(ARGUMENT, call));                               \
  }

#include "calls.inc"
// NOLINTEND

Path::Path(const Problem& problem, PathRecord record)
    : Path(dispatch::find<Path (*)(const Problem&, PathRecord)>("restore_path")(
          problem, std::move(record))) {}

}  // namespace quantilepath
