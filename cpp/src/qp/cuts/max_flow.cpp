#include "qp/cuts/max_flow.hpp"

#include <algorithm>
#include <utility>

namespace quantilepath::detail {

// Makes the heights exact, and lists the nodes with an excess that can still move, highest first.
void MaxFlow::measure_heights(Part part) {
  queue_.clear();
  for (const Index node : part) {
    height_[node] = excess[node] < 0 ? 0 : out_of_reach_;
    if (excess[node] < 0) queue_.push_back(node);
  }
  active_.clear();
  for (Index at = 0; at < count(queue_); ++at) {
    const Index node = queue_[at];
    if (excess[node] > dust_) active_.push_back(node);
    for (Index pipe = begin[node]; pipe < end[node]; ++pipe) {
      const Index other = pipes[pipe].to;
      if (height_[other] != out_of_reach_ || !has_room(pipes[pipes[pipe].mate])) continue;
      height_[other] = height_[node] + 1;
      queue_.push_back(other);
    }
  }
  std::reverse(active_.begin(), active_.end());
}

// Pushes a node's excess downhill, and queues the nodes that this makes active. Returns how often
// the node had to be lifted.
Index MaxFlow::discharge(Index node) {
  for (Index lifts = 0;; ++lifts) {
    Index lowest = out_of_reach_;
    for (Index at = begin[node]; at < end[node]; ++at) {
      Pipe& pipe = pipes[at];
      if (!has_room(pipe)) continue;
      if (height_[pipe.to] >= height_[node]) {
        lowest = std::min(lowest, height_[pipe.to]);
        continue;
      }
      const double amount = std::min(excess[node], pipe.capacity - pipe.flow);
      pipe.flow += amount;
      pipes[pipe.mate].flow = -pipe.flow;
      const bool was_idle = excess[pipe.to] <= dust_;
      excess[pipe.to] += amount;
      excess[node] -= amount;
      if (was_idle && excess[pipe.to] > dust_) queue_.push_back(pipe.to);
      if (excess[node] <= dust_) return lifts;
    }
    height_[node] = std::min(lowest + 1, out_of_reach_);
    if (height_[node] == out_of_reach_) return lifts;
  }
}

Index MaxFlow::cut(Part part, double dust, Monitor& monitor) {
  dust_ = dust;
  out_of_reach_ = part.size();
  measure_heights(part);
  for (Index lifts = 0; !active_.empty();) {
    queue_.clear();
    for (const Index node : active_) lifts += discharge(node);
    active_.swap(queue_);
    if (active_.empty() || lifts < part.size() / 4) continue;
    monitor.tick();
    measure_heights(part);
    lifts = 0;
  }

  static constexpr Index kReached = -1;
  queue_.clear();
  const auto reach = [this](Index node) {
    if (std::exchange(height_[node], kReached) != kReached) queue_.push_back(node);
  };
  for (const Index node : part) {
    if (excess[node] > dust) reach(node);
  }
  for (Index at = 0; at < count(queue_); ++at) {
    for (Index pipe = begin[queue_[at]]; pipe < end[queue_[at]]; ++pipe) {
      if (has_room(pipes[pipe])) reach(pipes[pipe].to);
    }
  }
  std::partition(part.begin(), part.end(), [this](Index node) { return height_[node] < 0; });
  return count(queue_);
}

void MaxFlow::reverse(Part part) {
  for (const Index node : part) {
    for (Index at = begin[node]; at < end[node]; ++at) {
      Pipe& pipe = pipes[at];
      if (pipe.to < node) continue;
      std::swap(pipe.capacity, pipes[pipe.mate].capacity);
      std::swap(pipe.flow, pipes[pipe.mate].flow);
    }
  }
}

}  // namespace quantilepath::detail
