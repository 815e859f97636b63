#pragma once

#include <vector>

#include "qp/sparse/point.hpp"
#include "qp/sparse/series.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// Whether the model is a series whose other rows are unit rows, or first differences with the
// target zero: a fused lasso on any graph, with bounds and orderings.
bool is_squares_network(const Model& model);

// Such a model as a graph. Each column is a node, and one more node, the ground, has the value 0.
// An arc stands for all the rows that measure the same gap, level - v[tail] + v[head]. Its flow is
// their joint multiplier, and the KKT conditions say that at each node
//
//   moment - mass v + (the flows of the arcs that leave it) - (those of the arcs that enter) = 0.
//
// An arc's side is the sign of its gap, and its flow is then side * lambda * price. The flow can go
// past that only towards a side that a constraint forbids.
struct Network : Series {
  struct Arc {
    [[nodiscard]] bool allows(Status side) const {
      return side == kUpper ? allows_upper : allows_lower;
    }

    Index tail, head;  // tail < head
    Real level;        // zero unless the head is the ground
    Real price = 0;
    bool allows_upper = true;
    bool allows_lower = true;
  };
  struct Link {
    Index arc, other;
  };
  struct Links {
    [[nodiscard]] const Link* begin() const { return first; }
    [[nodiscard]] const Link* end() const { return last; }

    const Link *first, *last;
  };

  explicit Network(const Model& its_model);

  // The arcs at a node other than the ground.
  [[nodiscard]] Links links(Index node) const {
    return {links_.data() + first_link_[node], links_.data() + first_link_[node + 1]};
  }
  // The theta that closes the gap of an arc to the ground, with no rounding from the origin.
  [[nodiscard]] Real pinned_theta(Index arc) const {
    return pinned_value(model, rows_[first_row_[arc]]);
  }
  // Shares an arc's flow among its rows, and gives them their sides.
  void write_rows(Index arc, Status side, Real flow, Real lambda, PrimalDual& point) const;

  const Model& model;
  Index ground;  // also the number of the other nodes
  std::vector<Arc> arcs;

 private:
  void link_nodes();

  std::vector<Index> rows_, first_row_;  // by arc
  std::vector<Link> links_;
  std::vector<Index> first_link_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
