#include "lp/basis/forest_basis.hpp"

#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

ForestBasis::ForestBasis(const Model& model)
    : FactoredBasis(model),
      ground_(model.columns),
      node_at_(ground_),
      next_(ground_ + 1),
      previous_(ground_ + 1),
      place_(ground_ + 1),
      is_reached_(ground_ + 1),
      sums_(Vector::Zero(ground_ + 1)) {
  is_reached_[ground_] = 1;
}

ForestBasis::Link ForestBasis::link_of(Index row) const {
  const Offset at = model_.begin(row);
  const Index* columns = &model_.design.sparse.indices[at];
  return {columns[0], model_.entries(row) == 2 ? columns[1] : ground_,
          model_.design.sparse.values[at]};
}

ForestBasis::Link ForestBasis::outward_link(Index row, const Direction& direction) const {
  const Link link = link_of(row);
  const Index place = place_[link.node];
  const bool is_inside = place < direction.size && direction.columns[place] == link.node;
  return is_inside ? link : Link{link.other, link.node, -link.value};
}

// Builds the tree breadth first, which keeps the subtrees small.
void ForestBasis::crash(const std::vector<Index>& candidates) {
  SparseMatrix ends;
  for (const Index row : candidates) {
    if (model_.entries(row) > 0) {
      const Link link = link_of(row);
      ends.push(link.node, -link.value);
      ends.push(link.other, link.value);
    }
    ends.end_line();
  }
  SparseMatrix edges;  // at each node, with their entries at the far end
  edges.transpose(ends, 0, ends.lines(), 0, ground_ + 1);

  nodes_.assign(ground_ + 1, {});
  nodes_[ground_].parent = ground_;
  join(ground_, ground_);
  std::vector<Index> order{ground_};
  const auto hang = [&](Index node, Index parent, Index row, double value) {
    if (nodes_[node].parent >= 0) return;
    nodes_[node] = {parent, 1, node, value};
    node_at_[node] = node;
    rows_[node] = row;
    join(node, next_[parent]);
    join(parent, node);
    order.push_back(node);
  };
  Index loose = ground_;
  for (Index at = 0; at <= ground_; ++at) {
    while (at == count(order)) {
      --loose;
      hang(loose, ground_, model_.first_artificial + loose, 1);
    }
    const Index node = order[at];
    for (Offset edge = edges.begin(node); edge < edges.end(node); ++edge) {
      const Index* pair = &ends.indices[ends.begin(edges.indices[edge])];
      hang(pair[0] + pair[1] - node, node, candidates[edges.indices[edge]], edges.values[edge]);
    }
  }
  for (Index at = ground_; at > 0; --at) {
    nodes_[nodes_[order[at]].parent].size += nodes_[order[at]].size;
  }
}

void ForestBasis::factorize(const std::vector<Index>& rows) {
  crash(rows);
  const auto is_added = [&](Index row) {
    return model_.is_artificial(row) && !std::binary_search(rows.begin(), rows.end(), row);
  };
  if (std::any_of(rows_.begin(), rows_.end(), is_added))
    throw PrecisionFailure(Cause::kSingularBasis, "the basis is singular");
}

void ForestBasis::solve_for_edge(Index position, Direction& out) {
  Index node = node_at_[position];
  const Index size = out.size = nodes_[node].size;
  out.values.head(size).setConstant(Real{1} / nodes_[node].value);
  out.amplification = out.largest = 1 / std::abs(nodes_[node].value);
  for (Index k = 0; k < size; ++k, node = next_[node]) {
    out.columns[k] = node;
    place_[node] = k;
  }
}

template <class Visit>
void ForestBasis::climb(Index first, Index second, Visit visit) {
  while (first != second) {
    // An ancestor has the larger subtree.
    if (nodes_[first].size < nodes_[second].size) {
      visit(std::exchange(first, nodes_[first].parent), 1);
    } else {
      visit(std::exchange(second, nodes_[second].parent), -1);
    }
  }
}

void ForestBasis::carry(Index node, Real flow, Expansion& out) const {
  out.values[nodes_[node].position] = flow / nodes_[node].value;
  out.scattered.push_back(nodes_[node].position);
}

void ForestBasis::solve_transposed_for(const Combination& combination, Expansion& out) {
  for (const Index position : out.scattered) out.values[position] = 0;
  out.scattered.clear();
  if (combination.size() == 1) {
    const Link link = link_of(combination[0].row);
    const Real flow = combination[0].factor * link.value;
    climb(link.node, link.other, [&](Index node, int sign) { carry(node, flow * sign, out); });
    return;
  }
  // Collects the nodes on the paths from the rows' columns to the ground, each after its parent.
  reached_.clear();
  for (const auto& [row, factor] : combination) {
    for_each_entry(model_, row, [this, scale = factor](Index node, double value) {
      sums_[node] += scale * value;
      const Index first = count(reached_);
      for (; is_reached_[node] == 0; node = nodes_[node].parent) {
        is_reached_[node] = 1;
        reached_.push_back(node);
      }
      std::reverse(reached_.begin() + first, reached_.end());
    });
  }
  for (auto node = reached_.rbegin(); node != reached_.rend(); ++node) {
    is_reached_[*node] = 0;
    const Real flow = std::exchange(sums_[*node], Real{0});
    if (flow == 0) continue;
    sums_[nodes_[*node].parent] += flow;
    carry(*node, flow, out);
  }
  sums_[ground_] = 0;
}

// Two edges overlap in the nodes that their subtrees have in common. On the way up from the
// entering row's end within the direction, each subtree lies inside the direction's or contains it.
// On the way up from its other end, there is no overlap.
void ForestBasis::overlap(const Direction& direction, Index entering, Expansion& out) {
  const Link link = outward_link(entering, direction);
  climb(link.node, link.other, [&](Index node, int sign) {
    const double shared = sign > 0 ? std::min(nodes_[node].size, direction.size) : 0;
    out.values[nodes_[node].position] = direction.values[0] * shared / nodes_[node].value;
  });
}

// The direction's subtree is cut off, and hung again by the end of the entering row that is in it.
Index ForestBasis::exchange(Index position, Index entering, const Direction& direction,
                            const Expansion& expansion) {
  if (expansion.values[position] == 0)
    throw PrecisionFailure(Cause::kSingularBasis, "the basis is singular");
  rows_[position] = entering;
  const Index* subtree = direction.columns.data();
  const Index size = direction.size;
  const Link link = outward_link(entering, direction);
  climb(link.other, nodes_[subtree[0]].parent,
        [&](Index node, int sign) { nodes_[node].size += sign * size; });
  join(previous_[subtree[0]], next_[subtree[size - 1]]);

  // From that end up to the old root, each node becomes the child of the one before. In the ring,
  // it brings along the parts of its subtree that lay before and after that one's subtree.
  const Index rest = next_[link.other];
  Index tail = link.other;
  const auto append = [&](Index first, Index last) {
    if (first < last) join(std::exchange(tail, subtree[last - 1]), subtree[first]);
  };
  Node turned{link.other, size, position, link.value};
  Index first = place_[link.node];
  Index last = first;
  for (Index node = link.node; turned.size > 0;) {
    const Node old = std::exchange(nodes_[node], turned);
    node_at_[turned.position] = node;
    append(place_[node], first);
    append(last, place_[node] + old.size);
    first = place_[node];
    last = first + old.size;
    turned = {node, size - old.size, old.position, -old.value};
    node = old.parent;
  }
  join(tail, rest);
  return position;
}

void ForestBasis::solve(Vector& vector) {
  for (Index node = next_[ground_]; node != ground_; node = next_[node]) {
    sums_[node] = sums_[nodes_[node].parent] + vector[nodes_[node].position] / nodes_[node].value;
  }
  vector = sums_.head(ground_);
  sums_.setZero();
}

void ForestBasis::solve_transposed(Vector& vector) {
  sums_.head(ground_) = vector;
  for (Index node = previous_[ground_]; node != ground_; node = previous_[node]) {
    sums_[nodes_[node].parent] += sums_[node];
    vector[nodes_[node].position] = sums_[node] / nodes_[node].value;
  }
  sums_.setZero();
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
