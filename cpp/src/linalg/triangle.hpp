#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "base/real.hpp"
#include "base/sparse_matrix.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The off-diagonal entries of a triangular matrix that grows by one node at a time, as edges
// between each node and earlier ones. They can be followed from either end.
class Triangle {
 public:
  void assign_by_earlier(const Compressed<Real>& lines) {
    earlier_ = lines;
    later_.transpose(lines, 0, lines.lines(), 0, lines.lines());
    clear_links();
  }
  void assign_by_later(const Compressed<Real>& lines) {
    later_ = lines;
    earlier_.transpose(lines, 0, lines.lines(), 0, lines.lines());
    clear_links();
  }

  // Adds an edge to the node that the next `end_node` completes.
  void push(Index earlier, Real value) {
    earlier_.push(earlier, value);
    links_.push_back({earlier_.lines(), first_link_[earlier], value});
    first_link_[earlier] = count(links_) - 1;
    is_isolated_[earlier] = 0;
  }
  void end_node() {
    earlier_.end_line();
    later_.end_line();
    first_link_.push_back(-1);
    is_isolated_.push_back(0);
  }

  [[nodiscard]] bool is_isolated(Index node) const { return is_isolated_[node] != 0; }

  // Calls visit(other node, value). Returns how many of the edges were added since `assign`.
  template <bool kLater, class Visit>
  Offset follow(Index node, Visit visit) const {
    const Compressed<Real>& lines = kLater ? later_ : earlier_;
    const Offset begin = lines.begin(node);
    const Offset end = lines.end(node);
    for (Offset at = begin; at < end; ++at) visit(lines.indices[at], lines.values[at]);
    if constexpr (!kLater) return node < assigned_nodes_ ? 0 : end - begin;
    Offset added = 0;
    for (Index at = first_link_[node]; at >= 0; at = links_[at].next, ++added) {
      visit(links_[at].node, links_[at].value);
    }
    return added;
  }

 private:
  struct Link {
    Index node;
    Index next;
    Real value;
  };

  void clear_links() {
    assigned_nodes_ = earlier_.lines();
    first_link_.assign(assigned_nodes_, -1);
    links_.clear();
    is_isolated_.resize(assigned_nodes_);
    for (Index node = 0; node < assigned_nodes_; ++node) {
      is_isolated_[node] =
          earlier_.begin(node) == earlier_.end(node) && later_.begin(node) == later_.end(node) ? 1
                                                                                               : 0;
    }
  }

  Compressed<Real> earlier_, later_;
  std::vector<Link> links_;
  std::vector<Index> first_link_;
  std::vector<std::uint8_t> is_isolated_;
  Index assigned_nodes_ = 0;
};

// A sparse vector whose nonzeros are taken out in order, at a cost that does not depend on its
// length.
class NodeQueue {
 public:
  void reserve(Index nodes) {
    values_.resize(nodes, 0);
    words_.resize(nodes / kBits + 1);
    groups_.resize(nodes / kBits / kBits + 1);
  }

  void add(Index node, Real value) {
    const auto index = static_cast<std::uint32_t>(node);
    values_[index] += value;
    words_[index / kBits] |= bit(index % kBits);
    groups_[index / kBits / kBits] |= bit(index / kBits % kBits);
  }

  // For a dense solve, which visits every node and so needs no record of the nonzeros.
  Real& value(Index node) { return values_[node]; }

  // Calls visit(node, value) until none is left. It may add nodes further on in the order.
  template <bool kRising, class Visit>
  void drain(Visit visit) {
    const Index groups = count(groups_);
    for (Index passed = 0; passed < groups; ++passed) {
      const Index group = kRising ? passed : groups - 1 - passed;
      while (groups_[group] != 0) {
        const Index word_bit = next_bit<kRising>(groups_[group]);
        const Index word = group * kBits + word_bit;
        while (words_[word] != 0) {
          const Index node_bit = next_bit<kRising>(words_[word]);
          words_[word] &= ~bit(node_bit);
          const Index node = word * kBits + node_bit;
          visit(node, std::exchange(values_[node], Real{0}));
        }
        groups_[group] &= ~bit(word_bit);
      }
    }
  }

 private:
  static constexpr Index kBits = 64;
  static std::uint64_t bit(std::uint64_t index) { return std::uint64_t{1} << index; }
  template <bool kRising>
  static Index next_bit(std::uint64_t word) {
    return kRising ? Eigen::internal::ctz(word) : kBits - 1 - Eigen::internal::clz(word);
  }

  std::vector<Real> values_;
  std::vector<std::uint64_t> words_, groups_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
