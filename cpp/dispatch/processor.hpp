// Which builds an x86-64 processor runs. A flag such as -mavx2 or /arch:AVX2 lets the compiler use
// more than it names, so the whole of the levels x86-64-v3 and x86-64-v4 is asked for.
#pragma once

#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))

#include <array>
#include <cstdint>
#include <initializer_list>

#ifdef _MSC_VER
#include <intrin.h>
#else
#include <cpuid.h>
#endif

namespace quantilepath::dispatch {

struct Registers {
  std::uint32_t eax = 0, ebx = 0, ecx = 0, edx = 0;
};

inline Registers cpuid(std::uint32_t leaf) {
  Registers answer;
#ifdef _MSC_VER
  std::array<int, 4> values{};
  __cpuidex(values.data(), static_cast<int>(leaf), 0);
  answer = {static_cast<std::uint32_t>(values[0]), static_cast<std::uint32_t>(values[1]),
            static_cast<std::uint32_t>(values[2]), static_cast<std::uint32_t>(values[3])};
#else
  __cpuid_count(leaf, 0, answer.eax, answer.ebx, answer.ecx, answer.edx);
#endif
  return answer;
}

// The registers that the operating system saves when it switches threads. It needs OSXSAVE.
inline std::uint32_t saved_registers() {
#if defined(_MSC_VER) && !defined(__clang__)
  return static_cast<std::uint32_t>(_xgetbv(0));
#else
  std::uint32_t low = 0;
  __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
#endif
}

inline bool has_bits(std::uint32_t value, std::initializer_list<unsigned> bits) {
  std::uint32_t mask = 0;
  for (const unsigned bit : bits) mask |= 1U << bit;
  return (value & mask) == mask;
}

inline bool runs_avx2() {
  return cpuid(0).eax >= 7 &&
         // SSE3, SSSE3, FMA, CMPXCHG16B, SSE4.1, SSE4.2, MOVBE, POPCNT, XSAVE, OSXSAVE, AVX, F16C
         has_bits(cpuid(1).ecx, {0, 9, 12, 13, 19, 20, 22, 23, 26, 27, 28, 29}) &&
         has_bits(cpuid(7).ebx, {3, 5, 8}) &&        // BMI1, AVX2, BMI2
         has_bits(cpuid(0x80000001).ecx, {0, 5}) &&  // LAHF, LZCNT
         has_bits(saved_registers(), {1, 2});        // XMM, YMM
}

inline bool runs_avx512() {
  return runs_avx2() && has_bits(cpuid(7).ebx, {16, 17, 28, 30, 31}) &&  // F, DQ, CD, BW, VL
         has_bits(saved_registers(), {5, 6, 7});                         // the masks, and ZMM
}

}  // namespace quantilepath::dispatch

#endif
