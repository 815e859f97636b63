// quantilepath_timing FOLDER
// Times a dense lasso through the C++ interface. Reads arrays of doubles from FOLDER, and writes
// the least time and the solutions to FOLDER/output.
#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <vector>

#include "quantilepath/quantilepath.hpp"

namespace {

namespace qp = quantilepath;
using Values = std::vector<double>;

Values read(const std::filesystem::path& file) {
  Values values(std::filesystem::file_size(file) / sizeof(double));
  std::ifstream(file, std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()),
            static_cast<std::streamsize>(values.size() * sizeof(double)));
  return values;
}

// Appends the intercept and the coefficients at each lambda: from a path, if there are several.
void solve(const qp::Problem& problem, const Values& lambdas, Values& out) {
  if (lambdas.size() == 1) {
    qp::FitOptions options;
    options.lambda = lambdas[0];
    const qp::Solution solution = qp::fit(problem, options);
    out.push_back(solution.intercept);
    out.insert(out.end(), solution.coef.begin(), solution.coef.end());
    return;
  }
  qp::PathOptions options;
  options.lambda_min = lambdas.back();
  const qp::Path path = qp::fit_path(problem, options);
  const Values& ends = path.record().breakpoints;
  std::vector<std::int64_t> segments;
  for (const double lambda : lambdas) {
    segments.push_back(std::lower_bound(ends.begin(), ends.end() - 1, lambda, std::greater<>()) -
                       ends.begin());
  }
  Values coef(segments.size() * path.features());
  path.coefficients(segments, coef.data());
  auto row = coef.begin();
  for (const std::int64_t segment : segments) {
    out.push_back(path.record().intercept[segment]);
    out.insert(out.end(), row, row + path.features());
    row += path.features();
  }
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) return 2;
  const std::filesystem::path folder = arguments[1];
  const Values X = read(folder / "X");
  const Values y = read(folder / "y");
  const Values lambdas = read(folder / "lambdas");
  const auto rows = static_cast<std::int64_t>(read(folder / "rows")[0]);
  const auto columns = static_cast<std::int64_t>(X.size() / y.size());
  const double repeat_seconds = read(folder / "repeat_seconds")[0];
  qp::Problem problem;
  problem.tau = read(folder / "tau")[0];

  Values output{1e9};
  for (double total = 0; total < repeat_seconds;) {
    output.resize(1);
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t first = 0; first < y.size(); first += rows) {
      problem.X = qp::DenseView{&X[first * columns], rows, columns, columns, 1};
      problem.y = {&y[first], rows};
      solve(problem, lambdas, output);
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    output[0] = std::min(output[0], taken.count());
    total += taken.count();
  }
  std::ofstream(folder / "output", std::ios::binary)
      .write(reinterpret_cast<const char*>(output.data()),
             static_cast<std::streamsize>(output.size() * sizeof(double)));
}
