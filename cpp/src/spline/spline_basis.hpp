#pragma once

#include "basis/basis.hpp"
#include "spline/interpolation.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The basis of a trend filter, by its knots. Directions and expansions are splines, so a pivot
// costs the pieces that it changes, however long they are.
class SplineBasis final : public Basis {
 public:
  explicit SplineBasis(const Model& model);

  // Always starts from one polynomial.
  void crash(const std::vector<Index>& candidates) override;
  void factorize(const std::vector<Index>& rows) override;
  void direction(Index position, Direction& out) override;
  void expand(const Combination& combination, Expansion& out) override;
  Index exchange(Index position, Index entering, const Direction& direction,
                 const Expansion& expansion) override;
  void refine(Vector& theta) override;
  [[nodiscard]] Residual structural_residual(Index row, const Vector& theta) const override;
  Vector multipliers(const Vector& gradient, const RowMultiplier& nonbasic) override;
  [[nodiscard]] bool has_edge_lengths() const override { return false; }
  [[nodiscard]] Index exchanges_per_factorization() const override { return 0; }

 private:
  [[nodiscard]] Real jump_value_of(Index row) const {
    return jump_values_[row - model_.first_penalty];
  }
  double trim(Spline& spline);
  void express_as_differences(Spline& spline);
  void add_source(Index row, Real factor);
  void solve_multipliers(Spline& out);
  [[nodiscard]] Real difference_multiplier(const Piece& piece, Index row) const;

  const TrendLayout& layout_;
  Events events_;
  Interpolation fit_, dual_;
  bool is_dual_current_ = false;
  std::vector<Interpolation::Source> sources_;
  Spline spline_;
  std::vector<double> piece_sizes_, places_;
  std::vector<Residual> knot_residuals_;  // by difference, as of the last `refine`
  std::vector<Real> jump_values_;
  Index leaving_ = -1;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
