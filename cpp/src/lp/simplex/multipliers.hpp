#pragma once

#include <optional>

#include "lp/basis/basis.hpp"
#include "lp/simplex/score_tree.hpp"
#include "problem/costs.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Which basic row should leave.
enum class Pricing : std::uint8_t {
  kViolated,            // one whose multiplier is outside its box, by steepest edge
  kAlternativeOptimum,  // one whose multiplier is on its bound, and outside for a larger parameter
  kBreakpoint,          // the first whose multiplier meets its bound as the parameter falls
};

struct Leaving {
  Index position = -1;
  Status side = kUpper;
  // How far the multiplier is past that bound, which is the rate at which the objective falls.
  Affine<Real> excess;
};

// The dual side of a pivot: the multiplier of the basic row at each position, and pricing. Each
// multiplier is affine in the parameter, as its bounds are.
class Multipliers {
 public:
  // `first_summed` is zero except in a spline basis. There the slopes of the multipliers before
  // that position shrink as the parameter grows, and so do their rounding errors, so they get a
  // tighter tolerance (`accurate_slope_scale`).
  Multipliers(Index positions, Index first_summed);
  Multipliers(const Multipliers&) = delete;
  Multipliers& operator=(const Multipliers&) = delete;
  virtual ~Multipliers() = default;

  [[nodiscard]] Affine<Real> value(Index position) const {
    return {constant_[position], slope_[position]};
  }
  [[nodiscard]] Box<Real> box(Index position) const {
    return {{lower_constant_[position], lower_slope_[position]},
            {upper_constant_[position], upper_slope_[position]}};
  }
  void set_value(Index position, const Affine<Real>& value);
  void set_box(Index position, const Box<Real>& box);
  virtual void swap(Index first, Index second);

  // Call this before every value is set anew. The tolerances are proportional to the two scales,
  // which are the sizes of the gradient's constant and slope.
  virtual void reset(double constant_scale, double slope_scale);
  // A multiplier's slope counts as equal to its bound's within `tolerance` times the slope scale.
  void set_slope_tolerance(double tolerance) { slope_tolerance_ = tolerance; }
  // Call this when a row whose multiplier has this slope has joined the gradient.
  void raise_slope_scale(double slope);
  [[nodiscard]] double constant_scale() const { return constant_scale_; }
  [[nodiscard]] double tolerance(Real parameter, Index position = 0) const;

  // Scores the first `tracked` positions anew. This is needed after any of the setters above.
  virtual void price(Pricing pricing, Real parameter, Index tracked);
  void price_again(Index tracked) { price(pricing_, parameter_, tracked); }
  // Notes that the walk has reached this parameter. The scores of breakpoints still hold.
  void follow(Real parameter) { parameter_ = parameter; }
  [[nodiscard]] Pricing pricing() const { return pricing_; }
  [[nodiscard]] virtual std::optional<Leaving> best();
  // The row at this position, as it would leave at the given bound.
  [[nodiscard]] Leaving towards(Index position, Status side) const;
  [[nodiscard]] Real score(Index position) { return tree_.scores()[position]; }
  // How far the multiplier is inside its box.
  [[nodiscard]] Real margin(Index position, Real parameter) const;

  // The rate at which the objective falls along the edge, or zero where that is rounding.
  [[nodiscard]] Real descent(const Leaving& leaving, Real parameter) const;
  // The excess that made this row leave, divided by its tolerance.
  [[nodiscard]] double significance(const Leaving& leaving, Real parameter) const;
  // Whether errors in the rows' rates that sum to `rate_error` could account for that excess.
  [[nodiscard]] bool is_within(const Leaving& leaving, Real parameter, double rate_error) const;
  // Puts a multiplier whose excess is rounding back on its bound.
  void snap_to_bound(const Leaving& leaving, Real parameter);
  [[nodiscard]] bool has_snapped() const { return has_snapped_; }  // since `reset`

  // value -= expansion * change, where the expansion is that of a row or of a sum of rows.
  virtual void subtract(const Expansion& expansion, const Affine<Real>& change);
  void set_edge_lengths(Vector squares) { edge_length_ = std::move(squares); }
  // Updates the steepest-edge weights, the squared lengths of the edges, by the recurrence of
  // Goldfarb and Reid. `overlap` is the expansion of the direction.
  void update_edge_lengths(Index position, Real length, const Expansion& entering,
                           const Expansion& overlap);
  // A subclass may put off part of `subtract`. This completes it for one position.
  virtual void catch_up(Index /*position*/) {}
  virtual void rescore(const Expansion& expansion);
  void rescore(Index position);

 protected:
  void score_range(Index first, Index last);

  Vector constant_, slope_;
  Vector lower_constant_, lower_slope_, upper_constant_, upper_slope_;
  Vector edge_length_;
  ScoreTree tree_;
  Real parameter_ = 0;

 private:
  [[nodiscard]] bool is_decided_by_slope(const Leaving& leaving, Real parameter) const;
  [[nodiscard]] double slope_scale(Index position) const {
    if (first_summed_ == 0) return slope_scale_;
    return position < first_summed_ ? accurate_slope_scale() : rounded(upper_slope_[position]);
  }
  [[nodiscard]] double accurate_slope_scale() const {
    return slope_scale_ * constant_scale_ / (constant_scale_ + rounded(parameter_) * slope_scale_);
  }
  template <class Visit>
  void with_scorer(Visit visit);

  Index first_summed_;
  Pricing pricing_ = Pricing::kViolated;
  Index tracked_ = 0;
  bool has_snapped_ = false;
  double slope_tolerance_ = kTolerance.flat_slope;
  double constant_scale_ = 1;
  double slope_scale_ = 0;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
