#pragma once

#include <array>
#include <vector>

#include "qp/sparse/local_face.hpp"
#include "qp/sparse/network.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// The face of a network, whose terms are the arcs. The working arcs form a forest, and all nodes of
// a tree share one value. A tree with a working arc to the ground is pinned, and any other is free.
// A pivot splits a tree or joins two, in a time that follows their sizes.
class ForestFace : public LocalFace {
 public:
  explicit ForestFace(Network its_network);

  [[nodiscard]] PrimalDual solve(Real lambda) override;
  bool start() override;
  void release(Index term) override;
  bool bind(Index term) override;
  [[nodiscard]] bool is_tight(Index term, Real lambda) const override;

 protected:
  const Network network_;

 private:
  struct Tree {
    Affine value;
    Real mass = 0;
    double size = 0;  // of the terms that the value's base is a mean of
    Index pin = -1;   // its working arc to the ground
  };
  using Nodes = std::vector<Index>;

  void clear_trees();
  void grow(Index seed, Nodes& nodes);
  template <class Visit>
  void for_each_flow(const Nodes& nodes, Visit visit);
  void find_events(const Nodes& nodes);
  void find_joining(Index arc);
  void choose_first_forest();
  void pin_to_violated_bound(Nodes& nodes);
  void forget(Index node);

  [[nodiscard]] const Tree& tree_at(Index node) const { return trees_[seed_of_[node]]; }
  [[nodiscard]] Affine gap_of(Index arc) const;
  [[nodiscard]] double gap_noise(Index arc) const;
  [[nodiscard]] bool can_move(Index arc) const;

  std::vector<Tree> trees_;  // by seed, the node from which a tree was last grown
  std::vector<Index> seed_of_, arc_to_parent_;
  std::vector<Affine> surplus_;  // by node
  std::vector<Status> leaving_side_;
  std::array<Nodes, 2> grown_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
