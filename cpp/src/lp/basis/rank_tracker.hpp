#pragma once

#include "lp/basis/sparse_basis.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Tracks the rank of a changing set of sparse rows. It *holds* independent rows of that set in a
// basis. The other rows of the basis are placeholders: they complete it, and give way to any row
// that is independent of those held.
class RankTracker {
 public:
  explicit RankTracker(const Model& model);

  // Holds as many of `wanted` as are independent, and no other row.
  void span(const std::vector<Index>& wanted);
  // Holds this row too, unless it depends on those held. Returns whether it is held.
  bool hold(Index row);
  // Leaves a held row in place as a placeholder.
  void let_go(Index row) { is_held_[row] = 0; }
  // Puts a row at a position, where its expansion must not be zero, and holds it.
  void replace(Index position, Index row);

  [[nodiscard]] bool holds(Index row) const { return is_held_[row] != 0; }
  [[nodiscard]] Index position_of(Index row) const { return position_of_row_[row]; }
  const Direction& solve_for_edge(Index position);
  SparseBasis& basis() { return basis_; }

 private:
  void solve_transposed_for(Index row);

  const Model& model_;
  SparseBasis basis_;
  std::vector<Index> position_of_row_;
  std::vector<std::uint8_t> is_held_;
  Direction direction_;
  Expansion expansion_;
  Combination combination_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
