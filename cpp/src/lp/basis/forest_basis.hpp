#pragma once

#include <cstdint>

#include "lp/basis/factored_basis.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The basic rows then form a tree that hangs from the ground, as in the network simplex method. A
// direction is a subtree, an expansion is a path, and nothing needs to be factorised.
class ForestBasis final : public FactoredBasis {
 public:
  explicit ForestBasis(const Model& model);

  void crash(const std::vector<Index>& candidates) override;
  void factorize(const std::vector<Index>& rows) override;
  void solve_for_edge(Index position, Direction& out) override;
  void solve_transposed_for(const Combination& combination, Expansion& out) override;
  Index exchange(Index position, Index entering, const Direction& direction,
                 const Expansion& expansion) override;
  void overlap(const Direction& direction, Index entering, Expansion& out) override;
  void solve(Vector& vector) override;
  void solve_transposed(Vector& vector) override;
  [[nodiscard]] Index exchanges_per_factorization() const override { return 30; }

 private:
  // A row is value * (theta[node] - theta[other]).
  struct Link {
    Index node;
    Index other;
    double value;
  };
  // A column, with the basic row that joins it to its parent.
  struct Node {
    Index parent = -1;
    Index size = 1;  // of its subtree
    Index position = -1;
    double value = 1;
  };

  [[nodiscard]] Link link_of(Index row) const;
  // The row's link, written so that `node` is its end within the last direction's subtree.
  [[nodiscard]] Link outward_link(Index row, const Direction& direction) const;
  void join(Index first, Index second) {
    next_[first] = second;
    previous_[second] = first;
  }
  // Climbs from both nodes until they meet, and calls visit(node, +1 or -1) for either side.
  template <class Visit>
  void climb(Index first, Index second, Visit visit);
  void carry(Index node, Real flow, Expansion& out) const;

  Index ground_;
  std::vector<Node> nodes_;
  std::vector<Index> node_at_;
  std::vector<Index> next_, previous_;  // a ring in which each subtree follows its root
  std::vector<Index> place_;            // in the last direction
  std::vector<Index> reached_;
  std::vector<std::uint8_t> is_reached_;
  Vector sums_;  // zero between calls
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
