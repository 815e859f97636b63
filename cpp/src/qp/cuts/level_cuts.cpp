#include "qp/cuts/level_cuts.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "qp/cuts/max_flow.hpp"
#include "qp/solver.hpp"
#include "qp/sparse/chain_face.hpp"
#include "qp/sparse/disjoint_sets.hpp"

namespace quantilepath::detail::standard::squares {
namespace {

// The arcs between nodes are pipes, through which a node sends its surplus to lower neighbours. The
// arcs to the ground are kinks in a node's own cost.
class LevelCuts {
 public:
  LevelCuts(const Network& network, double lambda, Monitor& monitor)
      : network_(network),
        lambda_(lambda),
        monitor_(monitor),
        graph_(network.ground),
        order_(network.ground),
        supply_(network.moment),
        values_(network.ground),
        sizes_(network.ground),
        marks_(network.ground, -1) {
    lay_pipes();
    std::iota(order_.begin(), order_.end(), 0);
  }

  Solution run() {
    queue_components({{order_.data(), order_.data() + order_.size()}, -kInfinity, kInfinity});
    for (const Group& group : pending_) note_if_aliased(group.part);
    while (!pending_.empty()) {
      const Group group = pending_.back();
      pending_.pop_back();
      divide(group);
      monitor_.tick();
    }
    PrimalDual point(network_.model);
    const Index df = write_values(point);
    write_flows(point);
    Solution solution =
        proved_solution(network_.model, WeightedColumns(network_.model), point, lambda_);
    solution.df = df;
    solution.aliased = aliased_;
    solution.statistics.basis = "cuts";
    solution.statistics.precisions = {kPrecisionNames[kStandard]};
    solution.statistics.pivots = solution.pivots = cuts_;
    return solution;
  }

 private:
  using Part = MaxFlow::Part;
  struct Group {
    Part part;
    double lowest, highest;  // the levels of the cuts that have set it apart
  };
  struct Kink {
    double level, price;
  };

  // The most that an arc's flow can be on one side.
  [[nodiscard]] double limit(const Network::Arc& arc, Status side) const {
    return arc.allows(side) ? lambda_ * arc.price : kInfinity;
  }

  template <class Visit>
  void for_each_ground_arc(Index node, Visit visit) const {
    if (!has_ground_arcs_) return;
    for (const auto [arc, other] : network_.links(node)) {
      if (other == network_.ground) visit(arc, network_.arcs[arc]);
    }
  }

  void lay_pipes() {
    std::vector<Index> from_tail(network_.arcs.size());
    graph_.pipes.reserve(2 * network_.arcs.size());
    for (Index node = 0; node < network_.ground; ++node) {
      graph_.begin.push_back(count(graph_.pipes));
      for (const auto [arc, other] : network_.links(node)) {
        has_ground_arcs_ |= other == network_.ground;
        if (other == network_.ground) continue;
        const Index pipe = count(graph_.pipes);
        if (node < other) from_tail[arc] = pipe;
        const double capacity = limit(network_.arcs[arc], node < other ? kLower : kUpper);
        graph_.pipes.push_back({other, from_tail[arc], 0, capacity});
        graph_.pipes[from_tail[arc]].mate = pipe;
      }
      graph_.end.push_back(count(graph_.pipes));
    }
  }

  void note_if_aliased(Part part) {
    bool is_held = false;
    for (const Index node : part) {
      is_held |= network_.mass[node] > 0;
      for_each_ground_arc(node, [&](Index, const Network::Arc&) { is_held = true; });
    }
    if (!is_held) aliased_.push_back(*part.first);
  }

  // Sorts a group by its connected parts, each of which is then a problem of its own.
  void queue_components(const Group& group) {
    const Index mark = next_mark_++;
    seeds_.assign(group.part.begin(), group.part.end());
    Index* last = group.part.first;
    for (const Index seed : seeds_) {
      if (std::exchange(marks_[seed], mark) == mark) continue;
      Index* first = last;
      *last++ = seed;
      for (const Index* node = first; node < last; ++node) {
        for (Index pipe = graph_.begin[*node]; pipe < graph_.end[*node]; ++pipe) {
          const Index other = graph_.pipes[pipe].to;
          if (std::exchange(marks_[other], mark) != mark) *last++ = other;
        }
      }
      pending_.push_back({{first, last}, group.lowest, group.highest});
    }
  }

  // The least level at which a mass with this supply, and with `kinks_`, has no surplus.
  double balanced_level(double mass, double supply) {
    std::sort(kinks_.begin(), kinks_.end(),
              [](const Kink& a, const Kink& b) { return a.level < b.level; });
    for (const Kink& kink : kinks_) supply += kink.price;
    double passed = -kInfinity;
    for (const Kink& kink : kinks_) {
      if (supply - mass * kink.level < 0) break;
      passed = kink.level;
      supply -= 2 * kink.price;
    }
    return mass > 0 ? std::max(supply / mass, passed) : passed;
  }

  // Finds the best value that a group could share, and the size of its rounding errors. Returns
  // false if the group's bounds leave no such value; the level then lies between two of them.
  bool choose_level(const Group& group) {
    double mass = 0;
    double supply = 0;
    double terms = 0;
    double floor = -kInfinity;
    double ceiling = kInfinity;
    kinks_.clear();
    for (const Index node : group.part) {
      mass += network_.mass[node];
      supply += supply_[node];
      terms += std::abs(supply_[node]) + std::abs(network_.moment[node]);
      for_each_ground_arc(node, [&](Index, const Network::Arc& arc) {
        if (arc.price > 0) kinks_.push_back({arc.level, lambda_ * arc.price});
        if (!arc.allows_upper) floor = std::max(floor, arc.level);
        if (!arc.allows_lower) ceiling = std::min(ceiling, arc.level);
      });
    }
    level_ = balanced_level(mass, supply);
    if (kinks_.empty() && mass > 0) {
      double error = 0;  // of the long sums
      for (const Index node : group.part) error += supply_[node] - network_.mass[node] * level_;
      level_ += error / mass;
    }
    level_ = std::min(std::max(level_, group.lowest), group.highest);
    level_ = floor > ceiling ? (floor + ceiling) / 2 : std::clamp(level_, floor, ceiling);
    if (level_ == -kInfinity) level_ = std::min({-network_.origin, group.highest, ceiling});
    size_ = std::abs(level_) + (mass > 0 ? terms / mass : 0);
    dust_ = 4 * std::numeric_limits<double>::epsilon() * (terms + mass * std::abs(level_));
    return floor <= ceiling;
  }

  [[nodiscard]] double sent_by(Index node) const {
    double sent = 0;
    for (Index pipe = graph_.begin[node]; pipe < graph_.end[node]; ++pipe) {
      sent += graph_.pipes[pipe].flow;
    }
    return sent;
  }

  // What a node must get rid of, if its value were just to one side of the level.
  [[nodiscard]] double surplus(Index node, Status side) const {
    double amount = supply_[node] - network_.mass[node] * level_ - sent_by(node);
    for_each_ground_arc(node, [&](Index, const Network::Arc& arc) {
      const bool is_above = arc.level == level_ ? side == kLower : arc.level > level_;
      amount += is_above ? limit(arc, kUpper) : -limit(arc, kLower);
    });
    return amount;
  }

  // Moves the nodes whose values lie to one side of the level to the front, and counts them.
  Index cut_off(Part part, Status side) {
    for (const Index node : part) graph_.excess[node] = side * surplus(node, side);
    if (side == kLower) graph_.reverse(part);
    const Index size = graph_.cut(part, dust_, monitor_);
    if (side == kLower) graph_.reverse(part);
    return size;
  }

  // A node that a bound forces above the level has an infinite surplus. Any amount that no finite
  // cut can carry stands for that. The flows that it causes are of no further use.
  Index cut_between_bounds(Part part) {
    double plenty = 1;
    const auto add_if_finite = [&plenty](double amount) {
      if (std::isfinite(amount)) plenty += 2 * std::abs(amount);
    };
    for (const Index node : part) {
      add_if_finite(graph_.excess[node] = surplus(node, kUpper));
      for (Index pipe = graph_.begin[node]; pipe < graph_.end[node]; ++pipe) {
        add_if_finite(graph_.pipes[pipe].capacity - graph_.pipes[pipe].flow);
      }
    }
    for (const Index node : part) graph_.excess[node] = std::min(graph_.excess[node], plenty);
    const Index size = graph_.cut(part, dust_, monitor_);
    for (const Index node : part) {
      for (Index pipe = graph_.begin[node]; pipe < graph_.end[node]; ++pipe) {
        graph_.pipes[pipe].flow = 0;
      }
    }
    return size;
  }

  void close_pipe(Index node, Index pipe, double flow) {
    std::vector<MaxFlow::Pipe>& pipes = graph_.pipes;
    pipes[pipe].flow = flow;
    supply_[node] -= flow;
    const Index last = --graph_.end[node];
    std::swap(pipes[pipe], pipes[last]);
    pipes[pipes[pipe].mate].mate = pipe;
    pipes[pipes[last].mate].mate = last;
  }

  // Every pipe from the higher side of a cut to the lower one stays full for good.
  void close_pipes_across(Part front, Status side) {
    const Index mark = next_mark_++;
    for (const Index node : front) marks_[node] = mark;
    for (const Index node : front) {
      for (Index pipe = graph_.end[node] - 1; pipe >= graph_.begin[node]; --pipe) {
        const MaxFlow::Pipe out = graph_.pipes[pipe];
        if (marks_[out.to] == mark) continue;
        const double flow = side == kUpper ? out.capacity : -graph_.pipes[out.mate].capacity;
        close_pipe(node, pipe, flow);
        close_pipe(out.to, out.mate, -flow);
      }
    }
  }

  void divide(const Group& group) {
    const Part part = group.part;
    const bool can_share = choose_level(group);
    for (const Status side : {kUpper, kLower}) {
      // Without a kink at the level, some nodes lie below it only if others lie above.
      if (part.size() == 1 || (side == kLower && !has_ground_arcs_)) break;
      const Index size = can_share ? cut_off(part, side) : cut_between_bounds(part);
      ++cuts_;
      if (size == 0 || size == part.size()) continue;
      const Part front{part.first, part.first + size};
      const Part back{front.last, part.last};
      close_pipes_across(front, side);
      queue_components({side == kUpper ? front : back, level_, group.highest});
      queue_components({side == kUpper ? back : front, group.lowest, level_});
      return;
    }
    for (const Index node : part) {
      values_[node] = level_;
      sizes_[node] = size_;
    }
  }

  // Neighbours whose values differ only by rounding get the same one. Returns df.
  Index write_values(PrimalDual& point) {
    const Index ground = network_.ground;
    const auto is_closed = [&](const Network::Arc& arc) {
      const double other = arc.head == ground ? arc.level : values_[arc.head];
      const double size = sizes_[arc.tail] + (arc.head == ground ? 0 : sizes_[arc.head]);
      return std::abs(other - values_[arc.tail]) <= kSquaresNoise / 8 * size;
    };
    DisjointSets pieces(ground);
    for (const Network::Arc& arc : network_.arcs) {
      if (arc.head != ground && is_closed(arc)) pieces.unite(arc.tail, arc.head);
    }
    std::vector<Index> pin(ground, -1);
    for (Index at = 0; at < count(network_.arcs); ++at) {
      const Network::Arc& arc = network_.arcs[at];
      if (arc.head == ground && is_closed(arc)) pin[pieces.find(arc.tail)] = at;
    }
    std::vector<std::uint8_t> is_free(ground);
    for (Index node = 0; node < ground; ++node) {
      const Index piece = pieces.find(node);
      const bool is_pinned = pin[piece] >= 0;
      values_[node] = is_pinned ? network_.arcs[pin[piece]].level : values_[piece];
      point.theta[node] =
          is_pinned ? network_.pinned_theta(pin[piece]) : values_[node] + network_.origin;
      if (!is_pinned && network_.mass[node] > 0) is_free[piece] = 1;
    }
    return static_cast<Index>(std::count(is_free.begin(), is_free.end(), 1));
  }

  void write_flows(PrimalDual& point) {
    const auto side_of = [](double gap) { return gap == 0 ? kBasic : (gap > 0 ? kUpper : kLower); };
    std::vector<double> sent_to(network_.ground);
    for (Index node = 0, pipe = 0; node < network_.ground; ++node) {
      const Index last = node + 1 < network_.ground ? graph_.begin[node + 1] : count(graph_.pipes);
      for (; pipe < last; ++pipe) sent_to[graph_.pipes[pipe].to] = graph_.pipes[pipe].flow;
      for (const auto [arc, other] : network_.links(node)) {
        if (other < node || other == network_.ground) continue;
        const Status side = side_of(point.theta[other] - point.theta[node]);
        network_.write_rows(arc, side, -sent_to[other], lambda_, point);
      }
      // An arc to the ground whose gap is closed takes what the others leave.
      double left = supply_[node] - network_.mass[node] * values_[node] - sent_by(node);
      Index closed = -1;
      for_each_ground_arc(node, [&](Index at, const Network::Arc& arc) {
        const Status side = side_of(network_.pinned_theta(at) - point.theta[node]);
        if (side == kBasic) closed = at;
        left += side * lambda_ * arc.price;
        network_.write_rows(at, side, side * lambda_ * arc.price, lambda_, point);
      });
      if (closed >= 0) network_.write_rows(closed, kBasic, -left, lambda_, point);
    }
  }

  const Network& network_;
  const double lambda_;
  Monitor& monitor_;
  MaxFlow graph_;
  bool has_ground_arcs_ = false;

  std::vector<Index> order_;    // each group is a range of it
  std::vector<double> supply_;  // a node's moment, less what it sends through closed pipes
  std::vector<double> values_;
  std::vector<double> sizes_;  // of the terms that a value is a mean of
  std::vector<Group> pending_;
  std::vector<std::int64_t> aliased_;
  Offset cuts_ = 0;

  // Of the group that is being divided.
  double level_ = 0;
  double size_ = 0;
  double dust_ = 0;
  std::vector<Kink> kinks_;
  std::vector<Index> marks_, seeds_;
  Index next_mark_ = 0;
};

}  // namespace

std::optional<Solution> fit_by_cuts(const Model& model, double lambda, Monitor& monitor) {
  if (!is_squares_network(model)) return std::nullopt;
  const Network network(model);
  // At lambda = 0 only the path can tell which values of nodes without mass have the least penalty.
  const bool is_open = lambda == 0 && model.shape.penalties > 0 &&
                       std::count(network.mass.begin(), network.mass.end(), 0.0) > 0;
  if (is_open || is_even_chain(network)) return std::nullopt;
  return LevelCuts(network, lambda / squares_lambda_unit(model), monitor).run();
}

}  // namespace quantilepath::detail::standard::squares
