#include "base/kernels.hpp"

#include <array>

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

// How many packs are summed at once: as many as fit in half of the vector registers, or as hide the
// latency of a double-double sum.
constexpr Index kRegisterPacks =
    kPrecision == kExtended ? 4 : Eigen::internal::packet_traits<Real>::size;

auto pack(const Real* values) { return Eigen::Map<const Pack>(values); }
auto pack(Real* values) { return Eigen::Map<Pack>(values); }

// sum += values * factor. Eigen has no vector instructions for wide numbers, but the compiler
// finds them in a plain loop.
template <class Sum>
void add_multiple(Sum&& sum, const Real* values, Real factor) {
  using Values = typename std::decay_t<Sum>::PlainObject;
  if constexpr (kIsExtended) {
    Real* sums = sum.data();
    QUANTILEPATH_INDEPENDENT
    for (Index k = 0; k < Values::SizeAtCompileTime; ++k) sums[k] += values[k] * factor;
  } else {
    sum += Eigen::Map<const Values>(values) * factor;
  }
}

// Likewise, with a factor for each value.
void add_products(Pack& sum, const Real* values, const Pack& factors) {
  if constexpr (kIsExtended) {
    QUANTILEPATH_INDEPENDENT
    for (Index k = 0; k < kPack; ++k) sum[k] += values[k] * factors[k];
  } else {
    sum += pack(values) * factors;
  }
}

template <Index kPacks>
void multiply_strip(const Real* first, Offset stride, Index columns, const Real* x, Real* out,
                    bool accumulate) {
  using Strip = Eigen::Array<Real, kPacks * kPack, 1>;
  Strip sum = Strip::Zero();
  if (accumulate) sum = Eigen::Map<Strip>(out);
  for (Index column = 0; column < columns; ++column) {
    add_multiple(sum, first + column * stride, x[column]);
  }
  Eigen::Map<Strip>{out} = sum;
}

template <Index kPacks>
void multiply_strips(const Real* values, Offset stride, Index first, Index last, Index columns,
                     const Real* x, Real* out, bool accumulate) {
  for (; first + kPacks * kPack <= last; first += kPacks * kPack) {
    multiply_strip<kPacks>(values + first, stride, columns, x, out + first, accumulate);
  }
  if constexpr (kPacks > 1) {
    multiply_strips<kPacks / 2>(values, stride, first, last, columns, x, out, accumulate);
  }
}

template <Index kColumns>
void dot_columns(const Real* first, Offset stride, Index rows, const Real* x, Real* out) {
  std::array<Pack, kColumns> sums;
  sums.fill(Pack::Zero());
  for (Index row = 0; row < rows; row += kPack) {
    const Pack factor = pack(x + row);
    for (Index column = 0; column < kColumns; ++column) {
      add_products(sums[column], first + column * stride + row, factor);
    }
  }
  for (Index column = 0; column < kColumns; ++column) out[column] = sums[column].sum();
}

}  // namespace

// Room for further columns is set aside but not touched, so it costs no page faults until it is
// used.
void Panel::reserve(Index rows, Index columns) {
  rows = std::max(rows, 1);
  columns = std::max({columns, columns_, 1});
  if (rows <= stride_ && columns == columns_) return;
  // The stride is an odd number of packs, so that the entries of a row fall in different cache
  // sets.
  const Offset stride =
      rows <= stride_ ? stride_
                      : padded(std::max(rows, static_cast<Index>(stride_ + stride_ / 2))) | kPack;
  if (stride > stride_ || stride * columns > static_cast<Offset>(values_.capacity())) {
    Buffer<Real> values;
    values.reserve(stride * (columns_ == 0 ? columns : 2 * columns));
    for (Index index = 0; index < columns_; ++index) {
      values.insert(values.end(), column(index), column(index) + stride_);
      values.resize((index + 1) * stride, Real{0});
    }
    values_.swap(values);
  }
  values_.resize(stride * columns, Real{0});
  stride_ = stride;
  columns_ = columns;
}

void Panel::multiply(Index first, Index last, Index columns, const Real* x, Real* out) const {
  // Out of cache, the hardware prefetches only a few columns at once.
  constexpr Offset kCachedEntries = 1 << 16;
  const Index batch = static_cast<Offset>(last - first) * columns > kCachedEntries ? 8 : columns;
  Index done = 0;
  do {
    multiply_strips<kRegisterPacks>(column(done), stride_, first / kPack * kPack, padded(last),
                                    std::min(batch, columns - done), x + done, out, done > 0);
    done += batch;
  } while (done < columns);
}

void Panel::multiply_transposed(Index rows, Index columns, const Real* x, Real* out) const {
  Index done = 0;
  for (; done + kRegisterPacks <= columns; done += kRegisterPacks) {
    dot_columns<kRegisterPacks>(column(done), stride_, rows, x, out + done);
  }
  for (; done < columns; ++done) dot_columns<1>(column(done), stride_, rows, x, out + done);
}

void Panel::subtract_outer(Index rows, Index columns, const Real* left, const Real* right) {
  for (Index index = 0; index < columns; ++index) {
    Real* entries = column(index);
    const Real factor = right[index];
    for (Index row = 0; row < rows; row += kPack)
      add_multiple(pack(entries + row), left + row, -factor);
  }
}

Real largest_value(const Real* values, Index size) {
  Pack largest = Pack::Zero();
  for (Index index = 0; index < size; index += kPack) largest = largest.max(pack(values + index));
  return largest.maxCoeff();
}

Index find_value(const Real* values, Index size, Real value) {
  for (Index first = 0; first < size; first += kPack) {
    if (!(pack(values + first) == value).any()) continue;
    Index index = first;
    while (values[index] != value) ++index;
    return index;
  }
  return -1;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
