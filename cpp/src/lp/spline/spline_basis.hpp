#pragma once

#include "lp/basis/basis.hpp"
#include "lp/spline/flat_stretches.hpp"
#include "lp/spline/interpolation.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The basis of a trend filter, represented by its knots. Directions and expansions are splines, so
// a pivot's cost follows the number of pieces that it changes, however long they are.
class SplineBasis final : public Basis {
 public:
  explicit SplineBasis(const Model& model);

  // Always starts from one polynomial, which the artificial rows hold.
  void crash(const std::vector<Index>& candidates) override;
  void factorize(const std::vector<Index>& rows) override;
  void solve_for_edge(Index position, Direction& out) override;
  void solve_transposed_for(const Combination& combination, Expansion& out) override;
  Index exchange(Index position, Index entering, const Direction& direction,
                 const Expansion& expansion) override;
  void refine(Vector& theta) override;
  [[nodiscard]] Residual penalty_or_constraint_residual(Index row,
                                                        const Vector& theta) const override;
  Vector multipliers(const Vector& gradient, const RowMultiplier& nonbasic) override;
  [[nodiscard]] bool has_edge_lengths() const override { return false; }
  [[nodiscard]] Index exchanges_per_factorization() const override { return 0; }

 private:
  [[nodiscard]] Real unit(Index row) const {
    return model_.is_penalty_or_constraint(row) ? units_[row - model_.first_penalty] : Real{1};
  }
  // What a row with the multiplier 1 adds to the sources of the multipliers' spline.
  [[nodiscard]] Real source_unit(Index row) const;
  // The basic row at the key of a jump, or kVacant.
  [[nodiscard]] Index basic_row_at(Index key) const;
  double trim(Spline& spline);
  void find_resolutions(Spline& spline);
  void list_knots(Spline& spline);
  void evaluate_theta(Vector& theta) const;
  void evaluate_penalties_and_constraints();
  // Adds a multiple of a row to `sources_`, in the order of the keys. If the row repeats a basic
  // one, this calls add(that row's position, its weight) instead.
  template <class Add>
  void add_source(Index row, Real factor, Add add);
  void solve_multipliers(Spline& out);
  [[nodiscard]] Real summed_multiplier(const Piece& piece, Index row) const;
  [[nodiscard]] Real summed_multiplier(const Spline& spline, Index row) const;
  void update(const FlatStretches::Change& change);

  const TrendLayout& layout_;
  Events events_;
  FlatStretches flat_;
  Interpolation fit_, dual_;
  bool is_dual_current_ = false;
  std::vector<Interpolation::Source> sources_;
  Combination sorted_;
  Spline spline_;
  std::vector<double> piece_sizes_, knots_;
  std::vector<Residual> residuals_;  // of penalties and constraints, as of the last `refine`
  std::vector<Real> units_;
  Index leaving_ = -1;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
