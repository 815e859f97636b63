#pragma once

#include "linalg/triangle.hpp"
#include "lp/basis/elimination.hpp"
#include "lp/basis/factored_basis.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// A sparse factorisation B' = L U in Markowitz order, with the updates of Forrest and Tomlin, and
// solves that touch only the nonzeros.
//
// The factors are held as graphs, in which each elimination step is a node. An exchange retires the
// leaving row's node and appends one for the entering row: its edges in L clear the retired row of
// U, and its edges in U are the spike.
class SparseBasis final : public FactoredBasis {
 public:
  explicit SparseBasis(const Model& model) : FactoredBasis(model), elimination_(model) {}

  void crash(const std::vector<Index>& candidates) override;
  void factorize(const std::vector<Index>& rows) override;
  void solve_for_edge(Index position, Direction& out) override;
  void solve_transposed_for(const Combination& combination, Expansion& out) override;
  Index exchange(Index position, Index entering, const Direction& direction,
                 const Expansion& expansion) override;
  void solve(Vector& vector) override;
  void solve_transposed(Vector& vector) override;
  [[nodiscard]] Index exchanges_per_factorization() const override { return 30; }

 private:
  struct NodeValue {
    Index node;
    Real value;
  };

  void adopt_factors();
  void strengthen(const std::vector<Index>& candidates);
  // Solves one triangle for what the queue holds, and calls keep(node, value) with the result.
  template <bool kUpper, bool kRising, class Keep>
  void sweep(Keep keep);
  template <bool kUpper, bool kRising>
  void sweep_all();

  Elimination elimination_;
  Triangle lower_, upper_;
  std::vector<Real> reciprocal_pivot_;  // zero for a retired node
  std::vector<Index> position_of_node_, node_at_;
  NodeQueue queue_;
  std::vector<NodeValue> spike_, inverse_row_;  // halfway through the last solve of each kind
  Offset update_work_ = 0;                      // spent on added edges since the factorisation
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
