// The core is built once for each instruction set, as libraries of their own: in a single one, the
// linker would merge their inline functions. Only the one that is chosen is ever loaded.
#pragma once

namespace quantilepath::dispatch {

// What `quantilepath_find_call` gives in the chosen build, which the first call loads.
const void* find_call(const char* name);

}  // namespace quantilepath::dispatch
