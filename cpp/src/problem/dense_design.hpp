#pragma once

#include <vector>

#include "base/buffer.hpp"
#include "base/monitor.hpp"
#include "base/types.hpp"
#include "quantilepath/problem.hpp"

namespace quantilepath::detail {

enum class Ownership : std::uint8_t { kBorrow, kCopy };

// A dense X in row-major order. It borrows the caller's own array if that is row-major, needs no
// centring, and need not outlive the call.
class DenseDesign {
 public:
  DenseDesign() = default;
  // It cannot be copied, because the copy's `values_` would point into the original.
  DenseDesign(const DenseDesign&) = delete;
  DenseDesign& operator=(const DenseDesign&) = delete;
  DenseDesign(DenseDesign&&) = default;
  DenseDesign& operator=(DenseDesign&&) = default;
  ~DenseDesign() = default;
  // Refuses entries that are not finite. With an intercept, columns far from zero are centred.
  DenseDesign(const DenseView& X, const double* weights, bool has_intercept, Ownership ownership,
              Monitor& monitor);

  // A centred column whose spread is within the rounding of its entries repeats the intercept. This
  // makes it exactly constant, so that scaling does not magnify the noise into a real column.
  void flatten_constant_columns(Index rows);

  [[nodiscard]] const double* row(Index index) const { return values_ + index * stride_; }
  [[nodiscard]] Offset stride() const { return stride_; }

  // What was taken off each column. The subtraction is exact, so it can be undone.
  std::vector<double> centre;
  // The mean magnitude of each column's nonzero entries in rows with weight, after centring.
  std::vector<double> magnitude;
  std::vector<double> density;

 private:
  void copy(const DenseView& X, Monitor& monitor);

  const double* values_ = nullptr;
  Offset stride_ = 0;
  Buffer<double> owned_;
};

// Whether so few entries are nonzero that sparse storage is faster.
bool is_mostly_zero(const DenseView& X);

}  // namespace quantilepath::detail
