#include <cmath>
#include <iostream>
#include <quantilepath/criteria.hpp>
#include <quantilepath/instruction_set.hpp>
#include <quantilepath/quantilepath.hpp>
#include <vector>

namespace qp = quantilepath;

int main() {
  const std::vector<double> x{0, 1, 2, 3, 4, 5, 6};
  const std::vector<double> y{1, 3, 5, 70, 9, 11, 13};  // 1 + 2 x, with an outlier

  qp::Problem problem;
  problem.X = qp::DenseView{x.data(), 7, 1, 1, 1};
  problem.y = {y.data(), 7};

  const qp::Path path = qp::fit_path(problem);
  const std::int64_t best = qp::select_segment(path, qp::Criterion::kGacv, qp::sample_of(problem));
  const qp::Solution chosen = path.solution(best, path.record().breakpoints[best]);
  std::cout << "slope " << chosen.coef[0] << " and df " << chosen.df
            << ", with the instruction set " << qp::instruction_set() << '\n';
  return std::abs(chosen.coef[0] - 2) < 1e-12 && chosen.df == 2 ? 0 : 1;
}
