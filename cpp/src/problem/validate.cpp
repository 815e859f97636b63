#include "problem/validate.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

#include "base/tolerances.hpp"
#include "problem/typed_view.hpp"

namespace quantilepath::detail {
namespace {

using Dimensions = std::pair<std::int64_t, std::int64_t>;

void require_match(std::int64_t found, std::int64_t expected, const char* name, const char* what) {
  if (found != expected) {
    throw std::invalid_argument(std::string(name) + " has " + std::to_string(found) + " " + what +
                                ", but " + std::to_string(expected) + " are expected");
  }
}

bool is_well_formed(const SparseView& matrix) {
  if (matrix.rows < 0) return false;
  // Only starts that all rise are sure to lie within the entries.
  const std::int64_t* starts = matrix.row_starts;
  if (matrix.rows > 0 && (starts[0] < 0 || !std::is_sorted(starts, starts + matrix.rows + 1))) {
    return false;
  }
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    std::int64_t previous = -1;
    for (std::int64_t at = matrix.row_starts[row]; at < matrix.row_starts[row + 1]; ++at) {
      if (matrix.column_indices[at] <= previous || matrix.column_indices[at] >= matrix.columns) {
        return false;
      }
      previous = matrix.column_indices[at];
    }
  }
  return true;
}

Dimensions dimensions(const MatrixView& matrix, const char* name, Dimensions if_unset) {
  if (const auto dense = dense_view(matrix)) return {dense->rows, dense->columns};
  if (const auto* sparse = std::get_if<SparseView>(&matrix)) {
    if (!is_well_formed(*sparse)) {
      throw std::invalid_argument(std::string(name) +
                                  " must have rising column indices, within range, in each row");
    }
    return {sparse->rows, sparse->columns};
  }
  return if_unset;
}

std::int64_t rows_of(const MatrixView& matrix, const char* name, Dimensions if_unset) {
  const auto [rows, columns] = dimensions(matrix, name, if_unset);
  require_match(columns, if_unset.second, name, "columns");
  return rows;
}

void require_vector(const VectorView& vector, std::int64_t size, const char* name) {
  require_match(vector.size, size, name, "entries");
  require_finite(vector, name);
}

void require_row_levels(const VectorView& levels, std::int64_t size) {
  require_vector(levels, size, "tau");
  const auto is_outside = [](double level) { return level < 0 || level > 1; };
  const std::int64_t row =
      std::find_if(levels.values, levels.values + size, is_outside) - levels.values;
  if (row < size) {
    throw std::invalid_argument("tau lies outside [0, 1] at row " + std::to_string(row));
  }
}

void require_level(double tau) {
  require(tau > 0 && tau < 1, "tau must lie strictly between 0 and 1");
  require(tau >= kLeastLevel && tau <= 1 - kLeastLevel,
          "tau must be at least 1e-10 away from 0 and from 1");
}

}  // namespace

void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

void require_finite(const VectorView& vector, const char* name) {
  for (std::int64_t row = 0; row < vector.size; ++row) {
    if (!std::isfinite(vector.values[row])) refuse_entry(name, vector.values[row], row);
  }
}

void require_weights(const VectorView& weights, std::int64_t size) {
  require_vector(weights, size, "sample_weight");
  const auto [least, most] = std::minmax_element(weights.values, weights.values + size);
  if (*least < 0) {
    throw std::invalid_argument("sample_weight is negative at row " +
                                std::to_string(least - weights.values));
  }
  require(*most > 0, "sample_weight is all zero: at least one row needs a positive weight");
}

void refuse_entry(const char* name, double value, std::int64_t row, std::int64_t column) {
  throw std::invalid_argument(
      std::string(name) + " contains " + (std::isnan(value) ? "NaN" : "infinity") + " at row " +
      std::to_string(row) + (column < 0 ? "" : ", column " + std::to_string(column)));
}

Shape validate(const Problem& problem) {
  const auto [n, p] = dimensions(problem.X, "X", {problem.y.size, problem.y.size});
  require(n > 0, "X and y have no rows");
  require(p >= 0, "X has a negative number of columns");
  const std::int64_t penalties = rows_of(problem.D, "D", {p, p});
  const std::int64_t inequalities = rows_of(problem.C, "C", {0, p});
  const std::int64_t equalities = rows_of(problem.E, "E", {0, p});
  require(n + p + penalties + inequalities + 2 * equalities < std::numeric_limits<Index>::max() / 2,
          "X, D, C and E may have at most 2^30 rows and columns in all");
  require_vector(problem.y, n, "y");
  if (problem.sample_weight.values != nullptr) require_weights(problem.sample_weight, n);
  problem.row_tau.size > 0 ? require_row_levels(problem.row_tau, n) : require_level(problem.tau);
  if (problem.linear.size > 0) require_vector(problem.linear, p, "linear");
  if (problem.penalty_center.size > 0) require_vector(problem.penalty_center, penalties, "center");
  if (problem.ridge.size > 0) {
    require_vector(problem.ridge, p, "ridge");
    require(*std::min_element(problem.ridge.values, problem.ridge.values + p) >= 0,
            "ridge must not be negative");
  }
  require_vector(problem.d, inequalities, "d");
  require_vector(problem.f, equalities, "f");
  return {static_cast<Index>(n), static_cast<Index>(p), static_cast<Index>(penalties),
          static_cast<Index>(inequalities), static_cast<Index>(equalities)};
}

}  // namespace quantilepath::detail
