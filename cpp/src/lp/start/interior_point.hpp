#pragma once

#include <optional>

#include "lp/simplex/start.hpp"
#include "problem/costs.hpp"
#include "rows/normal_equations.hpp"

namespace quantilepath::detail {

inline constexpr Offset kMostProducts = 3000;  // of a sparse factorisation, for each entry

// The sum of z_i a_i at theta over the observations that are not in `rows`, less the gradient of
// the linear term. `rows` is in rising order.
Eigen::VectorXd gradient_without(const Model& model, const Eigen::VectorXd& theta,
                                 const std::vector<Index>& rows);

// A primal-dual interior-point method with Mehrotra's predictor and corrector, as in Portnoy and
// Koenker's Frisch-Newton method. Each multiplier z stays inside its box. The complementary pairs
// are the residual's positive part with `above` = upper - z, and its negative part with `below` = z
// - lower.
class InteriorPoint {
 public:
  // Works on `rows`, which are in rising order. The other observations keep their sides at theta.
  InteriorPoint(const Model& model, const Costs& costs, double parameter,
                const std::vector<double>& theta, std::vector<Index> rows);

  // Empty unless the steps come near enough to the optimum to tell which rows are tight there.
  std::optional<Start> run(std::unique_ptr<NormalEquations> equations, Monitor& monitor);

 private:
  using Array = Eigen::ArrayXd;
  using Flags = Eigen::Array<bool, Eigen::Dynamic, 1>;
  struct Move {
    Eigen::VectorXd theta;
    Array push, fitted, errors, multiplier, positive, negative;
    // The fractions of the move that keep all pairs positive.
    double primal_step = 0, dual_step = 0;
  };

  [[nodiscard]] bool breaks_ties() const {
    return model_.plan.solves_steps_roughly && !model_.plan.packs_rows;
  }
  void break_ties(Array& widths);
  void centre(const Array& widths);
  [[nodiscard]] double bound_of(Index k) const;
  [[nodiscard]] double gap() const;
  bool predict(bool needs_accuracy, Monitor& monitor);
  void correct();
  template <class Above, class Below>
  void newton(const Above& wanted_above, const Below& wanted_below, Move& move);
  [[nodiscard]] Flags influential_rows() const;
  void settle_distant_rows();
  [[nodiscard]] Array taken_by_predictor() const;
  bool note_sparse_vertex();
  [[nodiscard]] Start dense_vertex() const;
  [[nodiscard]] Start sparse_vertex(const Flags& is_tight) const;

  const Model& model_;
  const Costs& costs_;
  double parameter_;
  bool is_sparse_;
  Eigen::VectorXd theta_;
  std::vector<Index> rows_;
  Eigen::VectorXd fixed_gradient_;           // of the other rows
  std::vector<double> settled_multipliers_;  // by row
  Array residuals_, multipliers_, lower_, above_, below_, positive_, negative_;
  Array centring_weights_;  // the product that a row's pairs aim at, relative to an observation's
  Array barrier_weights_;   // each row's weight in the normal equations
  Eigen::ArrayXi rarest_columns_;  // by row, in a sparse problem
  std::unique_ptr<NormalEquations> equations_;
  bool is_extended_ = false;
  Move predictor_, move_;
  std::optional<Start> clearest_;
  Offset unclear_ = 0;  // rows that the last predictor step left neither clearly tight nor loose
  Offset fewest_unclear_ = 0;
};

}  // namespace quantilepath::detail
