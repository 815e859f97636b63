#pragma once

#include <memory>

#include "base/monitor.hpp"
#include "cone/subproblem.hpp"

namespace quantilepath::detail::cone {

// Where Newton's equations are linearised. A group has a length l and a slack s, which at the
// optimum satisfy b = l u, s = (1 - |u|^2) / 2 and l s = 0. Its curvature in b is then
//
//   (I - u u' / (s + |u|^2)) / l
struct Linearisation {
  Array compliances;  // by row: how far its residual gives as its multiplier changes by 1
  Array diagonal;     // by column: the curvature that is not a group's
  Array lengths, slacks, directions;
};

// With the rows A, the compliances K and the curvature H, these are the equations
//
//   H dtheta - A' dz = imbalance,    A dtheta + K dz = shortfall
class Equations {
 public:
  Equations() = default;
  Equations(const Equations&) = delete;
  Equations& operator=(const Equations&) = delete;
  virtual ~Equations() = default;

  // `at` must last as long as there are solves.
  virtual void factorize(const Linearisation& at, Monitor& monitor) = 0;
  // dtheta replaces `imbalance`, and dz replaces `shortfall`.
  virtual void solve(Vector& imbalance, Array& shortfall) = 0;
  // Whether dtheta is eliminated, so that H is inverted. Otherwise dz is, and K is inverted.
  [[nodiscard]] virtual bool inverts_curvature() const { return false; }
};

// The cheapest form for the subproblem's shape. If `is_careful`, the most accurate one instead.
std::unique_ptr<Equations> equations_for(const Subproblem& part, bool is_careful);

// The rank of some rows.
Index rank_of(const PackedRows& rows, Monitor& monitor);

}  // namespace quantilepath::detail::cone
