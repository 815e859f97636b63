#pragma once

#include <memory>
#include <vector>

#include "lp/basis/sparse_basis.hpp"
#include "qp/terms.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// The working set of an active-set method: independent penalty and constraint rows with a zero
// residual, which artificial rows complete to a basis B.
//
// An artificial row is either held, which fixes its column, or free. The values in the free
// artificial rows' columns are the coordinates of the face on which the working rows hold. Where
// every row is a unit row, B is diagonal and needs no factorisation.
class WorkingSet {
 public:
  // Takes independent rows from `candidates`. All artificial rows start held.
  WorkingSet(const Model& model, const std::vector<Index>& candidates);

  [[nodiscard]] bool is_diagonal() const { return !basis_; }
  [[nodiscard]] const std::vector<Index>& rows() const { return rows_; }
  [[nodiscard]] Index position(Index row) const { return position_[row - model_.first_penalty]; }
  [[nodiscard]] const std::vector<Index>& free_columns() const { return free_; }
  [[nodiscard]] Index dimension() const { return count(free_); }
  // Moves each artificial row to where its direction is largest. Neighbouring artificial rows would
  // extrapolate a polynomial trend, and its rounding error with it.
  void spread_artificials();
  // Gives the rows of the basis the status kBasic.
  void mark(std::vector<Status>& status) const;

  // The direction within the face that has these coordinates.
  [[nodiscard]] Vector extend(const Vector& coordinates);
  // The direction that raises one row of the basis by 1, and no other (FTRAN).
  [[nodiscard]] Vector direction(Index row);
  // What generous rounding errors, of random signs, in the working rows do to such a direction.
  [[nodiscard]] Vector likely_error(const Vector& direction);
  // With `target_factor` 1, this moves a point onto the face. With 0, it moves a direction into it.
  void settle(Vector& theta, double target_factor);

  // Writes a vector as a combination of the basic rows, by position (BTRAN).
  [[nodiscard]] Vector solve_transposed_for(Vector vector);
  // The slope of a linear function along each coordinate.
  [[nodiscard]] Vector reduce(const Vector& gradient);
  [[nodiscard]] Vector reduce_row(Index row);

  // Frees a held artificial row, or replaces a working row by the free artificial row of `column`.
  void release(Index row, Index column);
  // Replaces a free artificial row by `row`. The last coordinate takes its place.
  void bind(Index row, Index coordinate);
  // The artificial row that came or went in the last of these.
  [[nodiscard]] Index last_artificial() const { return last_artificial_; }

 private:
  template <bool kTransposed>
  void solve(Vector& vector);
  void exchange(Index leaving, Index entering);
  void factorize();
  void adopt_rows();

  const Model& model_;
  std::unique_ptr<SparseBasis> basis_;
  std::vector<Index> rows_, position_, free_;
  Vector diagonal_;
  Index exchanges_ = 0;
  Index last_artificial_ = -1;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
