#pragma once

#include <optional>

#include "basis/basis.hpp"
#include "model/costs.hpp"
#include "simplex/score_tree.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Which basic row should leave.
enum class Pricing : std::uint8_t {
  kViolated,    // one whose multiplier is outside its box, by steepest edge
  kTied,        // one whose multiplier is on its bound, and outside for a larger parameter
  kBreakpoint,  // the first whose multiplier meets its bound as the parameter falls
};

struct Leaving {
  Index position = -1;
  Status side = kUpper;
  Affine<Real> excess;  // how far the multiplier is past that bound: the objective's descent
};

// The dual side of a pivot: the multiplier of the basic row at each position, which is affine in
// the parameter, as its bounds are.
class Multipliers {
 public:
  explicit Multipliers(Index positions);

  [[nodiscard]] Affine<Real> value(Index position) const {
    return {constant_[position], slope_[position]};
  }
  [[nodiscard]] Box<Real> box(Index position) const {
    return {{lower_constant_[position], lower_slope_[position]},
            {upper_constant_[position], upper_slope_[position]}};
  }
  void set_value(Index position, const Affine<Real>& value);
  void set_box(Index position, const Box<Real>& box);
  void swap(Index first, Index second);

  // The sizes of the gradient's two parts, on which the tolerances depend.
  void set_scales(double constant, double slope);
  // A row with this slope in its cost has joined the gradient.
  void raise_slope_scale(double slope);
  [[nodiscard]] double constant_scale() const { return constant_scale_; }
  [[nodiscard]] double tolerance(Real parameter) const;

  // Scores the tracked positions anew. Needed after any of the setters above.
  void price(Pricing pricing, Real parameter, Index tracked);
  [[nodiscard]] Pricing pricing() const { return pricing_; }
  [[nodiscard]] std::optional<Leaving> best() const;
  [[nodiscard]] Leaving towards(Index position, Status side) const;
  [[nodiscard]] Real score(Index position) { return tree_.scores()[position]; }
  // How far the multiplier is inside its box.
  [[nodiscard]] Real margin(Index position, Real parameter) const;

  // The rate at which the objective falls along the edge, or zero where that is rounding.
  [[nodiscard]] Real descent(const Leaving& leaving, Real parameter) const;
  // The excess that made this row leave, in tolerances.
  [[nodiscard]] double significance(const Leaving& leaving, Real parameter) const;
  // Puts a multiplier whose excess is rounding back on its bound.
  void forgive(const Leaving& leaving, Real parameter);

  // value -= expansion * change, where the expansion is that of a row or of a sum of rows.
  void subtract(const Expansion& expansion, const Affine<Real>& change);
  // Updates the squared lengths of the edges; `overlap` is the expansion of the direction.
  void update_edge_lengths(Index position, Real length, const Expansion& entering,
                           const Expansion& overlap);
  void rescore(const Expansion& expansion);
  void rescore(Index position);

 private:
  [[nodiscard]] bool is_decided_by_slope(const Leaving& leaving, Real parameter) const;
  template <class Visit>
  void with_scorer(Visit visit);

  Vector constant_, slope_;
  Vector lower_constant_, lower_slope_, upper_constant_, upper_slope_;
  Vector edge_length_;
  ScoreTree tree_;

  Pricing pricing_ = Pricing::kViolated;
  Real parameter_ = 0;
  Index tracked_ = 0;
  double constant_scale_ = 1;
  double slope_scale_ = 0;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
