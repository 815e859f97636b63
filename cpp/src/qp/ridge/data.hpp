// A quadratic penalty under the check loss. With t = 1 / lambda, the problem is to minimise
//
//   t (loss + c . theta) + ||D theta||_1 + theta' Q theta / 2,
//
// where Q is diagonal. Every row j has a multiplier z_j in its box, which for an observation grows
// with t, and the optimum has sum_j z_j a_j = t c + Q theta. A row in the working set has the
// status kBasic: its residual is held at zero. Any other is loose, and has its multiplier at the
// bound of its side. While no row changes its status, theta and z are linear in t.
#pragma once

#include <vector>

#include "base/kernels.hpp"
#include "problem/costs.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {

// An observation's residual is measured against its terms, but only up to this size. Where huge
// coefficients cancel, an error that is small beside them still spoils the loss.
inline constexpr double kLargestFit = 16;

// An entry of theta below this fraction of the largest may be all rounding.
inline constexpr double kUnseen = kTolerance.squares_noise / 32;

// What the homotopy reads of a model. It never changes.
class Data {
 public:
  explicit Data(const Model& problem);

  // The ends of a row's box at t = 1.
  [[nodiscard]] Real bound(Index row, Status side) const {
    return side == kUpper ? upper_[row] : lower_[row];
  }
  [[nodiscard]] Real bound(Index row, Status side, Real t) const {
    return model.is_observation(row) ? t * bound(row, side) : bound(row, side);
  }
  // The cost of an observation or a penalty row at t = 1.
  [[nodiscard]] Real cost(Index row, Real residual) const {
    return residual * bound(row, residual > 0 ? kUpper : kLower);
  }
  [[nodiscard]] double least_rate_of(Index row) const {
    if (!model.is_observation(row)) return least_rate;
    return std::max(least_rate,
                    fitted_rounding + (fitted_rounding > 0 ? kRoundedEntry * row_norms[row] : 0));
  }
  [[nodiscard]] bool is_idle(Index row) const { return row_norms[row] == 0; }

  // The products of some rows with a vector, or of all rows but the artificial ones.
  [[nodiscard]] Vector products(const std::vector<Index>& rows, const Vector& vector) const;
  [[nodiscard]] Vector products(const Vector& vector) const { return products(rows_, vector); }

  // Whether the objective at t, without its ridge, falls for ever along a ray.
  [[nodiscard]] bool falls_along(const Vector& ray, Real t) const;

  const Model& model;
  Vector curvature;              // the diagonal of Q
  Vector linear;                 // c, or zeros
  Eigen::VectorXd row_norms;     // zero for a row without cost or without entries
  Eigen::VectorXd column_norms;  // over the rows that are not unit rows
  Eigen::VectorXd loss_sizes;    // about the size of the terms of each entry of the loss's gradient

  // A sum below this fraction of its terms is rounding.
  double noise;
  // Likewise for the loss's gradient, which has the rounding of the data. The widest precision is
  // the
  // last resort, and takes the data as exact.
  double loss_noise;
  // A row moves, and a direction bends, only by more than this fraction of the direction's size.
  double least_rate;
  // What the rounding of the data can do to an ordinary row's rate; see rows/data_rounding.hpp.
  double fitted_rounding;
  // A recomputed number may be off by this fraction of its terms.
  double largest_error;
  // The forces of penalties and constraints can be far larger than the loss's, and cancel. They
  // count as terms only by this share, so that they excuse no more than their own rounding.
  double heavy_share;

 private:
  Vector lower_, upper_;
  std::vector<Index> rows_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
