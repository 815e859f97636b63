#pragma once

#include "lp/basis/factored_basis.hpp"
#include "lp/window/tableau.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail::standard {

// A basis that keeps a part of the simplex tableau, so that a pivot reads one column and one row of
// it and multiplies by neither the inverse nor X.
//
// The variables of the tableau are the entries of theta and the fitted values a . theta of the
// general (not unit) rows. Its inputs are the basic general rows and the tracked fixed columns. Its
// outputs are the free columns and the tracked nonbasic rows. As in DenseBasis, the general rows
// take the first positions.
class TableauBasis final : public FactoredBasis {
 public:
  TableauBasis(const Model& model, Monitor& monitor);

  // A walk always comes with a basis.
  void crash(const std::vector<Index>& candidates) override { factorize(candidates); }
  void factorize(const std::vector<Index>& rows) override;
  void solve_for_edge(Index position, Direction& out) override;
  void solve_transposed_for(const Combination& combination, Expansion& out) override;
  Index exchange(Index position, Index entering, const Direction& direction,
                 const Expansion& expansion) override;
  Vector multipliers(const Vector& gradient, const RowMultiplier& nonbasic) override;
  void solve(Vector& vector) override;
  void solve_transposed(Vector& vector) override;

  [[nodiscard]] Index tracked() const override { return tracked_; }
  [[nodiscard]] Index first_optional() const override { return count(free_columns_); }
  void track(const std::vector<Index>& positions, Swaps& swaps) override;
  [[nodiscard]] Index exchanges_per_factorization() const override { return first_optional(); }

  // Moves theta onto these tracked basic rows, and holds the others where they are.
  void move_onto(const std::vector<Index>& positions, Vector& theta);

  [[nodiscard]] const std::vector<Index>& free_columns() const { return free_columns_; }
  // Of the nonbasic general rows, tracks only these. A row that leaves the basis is tracked too.
  void track_rows(const std::vector<Index>& rows);
  [[nodiscard]] bool tracks_row(Index row) const { return tableau_.holds(model_.columns + row); }
  // A tracked row's product with the last direction.
  [[nodiscard]] double rate_of(Index row) const {
    return tableau_.value(model_.columns + row) * edge_scale_;
  }

 private:
  using Variables = Tableau::Variables;

  void measure_general_rows(const Vector& theta, Vector& residuals) override;
  [[nodiscard]] Index variable_of(Index row) const;
  void place(Index position, Index row);
  void swap_positions(Index first, Index second);
  void arrange(const std::vector<Index>& rows);
  // The held variables of the general rows, and those of the columns.
  [[nodiscard]] Variables held_rows() const;
  [[nodiscard]] Variables held_columns() const;
  [[nodiscard]] Matrix entries(const Variables& rows, const Variables& columns);
  Tableau::Factors factors();
  void hold_rows(const Variables& added);
  void hold_columns(const Variables& added);
  void invert();
  Vector subtract_expansion(Vector& vector);
  void expand_free_columns(const Vector& vector);
  void solve_direction(Index position, Direction& out);
  [[nodiscard]] bool has_drifted(Index position, const Direction& direction);

  Monitor& monitor_;
  RowReader reader_;
  Tableau tableau_;
  std::vector<Index> free_columns_;
  Variables variable_at_;  // by position
  Vector reciprocal_;      // by position: one over a unit row's entry, and 1 for a general row
  Index tracked_ = 0;
  double edge_scale_ = 1;
  std::vector<Tableau::Entry> entries_;
  Offset edges_ = 0;
};

}  // namespace quantilepath::detail::standard
