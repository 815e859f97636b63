#pragma once

#include <vector>

#include "base/buffer.hpp"
#include "base/monitor.hpp"
#include "base/types.hpp"
#include "problem/typed_view.hpp"

namespace quantilepath::detail {

enum class Ownership : std::uint8_t { kBorrow, kCopy };

// Where a reader of X has rows converted to doubles. It stays empty if X holds doubles.
using RowRoom = Buffer<double>;

// A dense X, which is read as rows of centred doubles.
//
// Doubles are held in row-major order and already centred, so a read is only a pointer. Entries of
// a narrow type are held as they were given, and each read converts and centres those that it
// needs. Either way the solver sees the same numbers. The caller's own array is borrowed if it can
// serve and need not outlive the call.
class DenseDesign {
 public:
  DenseDesign() = default;
  // It cannot be copied, because the copy's `entries_` would point into the original.
  DenseDesign(const DenseDesign&) = delete;
  DenseDesign& operator=(const DenseDesign&) = delete;
  DenseDesign(DenseDesign&&) = default;
  DenseDesign& operator=(DenseDesign&&) = default;
  ~DenseDesign() = default;
  // Refuses entries that are not finite. With an intercept, columns far from zero are centred.
  DenseDesign(const TypedView& X, const double* weights, bool has_intercept, Ownership ownership,
              Monitor& monitor);

  // A centred column whose spread is within the rounding of its entries repeats the intercept. This
  // makes it exactly constant, so that scaling does not magnify the noise into a real column.
  void flatten_constant_columns(Index rows);

  // The `size` rows first, first + step, and so on, in the columns from `left` to before `right`.
  struct Range {
    Index first, step, size, left, right;
  };
  // Entry j of a range's row k is values[k * stride + j]. Both count from the range's start.
  struct Block {
    const double* values;
    Offset stride;
  };

  // What the next two return may lie in `room`, and so lasts until that is used again.
  Block block(const Range& range, RowRoom& room) const {
    if (is_narrow()) return {converted(range, room), range.right - range.left};
    return {stored_row(range.first) + range.left, entries_.row_stride * range.step};
  }
  const double* row(Index index, RowRoom& room) const {
    return block({index, 1, 1, 0, count(centre)}, room).values;
  }
  [[nodiscard]] double entry(Index index, Index column) const {
    return is_narrow() ? read_entry(entries_, index, column) - centre[column]
                       : stored_row(index)[column];
  }

  // Calls visit(k, entry in columns[k]) for each k < size. The intercept's column has the entry 1.
  template <class Visit>
  void for_each_listed(Index index, const Index* columns, Index size, Visit visit) const {
    const Offset features = entries_.columns;
    if (is_narrow()) {
      for (Index k = 0; k < size; ++k)
        visit(k, columns[k] < features ? entry(index, columns[k]) : 1.0);
      return;
    }
    const double* values = stored_row(index);
    for (Index k = 0; k < size; ++k) visit(k, columns[k] < features ? values[columns[k]] : 1.0);
  }

  // X as it was given. Doubles that have been centred are restored in `room`.
  [[nodiscard]] MatrixView uncentred(RowRoom& room) const;

  // What was taken off each column. The subtraction is exact, so it can be undone.
  std::vector<double> centre;
  // The mean magnitude of each column's nonzero entries in rows with weight, after centring.
  std::vector<double> magnitude;
  std::vector<double> density;

 private:
  [[nodiscard]] bool is_narrow() const { return entries_.type != EntryType::kFloat64; }
  [[nodiscard]] const double* stored_row(Index index) const {
    return static_cast<const double*>(entries_.values) + index * entries_.row_stride;
  }
  const double* converted(Range range, RowRoom& room) const;
  void copy(Monitor& monitor);

  TypedView entries_;
  Buffer<double> owned_;  // the entries, of whatever type, unless they are borrowed
  bool is_centred_ = false;
};

// Whether so few entries are nonzero that sparse storage is faster.
bool is_mostly_zero(const TypedView& X);

}  // namespace quantilepath::detail
