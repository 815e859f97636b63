#pragma once

#include <vector>

#include "qp/terms.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// For each term, the lambda of its next event, or 0 for none. It is a tournament tree: each inner
// node holds the larger of its two children.
class EventQueue {
 public:
  void reset(Index terms) {
    for (leaves_ = 1; leaves_ <= static_cast<std::size_t>(terms);) leaves_ *= 2;
    tree_.assign(2 * leaves_, Real{0});
  }

  void set(Index term, Real lambda) {
    for (std::size_t node = leaves_ + term; node > 0 && tree_[node] != lambda; node /= 2) {
      tree_[node] = lambda;
      lambda = larger(lambda, tree_[node ^ 1U]);
    }
  }

  [[nodiscard]] Real largest() const { return tree_[1]; }

  // The first term from `from` on whose event is at a positive `lambda` or above, or else -1.
  [[nodiscard]] Index first_due(Real lambda, Index from) const {
    if (largest() < lambda) return -1;
    std::size_t node = leaves_ + from;
    while (tree_[node] < lambda) {
      while (node % 2 == 1) node /= 2;
      if (node++ == 0) return -1;
    }
    while (node < leaves_) node = 2 * node + (tree_[2 * node] < lambda ? 1 : 0);
    return static_cast<Index>(node - leaves_);
  }

 private:
  std::size_t leaves_ = 0;
  std::vector<Real> tree_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
