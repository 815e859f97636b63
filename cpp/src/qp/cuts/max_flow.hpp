#pragma once

#include <vector>

#include "base/monitor.hpp"
#include "base/types.hpp"

namespace quantilepath::detail {

// Maximum flows within parts of one graph, by the push-relabel method of Goldberg and Tarjan. The
// flows persist, so each call goes on from those of the last.
class MaxFlow {
 public:
  // One direction of an edge. Its mate is the other, and carries the opposite flow.
  struct Pipe {
    Index to, mate;
    double flow, capacity;
  };
  struct Part {
    [[nodiscard]] Index* begin() const { return first; }
    [[nodiscard]] Index* end() const { return last; }
    [[nodiscard]] Index size() const { return static_cast<Index>(last - first); }

    Index *first, *last;
  };

  explicit MaxFlow(Index nodes) : excess(nodes), height_(nodes) {}

  // Sends what it can of the positive excesses to the negative ones. No open pipe may leave the
  // part. Then this moves the nodes that the remaining excess can reach to the front of the part,
  // and returns their number: they are the smallest source side of a minimum cut. Amounts up to
  // `dust` count as zero.
  Index cut(Part part, double dust, Monitor& monitor);
  // Turns every pipe of the part around, with its flow.
  void reverse(Part part);

  // A node's open pipes are those from begin[node] up to end[node].
  std::vector<Pipe> pipes;
  std::vector<Index> begin, end;
  std::vector<double> excess;

 private:
  [[nodiscard]] bool has_room(const Pipe& pipe) const { return pipe.capacity - pipe.flow > dust_; }
  void measure_heights(Part part);
  Index discharge(Index node);

  double dust_ = 0;
  Index out_of_reach_ = 0;     // the height of a node from which no deficit can be reached
  std::vector<Index> height_;  // at most the number of pipes on the way to a deficit
  std::vector<Index> active_, queue_;
};

}  // namespace quantilepath::detail
