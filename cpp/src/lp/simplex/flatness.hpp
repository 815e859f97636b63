#pragma once

#include <optional>

#include "lp/basis/factored_basis.hpp"
#include "rows/data_rounding.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Decides whether the edge on which a penalty, constraint or artificial row leaves the basis is
// flat: whether it moves the fitted values by no more than the rounding of X explains (see
// rows/data_rounding.hpp). On a flat edge, observations neither block nor offer any descent.
//
// The edge's own direction holds the basic observations at exactly zero, so it interpolates their
// rounding errors and can magnify them in the other rows. The test therefore lets each basic row
// move within its allowance, the rate that its own rounding explains, and looks for the flattest
// direction by conjugate gradients. That costs a few passes over the data, and is put off until a
// pivot would depend on it.
class Flatness {
 public:
  // `direction` is where the simplex keeps the direction of the open edge.
  Flatness(const Model& model, Basis& basis, Direction& direction);

  // Forgets the last edge. Call this when the edge of this position has been solved for.
  void open(Index position);

  // No flat edge moves an observation faster than this.
  [[nodiscard]] double fastest_rate() const { return fastest_relative_rate_ * direction_.largest; }
  // No flat edge has a steeper descent than this from rounding, per unit of the observations'
  // multipliers.
  [[nodiscard]] double steepest_descent() const {
    return rounding_.of_any_direction() * direction_.largest * model_.first_penalty;
  }

  // Makes the test, once for each edge.
  bool is_flat();
  [[nodiscard]] bool is_undecided() const { return !verdict_; }
  [[nodiscard]] bool is_known_flat() const { return verdict_.value_or(false); }

  // An edge that is not flat may still be so for most observations. This tells whether one row's
  // rate is only rounding error, its own or that of the basic rows that it is a combination of. The
  // ratio test then passes over that row.
  bool passes_over(Index row, Real rate);
  [[nodiscard]] bool has_passed_over_rows() const { return has_passed_over_rows_; }

  // Whether a row's rate could be zero but for the error of the solve itself. An ill-conditioned
  // basis magnifies that error beyond any fixed tolerance, and a pivot on it would be singular.
  bool is_error_of_solve(Index row, Real rate);

  // The next three are for an edge that is known to be flat.

  // By how much rounding may move an observation or a basic row along it.
  [[nodiscard]] double noise_of_observation(Index row) const {
    return noise_level_ * observation_allowance_[row];
  }
  [[nodiscard]] double noise_at(Index position) const {
    return noise_level_ * basic_allowance_[position];
  }
  // Whether a nonbasic row's rate is only rounding error.
  [[nodiscard]] bool is_rounding(Index row, Real rate) const;

 private:
  // A basis exchange uses what the last solve left in the factors, so the edge must be solved for
  // again after any other solve.
  void renew_direction() { basis_->solve_for_edge(position_, direction_); }
  bool moves_an_observation(const Vector& direction);
  double noise_of_rate(Index row, const Vector& direction);
  void set_allowances(const Vector& direction);
  // The move of theta that shifts each basic row by the given fraction of its allowance.
  Vector move_of(const Vector& fractions);
  // The nonbasic observations' rates along a move, each divided by its allowance.
  [[nodiscard]] Vector rates_of(const Vector& move) const;
  // The transpose of the map rates_of(move_of(.)).
  Vector gradient_of(const Vector& rates);
  bool flatten(Vector& direction);
  void measure_uncertainty(const Vector& given, const Vector& flattest);
  void sample_errors_of_solve();

  const Model& model_;
  FactoredBasis* basis_;  // null for a spline, whose observations each read one column
  Direction& direction_;
  DataRounding rounding_;
  double fastest_relative_rate_;
  Index position_ = -1;
  std::optional<bool> verdict_;
  bool has_passed_over_rows_ = false;
  std::vector<Vector> errors_of_solve_;  // samples; empty until they are needed

  Eigen::VectorXd observation_allowance_;
  Eigen::VectorXd basic_allowance_;  // by position
  std::vector<Index> nonbasic_;      // the observations with weight outside the basis
  double noise_level_ = 0;           // the actual noise over the allowances; tiny for exact repeats
  Eigen::VectorXd uncertainty_;      // of each entry of the direction
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
