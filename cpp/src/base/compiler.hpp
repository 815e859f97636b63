// What the core needs of the compiler.
#pragma once

#include <cfloat>

// The wide precisions recover each rounding error from the order of their operations, and the
// solver uses infinities. With these options the answers would be wrong without any sign of it.
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    defined(_M_FP_FAST) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error \
    "quantilepath needs exact rounding: build it without -ffast-math, its parts, -Ofast or /fp:fast"
#endif
#if FLT_EVAL_METHOD == 2
#error "quantilepath needs each operation rounded to a double: build it with -msse2 -mfpmath=sse"
#endif

// GCC 12 takes the deliberately undefined operands in its own AVX-512 headers for mistakes.
#if defined(__AVX512F__) && defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
