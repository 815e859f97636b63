#pragma once

#include <memory>
#include <optional>

#include "base/monitor.hpp"
#include "lp/simplex/multipliers.hpp"
#include "lp/simplex/recomputation.hpp"
#include "lp/simplex/start.hpp"
#include "results/recorder.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Whether a row that pricing has chosen really leaves the basis.
enum class Verdict : std::uint8_t {
  kLeaves,
  kStays,     // the violation was rounding, and has been snapped to the bound
  kDoubtful,  // recompute before deciding
};

// A vertex, and the pivot that moves it. Fits, paths in lambda and in tau, warm starts and the
// search for a feasible point differ only in their costs and in which row they let leave.
class Simplex {
 public:
  // The three things that differ from one plan to another.
  struct Parts {
    std::unique_ptr<Basis> basis;
    std::unique_ptr<Residuals> residuals;
    std::unique_ptr<Multipliers> multipliers;
  };

  Simplex(const Model& model, Parts parts, Monitor& monitor);

  // Each of these must be followed by `recompute`.
  void start_at(const Start& start, const Costs& costs);
  void restore(std::vector<Status> status);
  void set_costs(const Costs& costs, Real parameter);
  void set_status(Index row, Status status);

  void refine() { basis_->refine(theta_); }
  // Recomputes theta, every residual and every multiplier from the data. Pricing comes next.
  void recompute();
  [[nodiscard]] bool is_fresh() const { return stale_pivots_ == 0; }
  [[nodiscard]] bool is_due_for_recomputation() const;
  // Whether the last pivot has magnified the rounding errors so much that the vertex must be
  // recomputed.
  [[nodiscard]] bool has_grown() const { return has_grown_; }

  // The steps of a pivot, in order. `open_edge` solves for the direction (FTRAN) and judges the
  // violation at the parameter `judged_at`. `pivot` makes the transposed solve (BTRAN) and the
  // exchange.
  Verdict open_edge(const Leaving& leaving, Real judged_at);
  std::optional<Step> ratio_test(const Leaving& leaving, Real descent, bool takes_any_pivot);
  void pivot(const Leaving& leaving, const Step& step);
  // Whether the step would gain less than is lost by rounding the large coefficients at its end.
  [[nodiscard]] bool is_futile(const Leaving& leaving, const Step& step, Real judged_at) const;

  // Replaces an artificial row by any row that can stand in for it. If none can, its direction is
  // flat and theta goes back to zero along it.
  void release_artificial(Index position);

  // Throws if the penalties that were taken for zero would show in the objective at `parameter`.
  void require_no_hidden_penalty(Real parameter);

  // Call this at a recomputed vertex. Wherever a multiplier is outside its box by more than `least`
  // and its edge is flat, it cancels the rounding error in that multiplier. Pricing comes next.
  void cancel_flat_noise(Real parameter, double least);
  // Call this after a ratio test that found no row. If the descent was rounding error, it snaps the
  // multiplier to its bound and returns true.
  bool excuse_unblocked(const Leaving& leaving, Real judged_at);
  // After a ratio test that found no row, tells whether the objective at `parameter` really falls
  // without bound along the open edge. Only a linear term can make it do so.
  [[nodiscard]] bool is_unbounded(Status side, Real parameter) const;
  // Whether the objective falls without bound along a direction that no row can identify.
  bool is_unbounded_along_aliased_columns();
  // What has been added to the gradient to cancel the noise along flat edges, cut off at the most
  // that the rounding of the data can explain.
  [[nodiscard]] Vector gradient_shift(Real parameter) const;
  // A bound on what steps along flat edges have changed in the loss without `objective` showing it.
  [[nodiscard]] double unaccounted_loss() const;

  [[nodiscard]] Affine<Real> nonbasic_multiplier(Index row) const {
    const Status status = states().status[row];
    if (status == kSuperbasic) return {states().superbasic_multiplier(row), 0};
    return is_nonbasic(status) ? costs_.of<Real>(model_, row).bound(status) : Affine<Real>{};
  }

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const Costs& costs() const { return costs_; }
  [[nodiscard]] Real parameter() const { return parameter_; }
  [[nodiscard]] const Vector& theta() const { return theta_; }
  // At least the largest entry of theta.
  [[nodiscard]] double theta_magnitude() const { return theta_magnitude_; }
  [[nodiscard]] const Direction& direction() const { return direction_; }
  [[nodiscard]] const RowStates& states() const { return residuals_->states; }
  [[nodiscard]] const Recomputation& recomputed() const { return recomputed_; }
  // Only pivots that cross no rows keep this up to date.
  [[nodiscard]] const Affine<Real>& objective() const { return objective_; }
  // The linear term's part of the objective's constant, and the rest of that constant.
  [[nodiscard]] Real linear_value() const { return linear_value_; }
  [[nodiscard]] Real loss() const {
    const Real rest = objective_.constant - linear_value_;
    return costs_.has_linear_term ? larger(rest, 0) : rest;
  }
  [[nodiscard]] Index basic_observations() const { return basic_observations_; }
  [[nodiscard]] Offset pivots() const { return pivots_; }
  Monitor& monitor() { return monitor_; }
  Basis& basis() { return *basis_; }
  Multipliers& multipliers() { return *multipliers_; }
  Residuals& residuals() { return *residuals_; }

  // Changes of status are logged here from now on.
  void log_to(Recorder& recorder) { recorder_ = &recorder; }

 private:
  // A basic row whose edge is flat, with the rounding noise in its multiplier.
  struct FlatRow {
    Index row;
    Index position;  // where it was last seen
    Index column;    // the one that its edge moves most
    Real rate;       // of that column
    Affine<double> noise;
  };

  void open_direction(Index position);
  [[nodiscard]] double least_rate() const;
  // The descent that the rounding of the weights and levels explains on an edge of this length.
  [[nodiscard]] double slightest_descent(double edge_length) const;
  [[nodiscard]] Affine<double> noise_of_multiplier() const;
  // The most that the rounding of the data can add to an entry of the gradient.
  [[nodiscard]] double largest_shift() const;
  // Each returns whether a multiplier has changed.
  bool snap(const FlatRow& flat, bool may_disturb_others);
  bool snap_if_flat(Index position);  // `position` is that of the open edge
  bool snap_flat_rows();
  void track_all_positions();
  [[nodiscard]] Box<Real> box_of(Index row) const;
  void require_zero_residuals(const Step& step) const;
  void estimate_edge_lengths();
  void solve_multipliers();
  void set_tie_tolerance(double magnitude);
  void exchange(const Leaving& leaving, Index entering, const Affine<Real>& multiplier);
  void hold_last_column(Index position);
  [[nodiscard]] Real linear_rate() const;  // along the open edge's direction
  [[nodiscard]] double noise_of_linear_rate() const;
  void move_theta(Real length);
  void flip_crossed_rows();
  void update_multipliers(const Leaving& leaving, Index entering, const Affine<Real>& before);

  const Model& model_;
  Monitor& monitor_;
  Recorder* recorder_ = nullptr;
  Costs costs_;
  Real parameter_ = 0;

  std::unique_ptr<Basis> basis_;
  std::unique_ptr<Residuals> residuals_;
  std::unique_ptr<Multipliers> multipliers_;
  Vector theta_;
  double theta_magnitude_ = 0;
  Recomputation recomputed_;
  Affine<Real> objective_;
  Real linear_value_ = 0;
  Index basic_observations_ = 0;
  Offset pivots_ = 0;
  Offset stale_pivots_ = 0;
  Offset doubtful_pivots_ = 0;  // at these costs
  bool has_grown_ = false;
  bool has_doubtful_loss_ = false;

  Direction direction_;
  Expansion expansion_, overlap_;
  Combination combination_;

  Flatness flatness_;
  std::vector<FlatRow> flat_rows_;        // basic rows whose edges are known to be flat
  std::vector<std::uint8_t> is_aliased_;  // by column: no row can replace its artificial row
  Vector shift_constant_, shift_slope_;   // of the gradient; empty until there is one
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
