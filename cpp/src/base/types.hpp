#pragma once

#include <cstdint>
#include <vector>

namespace quantilepath::detail {

using Index = std::int32_t;   // a row, a column or a position in the basis
using Offset = std::int64_t;  // a place among a matrix's entries

template <class Container>
Index count(const Container& container) {
  return static_cast<Index>(container.size());
}

// The solver's arithmetic: one, two or four doubles for each number. Paths store these values.
enum Precision : std::int8_t { kStandard = 0, kExtended = 1, kWidest = 2 };

// Where a row stands. For a nonbasic row, kLower or kUpper is the sign of its residual, and names
// the bound that its multiplier is on; this is called its side. A degenerate row (nonbasic with a
// zero residual) has a side too. A superbasic row has a zero residual and no side: its multiplier
// stays between its bounds until an edge moves the row. An idle row has no cost.
enum Status : std::int8_t { kSuperbasic = -2, kLower = -1, kBasic = 0, kUpper = 1, kIdle = 2 };

inline bool is_nonbasic(Status status) { return (status & 1) != 0; }
// The sign of a nonbasic row's residual, and zero for any other row.
inline double sign_of(Status status) { return (status & 1) * status; }
inline Status opposite(Status side) { return side == kUpper ? kLower : kUpper; }

inline std::vector<Index> basic_rows(const std::vector<Status>& status) {
  std::vector<Index> rows;
  for (Index row = 0; row < count(status); ++row) {
    if (status[row] == kBasic) rows.push_back(row);
  }
  return rows;
}

// A fixed pseudo-random sequence, so that every run takes the same pivots.
class Random {
 public:
  double uniform() {
    state_ = state_ * 6364136223846793005ULL + 1442695040888963407ULL;
    return static_cast<double>(static_cast<std::int64_t>(state_ >> 11U) + 1) * 0x1p-53;
  }

 private:
  std::uint64_t state_ = 0x9E3779B97F4A7C15ULL;
};

}  // namespace quantilepath::detail
