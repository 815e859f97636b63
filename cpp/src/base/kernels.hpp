// The dense loops of a pivot. Their lengths are padded to whole packs of kPack numbers, because at
// the sizes met here a general routine spends as long on the remainders as on the rest.
#pragma once

#include "base/real.hpp"

// The next loop's iterations do not depend on each other.
#if defined(__clang__)
// It warns where it does not vectorise after all, as in double-double or under a sanitizer.
#pragma clang diagnostic ignored "-Wpass-failed"
#define QUANTILEPATH_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#elif defined(__GNUC__)
#define QUANTILEPATH_INDEPENDENT _Pragma("GCC ivdep")
#else
#define QUANTILEPATH_INDEPENDENT __pragma(loop(ivdep))
#endif

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

inline constexpr Index kPack = 8;
using Pack = Eigen::Array<Real, kPack, 1>;

inline Index padded(Index size) { return (size + kPack - 1) / kPack * kPack; }

// Column-major storage whose padding always holds finite numbers.
class Panel {
 public:
  // Makes room, and keeps the contents.
  void reserve(Index rows, Index columns);

  [[nodiscard]] Offset stride() const { return stride_; }
  [[nodiscard]] Real* column(Index index) { return values_.data() + index * stride_; }
  [[nodiscard]] const Real* column(Index index) const { return values_.data() + index * stride_; }
  Real& operator()(Index row, Index index) { return column(index)[row]; }
  Real operator()(Index row, Index index) const { return column(index)[row]; }

  auto corner(Index rows, Index columns) {
    return Eigen::Map<Matrix, 0, Eigen::OuterStride<>>(values_.data(), rows, columns, stride_);
  }

  // The next three may write past `last` or `rows`, to the end of the pack.

  // out[i] = sum of panel(i, j) x[j] over j < columns, for i in [first, last).
  // Rows before `first` in the same pack are written too.
  void multiply(Index first, Index last, Index columns, const Real* x, Real* out) const;
  // out[j] = sum of panel(i, j) x[i] over i < rows. The padding of x must be zero.
  void multiply_transposed(Index rows, Index columns, const Real* x, Real* out) const;
  // panel(i, j) -= left[i] right[j]. The padding of left must be zero.
  void subtract_outer(Index rows, Index columns, const Real* left, const Real* right);

 private:
  Buffer<Real> values_;
  Offset stride_ = 0;
  Index columns_ = 0;
};

// The largest of padded(size) values, or zero.
Real largest_value(const Real* values, Index size);
// The first place of `value` among padded(size) values, or -1.
Index find_value(const Real* values, Index size, Real value);

inline void zero_padding(Real* values, Index size) {
  for (Index index = size; index < padded(size); ++index) values[index] = 0;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
