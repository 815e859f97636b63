#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/types.hpp"

namespace quantilepath::detail {

// Union-find, in which a set's largest member stands for it.
class DisjointSets {
 public:
  explicit DisjointSets(Index size) : parent_(size) {
    std::iota(parent_.begin(), parent_.end(), 0);
  }

  Index find(Index member) {
    while (parent_[member] != member) member = parent_[member] = parent_[parent_[member]];
    return member;
  }
  // Returns false if the two were in one set already.
  bool unite(Index one, Index other) {
    one = find(one);
    other = find(other);
    parent_[std::min(one, other)] = std::max(one, other);
    return one != other;
  }

 private:
  std::vector<Index> parent_;
};

}  // namespace quantilepath::detail
