#pragma once

#include <Eigen/Cholesky>

#include "lp/start/gram.hpp"
#include "rows/normal_equations.hpp"

namespace quantilepath::detail {

// Dense normal equations. The matrix is formed in single precision for as long as that leaves it
// positive definite.
class DenseEquations final : public NormalEquations {
 public:
  explicit DenseEquations(const Model& model) : model_(model) {}

  Factors factorize(const std::vector<Index>& rows, const double* weights,
                    Monitor& monitor) override {
    const auto factorizes = [&](auto gram) {
      return factors_.compute(gram(model_, rows, weights, monitor)).info() == Eigen::Success;
    };
    needs_double_ = needs_double_ || !factorizes(weighted_gram<float>);
    return !needs_double_ || factorizes(weighted_gram<double>) ? Factors::kSound
                                                               : Factors::kUseless;
  }

  void solve(const std::vector<Index>& rows, const Step& step) override {
    standard::solve_on_rows(model_, rows, step,
                            [this](Eigen::VectorXd& side) { factors_.solveInPlace(side); });
  }

 private:
  const Model& model_;
  Eigen::LLT<Eigen::MatrixXd> factors_;
  bool needs_double_ = false;
};

}  // namespace quantilepath::detail
