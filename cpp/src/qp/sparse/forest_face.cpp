#include "qp/sparse/forest_face.hpp"

#include <utility>

#include "base/precision_failure.hpp"
#include "qp/sparse/disjoint_sets.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

ForestFace::ForestFace(Network its_network) : network_(std::move(its_network)) {
  status.assign(network_.arcs.size(), kIdle);
}

void ForestFace::clear_trees() {
  const Index ground = network_.ground;
  trees_.resize(ground + 1);
  trees_[ground].pin = count(network_.arcs);
  seed_of_.assign(ground + 1, -1);
  seed_of_[ground] = ground;
  arc_to_parent_.resize(ground);
  surplus_.resize(ground);
}

// Lists the nodes of a tree, each after its parent, and works out its value.
void ForestFace::grow(Index seed, Nodes& nodes) {
  Tree tree;
  Affine total;
  double terms = 0;
  nodes.assign(1, seed);
  arc_to_parent_[seed] = -1;
  for (Index at = 0; at < count(nodes); ++at) {
    if (at == network_.ground) throw PrecisionFailure(Cause::kSingularBasis, "arcs form a cycle");
    const Index node = nodes[at];
    Real pull = 0;
    for (const auto [arc, other] : network_.links(node)) {
      if (status[arc] != kBasic) {
        pull += network_.arcs[arc].price * (node < other ? 1 : -1) * sign_of(status[arc]);
      } else if (other == network_.ground) {
        tree.pin = arc;
      } else if (arc != arc_to_parent_[node]) {
        arc_to_parent_[other] = arc;
        nodes.push_back(other);
      }
    }
    seed_of_[node] = seed;
    surplus_[node] = {network_.moment[node], pull};
    tree.mass += network_.mass[node];
    total.base += network_.moment[node];
    total.slope += pull;
    terms += std::abs(rounded(network_.moment[node]));
  }
  if (tree.pin >= 0) {
    tree.value.base = network_.arcs[tree.pin].level;
  } else if (tree.mass > 0) {
    tree.value = {total.base / tree.mass, total.slope / tree.mass};
  }
  tree.size = std::abs(rounded(tree.value.base)) + (terms > 0 ? terms / rounded(tree.mass) : 0);
  trees_[seed] = tree;
}

// Calls visit(arc, flow) for the working arcs of a tree that has just been grown. Each arc carries
// off the surplus of the subtree below it.
template <class Visit>
void ForestFace::for_each_flow(const Nodes& nodes, Visit visit) {
  const Tree& tree = trees_[nodes[0]];
  Affine total;
  for (const Index node : nodes) {
    total.base += surplus_[node].base -= network_.mass[node] * tree.value.base;
    total.slope += surplus_[node].slope -= network_.mass[node] * tree.value.slope;
  }
  if (tree.pin >= 0) {
    Affine& surplus = surplus_[network_.arcs[tree.pin].tail];
    surplus = {surplus.base - total.base, surplus.slope - total.slope};
    visit(tree.pin, Affine{-total.base, -total.slope});
  }
  for (Index at = count(nodes) - 1; at > 0; --at) {
    const Index node = nodes[at];
    const Index arc = arc_to_parent_[node];
    const bool is_tail = network_.arcs[arc].tail == node;
    const Affine own = surplus_[node];
    Affine& parent = surplus_[is_tail ? network_.arcs[arc].head : network_.arcs[arc].tail];
    parent = {parent.base + own.base, parent.slope + own.slope};
    visit(arc, is_tail ? Affine{-own.base, -own.slope} : own);
  }
}

PrimalDual ForestFace::solve(Real lambda) {
  PrimalDual point(network_.model);
  clear_trees();
  Nodes& nodes = grown_[0];
  for (Index seed = 0; seed < network_.ground; ++seed) {
    if (seed_of_[seed] >= 0) continue;
    grow(seed, nodes);
    const Tree& tree = trees_[seed];
    const Real theta =
        tree.pin >= 0 ? network_.pinned_theta(tree.pin) : tree.value.at(lambda) + network_.origin;
    for (const Index node : nodes) point.theta[node] = theta;
    for_each_flow(nodes, [&](Index arc, Affine flow) {
      network_.write_rows(arc, kBasic, flow.at(lambda), lambda, point);
    });
  }
  for (Index arc = 0; arc < count(status); ++arc) {
    if (status[arc] == kBasic) continue;
    const Real flow = sign_of(status[arc]) * lambda * network_.arcs[arc].price;
    network_.write_rows(arc, status[arc], flow, lambda, point);
  }
  return point;
}

Affine ForestFace::gap_of(Index arc) const {
  const Network::Arc& ends = network_.arcs[arc];
  const Affine& tail = tree_at(ends.tail).value;
  const Affine& head = tree_at(ends.head).value;
  return {ends.level - tail.base + head.base, head.slope - tail.slope};
}

// It is well below the gap that any release opens, so an arc never comes straight back.
double ForestFace::gap_noise(Index arc) const {
  const Network::Arc& ends = network_.arcs[arc];
  return kSquaresNoise / 8 * (tree_at(ends.tail).size + tree_at(ends.head).size);
}

bool ForestFace::can_move(Index arc) const {
  const Network::Arc& ends = network_.arcs[arc];
  return seed_of_[ends.tail] != seed_of_[ends.head] &&
         (tree_at(ends.tail).pin < 0 || tree_at(ends.head).pin < 0);
}

bool ForestFace::is_tight(Index term, Real lambda) const {
  return abs(gap_of(term).at(lambda)) <= gap_noise(term);
}

void ForestFace::find_joining(Index arc) {
  const Affine gap = gap_of(arc);
  const double side = sign_of(status[arc]);
  const Real excess = side == 0 ? abs(gap.base) : -side * gap.base;
  const double noise = gap_noise(arc);
  events.set(arc, excess > noise ? crossing(excess, side * gap.slope) : Real{0});
  if (abs(excess) <= noise && can_move(arc)) doubtful.push_back(arc);
}

void ForestFace::find_events(const Nodes& nodes) {
  const Tree& tree = trees_[nodes[0]];
  const double noise = kSquaresNoise * tree.size * rounded(tree.mass);
  for_each_flow(nodes, [&](Index arc, Affine flow) {
    const Status side = leaving_side_[arc] = flow.base > 0 ? kUpper : kLower;
    const Network::Arc& limits = network_.arcs[arc];
    const bool leaves = abs(flow.base) > noise && limits.allows(side);
    events.set(arc, leaves ? crossing(abs(flow.base), limits.price - side * flow.slope) : Real{0});
  });
  for (const Index node : nodes) {
    for (const Network::Link link : network_.links(node)) {
      if (status[link.arc] != kBasic) find_joining(link.arc);
    }
  }
  curvature += tree.mass * tree.value.slope * tree.value.slope;
}

// Call this before a node's tree is replaced.
void ForestFace::forget(Index node) {
  const Tree& tree = tree_at(node);
  curvature -= tree.mass * tree.value.slope * tree.value.slope;
}

// At infinite lambda the gap of every penalty is closed. The arcs to the ground come first, since
// they keep the trees small.
void ForestFace::choose_first_forest() {
  DisjointSets trees(network_.ground + 1);
  for (const bool grounds : {true, false}) {
    for (Index at = 0; at < count(status); ++at) {
      const Network::Arc& arc = network_.arcs[at];
      if ((arc.head == network_.ground) != grounds) continue;
      if (arc.price > 0 || arc.allows_upper == arc.allows_lower) {
        status[at] = trees.unite(arc.tail, arc.head) ? kBasic : kIdle;
      } else {
        status[at] = arc.allows_upper ? kUpper : kLower;
      }
    }
  }
}

void ForestFace::pin_to_violated_bound(Nodes& nodes) {
  Index worst = -1;
  Real most = 0;
  for (const Index node : nodes) {
    for (const auto [arc, other] : network_.links(node)) {
      if (other != network_.ground) continue;
      const Real excess = -sign_of(status[arc]) * gap_of(arc).base;
      if (excess <= most) continue;
      most = excess;
      worst = arc;
    }
  }
  if (worst < 0) return;
  status[worst] = kBasic;
  grow(nodes[0], nodes);
}

bool ForestFace::start() {
  clear_trees();
  events.reset(count(status));
  leaving_side_.resize(status.size());
  choose_first_forest();
  Nodes& nodes = grown_[0];
  for (Index seed = 0; seed < network_.ground; ++seed) {
    if (seed_of_[seed] >= 0) continue;
    grow(seed, nodes);
    if (trees_[seed].pin < 0) pin_to_violated_bound(nodes);
    if (trees_[seed].pin >= 0) continue;
    if (trees_[seed].mass == 0) return false;
    ++dimension;
  }
  for (Index seed = 0; seed < network_.ground; ++seed) {
    if (seed_of_[seed] != seed) continue;
    grow(seed, nodes);
    find_events(nodes);
  }
  return events.largest() < kInfinity;
}

void ForestFace::release(Index term) {
  const Network::Arc& arc = network_.arcs[term];
  forget(arc.tail);
  status[term] = leaving_side_[term];
  ++dimension;
  grow(arc.tail, grown_[0]);
  if (arc.head != network_.ground) {
    grow(arc.head, grown_[1]);
    find_events(grown_[1]);
  }
  find_events(grown_[0]);
}

bool ForestFace::bind(Index term) {
  if (!can_move(term)) return false;
  const Network::Arc& arc = network_.arcs[term];
  forget(arc.tail);
  forget(arc.head);
  status[term] = kBasic;
  --dimension;
  grow(arc.tail, grown_[0]);
  find_events(grown_[0]);
  return true;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
