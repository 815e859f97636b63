#pragma once

#include <Eigen/Core>
#include <array>
#include <vector>

#include "base/kernels.hpp"
#include "base/monitor.hpp"

namespace quantilepath::detail {

// Solves K x = b for K = diag(e) + sum_k w_k v_k v_k', by preconditioned conjugate gradients. The
// vectors v_k stay the same, while e and w change from one interior-point step to the next.
//
// Forming and factorising K would cost as much as tens or hundreds of passes over the vectors. So
// the preconditioner is a single-precision Cholesky factor with only the heaviest vectors, in which
// the diagonal stands for the others. It is kept for later steps, until the extra passes that it
// causes cost more than a new one.
class GramSystem {
 public:
  GramSystem(Index size, Index vectors, Monitor& monitor);

  // For the caller to fill, before the first use.
  [[nodiscard]] float* vector(Index k) { return entries_.data() + k * stride_; }

  // Only the listed vectors take part from now on; `weights` has an entry for each of those.
  void reweigh(std::vector<Index> listed, Eigen::ArrayXd weights, Eigen::ArrayXd diagonal);
  // Stops once the error e is small: e' K e must be a small part of both x' K x and `scale`.
  Eigen::VectorXd solve(const Eigen::VectorXd& side, double scale);

  // The sum of factor(k, v . x) v over the listed vectors v, where k is the place in the list. The
  // vectors are read from memory only once.
  template <class Factor>
  Eigen::VectorXd pass(const Eigen::VectorXd& x, Factor factor) const {
    Eigen::VectorXd padded_x = Eigen::VectorXd::Zero(stride_);
    padded_x.head(size_) = x;
    Eigen::VectorXd sum = Eigen::VectorXd::Zero(stride_);
    for (Index first = 0; first < count(listed_); first += kGroup) {
      const Index held = std::min(kGroup, count(listed_) - first);
      const Group group = group_from(first);
      Numbers numbers = multiply(group, padded_x.data());
      for (Index k = 0; k < kGroup; ++k) numbers[k] = k < held ? factor(first + k, numbers[k]) : 0;
      if (numbers != Numbers{}) add(group, numbers, sum.data());
    }
    monitor_.look();
    return sum.head(size_);
  }

 private:
  static constexpr Index kGroup = 4;  // vectors that are read side by side
  using Group = std::array<const float*, kGroup>;
  using Numbers = std::array<double, kGroup>;

  [[nodiscard]] Group group_from(Index first) const;
  [[nodiscard]] Numbers multiply(const Group& group, const double* x) const;
  template <class Number>
  void add(const Group& group, const std::array<Number, kGroup>& factors, Number* sum) const {
    const auto [a, b, c, d] = group;
    const auto [p, q, r, s] = factors;
    const Offset size = stride_;
    QUANTILEPATH_INDEPENDENT
    for (Offset at = 0; at < size; ++at) sum[at] += p * a[at] + q * b[at] + r * c[at] + s * d[at];
  }
  [[nodiscard]] Eigen::VectorXd rough_product(const Eigen::VectorXd& x) const;
  [[nodiscard]] auto entries_of(Index k) const {
    return Eigen::Map<const Eigen::ArrayXf>(entries_.data() + k * stride_, size_);
  }

  [[nodiscard]] Index heavy_count() const;
  [[nodiscard]] double passes_per_factorization() const;
  void measure_diagonal();
  void factorize();
  [[nodiscard]] Eigen::VectorXd precondition(const Eigen::VectorXd& residual) const;

  Index size_;
  Offset stride_;
  Monitor& monitor_;
  Buffer<float> entries_;
  std::vector<Index> listed_;
  Eigen::ArrayXd weights_, diagonal_;

  Eigen::ArrayXd scale_;    // one over the root of K's diagonal, when the preconditioner was made
  Eigen::MatrixXf factor_;  // of the scaled K, in its lower triangle; empty at first
  double ridge_ = 1e-6;
  Index passes_ = 0;        // in this step
  Index fresh_passes_ = 0;  // in the step for which the preconditioner was made
  bool is_fresh_ = true;
  Eigen::VectorXd last_solution_, last_product_;  // in this step, and K times that
};

}  // namespace quantilepath::detail
