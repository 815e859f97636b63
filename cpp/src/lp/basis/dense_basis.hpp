#pragma once

#include "linalg/dense_inverse.hpp"
#include "lp/basis/factored_basis.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// A basis with its unit rows eliminated.
//
// A basic unit row fixes its column. The other basic rows, the general ones, meet the free
// columns in a square kernel, whose inverse is all that is kept. Columns are ordered like the
// positions: first the free ones, beside the general rows, then each fixed one with its unit row.
class DenseBasis final : public FactoredBasis {
 public:
  DenseBasis(const Model& model, Monitor& monitor);

  void crash(const std::vector<Index>& candidates) override;
  void factorize(const std::vector<Index>& rows) override;
  void solve_for_edge(Index position, Direction& out) override;
  void solve_transposed_for(const Combination& combination, Expansion& out) override;
  Index exchange(Index position, Index entering, const Direction& direction,
                 const Expansion& expansion) override;
  Vector multipliers(const Vector& gradient, const RowMultiplier& nonbasic) override;
  void solve(Vector& vector) override;
  void solve_transposed(Vector& vector) override;

  [[nodiscard]] Index tracked() const override { return tracked_; }
  [[nodiscard]] Index first_optional() const override { return inverse_.size(); }
  void track(const std::vector<Index>& positions, Swaps& swaps) override;
  [[nodiscard]] Index exchanges_per_factorization() const override {
    return 4 + inverse_.size() / 12;
  }

 private:
  void measure_general_rows(const Vector& theta, Vector& residuals) override;
  bool try_to_factorize(const std::vector<Index>& rows);
  void invert(Index size);
  void combine_general_rows(const Real* weights);
  void solve_direction(Index position, Direction& out);

  [[nodiscard]] bool has_drifted(Index position, const Direction& direction);
  void fix_column(Index position, Index row);
  void swap_columns(Index first, Index second);
  void swap_positions(Index first, Index second);

  RowReader reader_;
  std::vector<Index> column_at_, place_of_column_;
  Vector unit_reciprocal_;  // one over the entry of the unit row at each position
  Index tracked_ = 0;
  Panel general_;  // its column k holds the general row at position k, over the tracked columns
  DenseInverse inverse_;
  Vector combined_, product_, scratch_;
  std::vector<Index> fresh_places_, fresh_columns_;
  std::vector<char> wanted_;
  Index probe_ = 0;
  Index exchanges_ = 0;  // since the kernel was inverted
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
