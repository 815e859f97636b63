#include <Eigen/Dense>
#include <iostream>
#include <quantilepath/quantilepath.hpp>

// On a square system, quantile regression and Eigen's LU must agree.
int main() {
  const Eigen::MatrixXd X = Eigen::MatrixXd::Random(40, 40);
  const Eigen::VectorXd y = Eigen::VectorXd::Random(40);
  quantilepath::Problem problem;
  problem.X = quantilepath::DenseView{X.data(), 40, 40, 1, 40};
  problem.y = {y.data(), 40};
  problem.fit_intercept = false;

  const quantilepath::Solution solution = quantilepath::fit(problem);
  const Eigen::Map<const Eigen::VectorXd> coef(solution.coef.data(), 40);
  const double error = (coef - X.partialPivLu().inverse() * y).norm();
  std::cout << "Eigen " << EIGEN_WORLD_VERSION << '.' << EIGEN_MAJOR_VERSION << ": error " << error
            << '\n';
  return error < 1e-9 ? 0 : 1;
}
