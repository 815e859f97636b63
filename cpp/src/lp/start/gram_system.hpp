#pragma once

#include <Eigen/Core>
#include <vector>

#include "base/monitor.hpp"

namespace quantilepath::detail {

// Solves K x = b for K = diag(e) + sum_k w_k v_k v_k', by preconditioned conjugate gradients. The
// vectors v_k stay the same, while e and w change from one interior-point step to the next.
//
// Forming and factorising K would cost as much as tens or hundreds of passes over the vectors. So
// the preconditioner is a single-precision Cholesky factor of the part of K that matters most. It
// is kept for later steps, until the extra passes that it causes cost more than a new one.
class GramSystem {
 public:
  GramSystem(Index size, Monitor& monitor) : size_(size), monitor_(monitor) {}
  GramSystem(const GramSystem&) = delete;
  GramSystem& operator=(const GramSystem&) = delete;
  virtual ~GramSystem() = default;

  // Only the listed vectors take part from now on; `weights` has an entry for each of those.
  void reweigh(std::vector<Index> listed, Eigen::ArrayXd weights, Eigen::ArrayXd diagonal);
  // Stops once the error e is small: e' K e must be a small part of both x' K x and `scale`.
  Eigen::VectorXd solve(const Eigen::VectorXd& side, double scale);

 protected:
  // Reading a dense entry in a pass takes as long as so many operations in a product of matrices.
  static constexpr double kOperationsPerEntry = 13;

  // The next two leave out diag(e): they give K x, and K's diagonal.
  [[nodiscard]] virtual Eigen::VectorXd rough_product(const Eigen::VectorXd& x) const = 0;
  [[nodiscard]] virtual Eigen::ArrayXd weighted_squares() const = 0;
  [[nodiscard]] virtual double passes_per_factorization() const = 0;
  // Sets `factored_`, and writes that part of the scaled K below the diagonal of `factor_`.
  virtual void form_preconditioner() = 0;

  Index size_;
  Monitor& monitor_;
  std::vector<Index> listed_;
  Eigen::ArrayXd weights_, diagonal_;
  Eigen::ArrayXd scale_;  // one over the root of K's diagonal, when the preconditioner was made
  std::vector<Index> factored_;  // the coordinates that have more than that scaling; none at first
  Eigen::MatrixXf factor_;       // of the scaled K on those, in its lower triangle

 private:
  void measure_diagonal();
  void factorize();
  [[nodiscard]] Eigen::VectorXd precondition(const Eigen::VectorXd& residual) const;

  double ridge_ = 1e-6;
  Index passes_ = 0;        // in this step
  Index fresh_passes_ = 0;  // in the step for which the preconditioner was made
  double most_passes_ = 0;  // in this step, before a new preconditioner pays
  bool is_fresh_ = true;
  Eigen::VectorXd last_solution_, last_product_;  // in this step, and K times that
};

}  // namespace quantilepath::detail
