#include <cmath>
#include <iostream>
#include <quantilepath/quantilepath.hpp>
#include <vector>

int main() {
  const std::vector<double> x{0, 1, 2, 3, 4, 5, 6};
  const std::vector<double> y{1, 3, 5, 70, 9, 11, 13};  // 1 + 2 x, with an outlier

  quantilepath::Problem problem;
  problem.X = quantilepath::DenseView{x.data(), 7, 1, 1, 1};
  problem.y = {y.data(), 7};

  const quantilepath::Path path = quantilepath::fit_path(problem);
  const quantilepath::Solution last = path.solution(path.size() - 1, 0);
  std::cout << path.size() << " segments; slope " << last.coef[0] << " at lambda 0\n";
  return std::abs(last.coef[0] - 2) < 1e-12 ? 0 : 1;
}
