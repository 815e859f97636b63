#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "base/kernels.hpp"
#include "base/precision_failure.hpp"
#include "plan/model.hpp"
#include "rows/polynomial.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// A change of theta: `values[k]` in `columns[k]`, for k < size; or, for a trend, a spline.
struct Direction {
  explicit Direction(Index capacity) : columns(capacity), values(Vector::Zero(padded(capacity))) {}

  // With an entry for every column of the model.
  [[nodiscard]] Vector in_full() const {
    Vector full = Vector::Zero(count(columns));
    for (Index k = 0; k < size; ++k) full[columns[k]] = values[k];
    return full;
  }

  std::vector<Index> columns;
  Vector values;
  Index size = 0;
  Spline spline;
  double largest = 0;
  double amplification = 0;  // of rounding errors in the solve
};

struct Term {
  Index row;
  Real factor;
};
using Combination = std::vector<Term>;

// The expansion of a combination v of rows is its coefficients w on the basic rows: B' w = v. For
// the entering row, w is its row of the simplex tableau.
//
// `values` is indexed by position. It is valid at the first `leading` positions and at those in
// `scattered`. At the other tracked positions w is zero, unless `spline` gives it.
struct Expansion {
  explicit Expansion(Index capacity) : values(Vector::Zero(padded(capacity))) {}

  Vector values;
  Index leading = 0;
  std::vector<Index> scattered;
  Spline spline;
};

// Calls update(position) wherever the expansion may be nonzero.
template <class Update>
void for_each_position(const Expansion& expansion, Update update) {
  const Index leading = expansion.leading;
  QUANTILEPATH_INDEPENDENT
  for (Index position = 0; position < leading; ++position) update(position);
  for (const Index position : expansion.scattered) update(position);
}

struct Residual {
  Real value = 0;
  double tie_scale = 1;  // multiplies the tie tolerance
};

inline constexpr Index kVacant = -1;  // a position without a row

using RowMultiplier = std::function<Real(Index row)>;
using Swaps = std::vector<std::pair<Index, Index>>;

// As many independent rows as there are columns, with a factorisation of their matrix B. A row's
// position is its place in B. Basic rows have a zero residual: they are rows of 𝓔, 𝓐 and 𝓑,
// equalities, or artificial rows. The pivot sees no more of the linear algebra than this.
class Basis {
 public:
  Basis(const Model& model, Index positions) : model_(model), rows_(positions) {
    artificials_.reserve(model.plan.trend ? 0 : model.columns);
  }
  Basis(const Basis&) = delete;
  Basis& operator=(const Basis&) = delete;
  virtual ~Basis() = default;

  [[nodiscard]] const std::vector<Index>& rows() const { return rows_; }

  // Takes independent rows from `candidates`, and artificial rows for the columns left over.
  virtual void crash(const std::vector<Index>& candidates) = 0;
  // Takes exactly these rows, in rising order; throws PrecisionFailure if they are dependent.
  virtual void factorize(const std::vector<Index>& rows) = 0;

  void restore(const std::vector<Status>& status) {
    const std::vector<Index> rows = basic_rows(status);
    if (count(rows) != model_.columns)
      throw PrecisionFailure(Cause::kSingularBasis, "the record of the path is damaged");
    factorize(rows);
  }

  // Solves B direction = e_position for the edge on which that row leaves (FTRAN).
  virtual void solve_for_edge(Index position, Direction& out) = 0;
  // Solves B' expansion = combination (BTRAN).
  virtual void solve_transposed_for(const Combination& combination, Expansion& out) = 0;
  // Replaces the row at `position`. `direction` and `expansion` must come from the last solve of
  // each kind, for that row and for the entering one. Returns the entering row's position; the row
  // that stood there has moved to `position`.
  virtual Index exchange(Index position, Index entering, const Direction& direction,
                         const Expansion& expansion) = 0;

  // Moves theta so that the basic rows' residuals are zero. Artificial rows hold it where it is.
  virtual void refine(Vector& theta) = 0;
  // The residual of a penalty or constraint row, at the theta that `refine` gave.
  [[nodiscard]] virtual Residual penalty_or_constraint_residual(Index row,
                                                                const Vector& theta) const = 0;
  // The basic multipliers z, by position, from B' z = -gradient. The gradient is the sum of each
  // nonbasic row times its multiplier, nonbasic(row).
  virtual Vector multipliers(const Vector& gradient, const RowMultiplier& nonbasic) = 0;

  // Whether a direction can be expanded like a row, as steepest-edge pricing needs.
  [[nodiscard]] virtual bool has_edge_lengths() const { return true; }
  // The inner products of the last direction with the other edges, which update the steepest-edge
  // weights. They are needed only where the entering row's expansion is not zero.
  virtual void overlap(const Direction& direction, Index /*entering*/, Expansion& out) {
    artificials_.resize(direction.size);
    for (Index k = 0; k < direction.size; ++k) {
      artificials_[k] = {model_.first_artificial + direction.columns[k], direction.values[k]};
    }
    solve_transposed_for(artificials_, out);
  }

  // Directions and expansions cover only the positions below `tracked`. A basis may let the
  // caller leave out those from `first_optional` on.
  [[nodiscard]] virtual Index tracked() const { return count(rows_); }
  [[nodiscard]] virtual Index first_optional() const { return count(rows_); }
  // Tracks these optional positions and no others. That reorders the positions, as `swaps` reports.
  virtual void track(const std::vector<Index>& /*positions*/, Swaps& swaps) { swaps.clear(); }

  // About how many exchanges cost as much as `factorize`.
  [[nodiscard]] virtual Index exchanges_per_factorization() const = 0;

 protected:
  const Model& model_;
  std::vector<Index> rows_;

 private:
  Combination artificials_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
