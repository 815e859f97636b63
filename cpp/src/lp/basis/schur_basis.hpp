#pragma once

#include "linalg/dense_inverse.hpp"
#include "lp/basis/rank_tracker.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The basis for a dense X with many sparse penalty or constraint rows that are not unit rows.
//
// A rank tracker holds the sparse basic rows, and completes them with placeholders. Its basis is a
// change of coordinates, in which those rows are unit rows. The basic observations stand at the
// placeholders' positions. Their entries in the placeholders' coordinates make a dense kernel, the
// Schur complement.
class SchurBasis final : public FactoredBasis {
 public:
  SchurBasis(const Model& model, Monitor& monitor);

  void crash(const std::vector<Index>& candidates) override;
  void factorize(const std::vector<Index>& rows) override;
  void solve_for_edge(Index position, Direction& out) override;
  void solve_transposed_for(const Combination& combination, Expansion& out) override;
  Index exchange(Index position, Index entering, const Direction& direction,
                 const Expansion& expansion) override;
  void solve(Vector& vector) override;
  void solve_transposed(Vector& vector) override;
  [[nodiscard]] Index exchanges_per_factorization() const override {
    return 4 + inverse_.size() / 4;
  }

 private:
  void invert_kernel();
  // Completes a solve in `vector`, given the sparse rows' right-hand sides there and what is left
  // of the observations' in `scratch_`.
  void solve_kernel(Vector& vector);

  RankTracker rank_tracker_;
  DenseInverse inverse_;
  std::vector<Index> placeholders_;  // positions, in the order of the inverse's rows
  std::vector<Index> observations_;  // the same positions, in the order of its columns
  Vector kernel_direction_, scratch_, weights_, work_, coordinates_;
  RowReader reader_;
  Index exchanges_ = 0;  // since the kernel was inverted
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
