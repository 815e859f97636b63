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

// A combination of rows in terms of the basic ones. `values` is indexed by position, and holds
// at the first `leading` positions and at those in `scattered`; the other tracked ones are zero,
// unless `spline` gives them.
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

// As many independent rows as there are columns, each at a position, with a factorisation of
// their matrix B. The pivot sees no more of the linear algebra than this.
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

  // B direction = e_position.
  virtual void solve_for_edge(Index position, Direction& out) = 0;
  // B' expansion = the combination.
  virtual void solve_transposed_for(const Combination& combination, Expansion& out) = 0;
  // Replaces the row at `position`, given the last direction and the last expansion, which are
  // its own and that of the entering row. Returns where the entering row stands; the row that
  // stood there has moved to `position`.
  virtual Index exchange(Index position, Index entering, const Direction& direction,
                         const Expansion& expansion) = 0;

  // Moves theta onto the basic rows. Artificial rows hold it where it is.
  virtual void refine(Vector& theta) = 0;
  // Of a penalty or constraint, at the theta that `refine` gave.
  [[nodiscard]] virtual Residual penalty_or_constraint_residual(Index row,
                                                                const Vector& theta) const = 0;
  // By position: B' z = -gradient, where the gradient sums nonbasic(row) times each row.
  virtual Vector multipliers(const Vector& gradient, const RowMultiplier& nonbasic) = 0;

  // Whether a direction can be expanded like a row, as steepest-edge pricing needs.
  [[nodiscard]] virtual bool has_edge_lengths() const { return true; }
  // The last direction's products with the others, at least where the entering row has weight.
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
  // Tracks these optional positions, by the swaps that it reports, and no others.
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
