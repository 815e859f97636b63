#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "model/model.hpp"
#include "numeric/kernels.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// A change of theta: `values[k]` in `columns[k]`, for k < size.
struct Direction {
  explicit Direction(Index capacity) : columns(capacity), values(Vector::Zero(padded(capacity))) {}

  std::vector<Index> columns;
  Vector values;
  Index size = 0;
  double largest = 0;
};

struct Term {
  Index row;
  Real factor;
};
using Combination = std::vector<Term>;

// A combination of rows in terms of the basic ones. `values` is indexed by position, and holds
// at the first `leading` positions and at those in `scattered`; the other tracked ones are zero.
struct Expansion {
  explicit Expansion(Index capacity) : values(Vector::Zero(padded(capacity))) {}

  Vector values;
  Index leading = 0;
  std::vector<Index> scattered;
};

using Swaps = std::vector<std::pair<Index, Index>>;

// As many independent rows as there are columns, one at each position, with a factorisation of
// their matrix B. The pivot sees no more of the linear algebra than this.
class Basis {
 public:
  explicit Basis(const Model& model) : model_(model), rows_(model.columns) {}
  Basis(const Basis&) = delete;
  Basis& operator=(const Basis&) = delete;
  virtual ~Basis() = default;

  [[nodiscard]] const std::vector<Index>& rows() const { return rows_; }

  // Takes independent rows from `candidates`, and anchors for the columns left over.
  virtual void crash(const std::vector<Index>& candidates) = 0;
  // Takes exactly these rows; throws Trouble if they are dependent.
  virtual void factorize(const std::vector<Index>& rows) = 0;

  // B direction = e_position.
  virtual void direction(Index position, Direction& out) = 0;
  // B' expansion = the combination.
  virtual void expand(const Combination& combination, Expansion& out) = 0;
  // Replaces the row at `position`, given the last direction and the last expansion, which are
  // its own and that of the entering row. Returns where the entering row stands; the row that
  // stood there has moved to `position`.
  virtual Index exchange(Index position, Index entering, const Direction& direction,
                         const Expansion& expansion) = 0;

  // In place, over all positions: B x = vector, and B' x = vector.
  virtual void solve(Vector& vector) = 0;
  virtual void solve_transposed(Vector& vector) = 0;

  // Directions and expansions cover only the positions below `tracked`. A basis may let the
  // caller leave out those from `first_optional` on.
  [[nodiscard]] virtual Index tracked() const { return model_.columns; }
  [[nodiscard]] virtual Index first_optional() const { return model_.columns; }
  // Tracks these optional positions, by the swaps that it reports, and no others.
  virtual void track(const std::vector<Index>& /*positions*/, Swaps& swaps) { swaps.clear(); }

  // About how many exchanges cost as much as `factorize`.
  [[nodiscard]] virtual Index exchanges_per_factorization() const = 0;

  // Moves theta onto the basic rows by iterative refinement. Anchors hold it where it is.
  void refine(Vector& theta);

 protected:
  const Model& model_;
  std::vector<Index> rows_;
};

std::unique_ptr<Basis> make_basis(const Model& model);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
