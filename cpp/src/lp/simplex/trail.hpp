#pragma once

#include <functional>
#include <vector>

#include "base/kernels.hpp"
#include "base/monitor.hpp"
#include "problem/costs.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// A row or a column that pivots already track counts as this much nearer to its bound, since
// keeping it costs less than taking it in again.
inline constexpr double kTrackedDiscount = 0.75;

// How many rows or columns to track next. That grows quickly after a miss, and shrinks slowly.
inline double next_window_size(double size, bool has_missed, double least) {
  return has_missed ? 1.3 * size : std::max(0.99 * size, least);
}

// The points through which a vector has moved during a block of pivots, as differences from where
// it began. The rows and columns that the pivots left out each put a limit on its product with
// their entries, and this checks those limits at every point with few operations.
//
// The excess over a limit is convex along the chord between two checkpoints. So between them it is
// at most the larger of its two values there, plus the distance from the chord times the norm of
// the entries (Cauchy-Schwarz). That bound is computed in single precision, with an allowance for
// its error. It settles most limits, and only the others are computed at every point.
class Trail {
 public:
  // How far a product is past the nearer of two limits that are affine in the parameter.
  struct Excess {
    Affine<Real> over, under;
    double factor;

    [[nodiscard]] Real at(Real parameter, Real product) const {
      return larger(over.at(parameter) - factor * product, under.at(parameter) + factor * product);
    }
  };

  struct Checkpoints {
    // Whether an excess is negative all along the trail. Row `k` of `products` is the product of
    // its entries, whose norm is `norm`, with `points`.
    [[nodiscard]] bool prove_clear(const Excess& excess, const Eigen::MatrixXf& products, Index k,
                                   double norm) const;

    Eigen::MatrixXf points;
    std::vector<Real> parameters;
    std::vector<double> errors;  // the furthest that the trail strays from the adjoining chords
  };

  struct Violation {
    Index point;
    std::vector<Index> limits;  // those that are passed there; empty if none ever is
  };

  // Each of `length` points may add one entry to the first `dimension`.
  void start(Index dimension, Index length);
  void clear() { parameters_.clear(); }
  [[nodiscard]] Index size() const { return count(parameters_); }
  // Returns where to write the next point, which has this many entries.
  Real* append(Real parameter, Index dimension);
  [[nodiscard]] Vector last() const;

  [[nodiscard]] Checkpoints checkpoints() const;
  // The first point at which an excess is above allowed(parameter). read(first, out) must give
  // each row of `out` the entries that go with the excesses from `first` on. Both may be called
  // from several threads at once.
  Violation first_violation(const std::vector<Excess>& excesses,
                            const std::function<void(Index, Matrix&)>& read,
                            const std::function<double(Real)>& allowed, Monitor& monitor);

 private:
  [[nodiscard]] Violation first_violation_in(const Excess* excesses, Matrix& entries,
                                             const Checkpoints& close,
                                             const std::function<double(Real)>& allowed);
  [[nodiscard]] Checkpoints checkpoints_every(Index spacing) const;
  [[nodiscard]] auto point(Index at) const {
    return Eigen::Map<const Vector>(points_.column(at), dimension_);
  }

  Panel points_;
  Index dimension_ = 0;
  std::vector<Real> parameters_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
