// Seeded problems for the tests of the core, with an objective worked out independently of it.
#pragma once

#include <cmath>
#include <cstdint>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "quantilepath/quantilepath.hpp"

namespace quantilepath::tests {

struct Matrix {
  Matrix(int row_count, int column_count)
      : rows(row_count), columns(column_count), values(static_cast<std::size_t>(rows) * columns) {}

  double& operator()(int row, int column) { return values[(row * columns) + column]; }
  [[nodiscard]] DenseView view() const { return {values.data(), rows, columns, columns, 1}; }
  [[nodiscard]] double dot(int row, const double* coef) const {
    double sum = 0;
    for (int column = 0; column < columns; ++column) {
      sum += values[(row * columns) + column] * coef[column];
    }
    return sum;
  }

  int rows, columns;
  std::vector<double> values;
};

// Differences of this degree; degree 0 is the identity.
inline Matrix differences(int size, int degree) {
  Matrix matrix(size - degree, size);
  for (int row = 0; row < matrix.rows; ++row) {
    double weight = 1;
    for (int k = 0; k <= degree; ++k) {
      matrix(row, row + k) = weight;
      weight *= static_cast<double>(k - degree) / (k + 1);
    }
  }
  return matrix;
}

inline Matrix stacked(const Matrix& upper, const Matrix& lower) {
  Matrix both = upper;
  both.rows += lower.rows;
  both.values.insert(both.values.end(), lower.values.begin(), lower.values.end());
  return both;
}

struct Data {
  // A density of zero gives the identity design.
  Data(int rows, int columns, double density, int degree, bool is_rounded)
      : X(density > 0 ? Matrix(rows, columns) : differences(rows, 0)),
        D(differences(columns, degree)),
        C(0, columns),
        y(rows),
        has_intercept(density > 0) {
    std::mt19937 generator(rows + columns);
    const auto uniform = [&] { return static_cast<double>(generator()) / std::mt19937::max(); };
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        if (uniform() < density) X(row, column) = 2 * uniform() - 1;
      }
      y[row] = 3 * (X(row, 0) + uniform() - uniform());
      if (is_rounded) y[row] = std::round(y[row]);
    }
  }

  [[nodiscard]] Problem problem() const {
    Problem problem;
    problem.X = X.view();
    problem.y = {y.data(), X.rows};
    problem.fit_intercept = has_intercept;
    problem.tau = tau;
    problem.D = D.view();
    problem.C = C.view();
    problem.d = {d.data(), C.rows};
    return problem;
  }

  // Makes the coefficients rise by at least `step` from each to the next.
  [[nodiscard]] Data rising(double step) const {
    Data data = *this;
    data.C = differences(X.columns, 1);
    data.d.assign(data.C.rows, step);
    return data;
  }

  [[nodiscard]] double objective(const double* coef, double intercept, double lambda) const {
    double sum = 0;
    for (int row = 0; row < X.rows; ++row) {
      const double residual = y[row] - intercept - X.dot(row, coef);
      sum += residual * (residual > 0 ? tau : tau - 1);
    }
    for (int row = 0; row < D.rows; ++row) sum += lambda * std::abs(D.dot(row, coef));
    return sum;
  }

  Matrix X, D, C;
  std::vector<double> y, d;
  bool has_intercept;
  double tau = 0.3;
};

inline bool is_close(double a, double b) { return std::abs(a - b) <= 1e-7 * (1 + std::abs(b)); }

template <class Error, class Call>
bool throws(Call call) {
  try {
    call();
  } catch (const Error&) {
    return true;
  }
  return false;
}

class Tally {
 public:
  void expect(bool holds, const std::string& what) {
    ++(holds ? passed_ : failed_);
    if (!holds) std::cout << "FAILED: " << what << '\n';
  }
  [[nodiscard]] int finish() const {
    std::cout << passed_ << " passed, " << failed_ << " failed\n";
    return failed_ == 0 ? 0 : 1;
  }

 private:
  int passed_ = 0;
  int failed_ = 0;
};

}  // namespace quantilepath::tests
