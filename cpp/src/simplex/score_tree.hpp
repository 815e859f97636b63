#pragma once

#include <vector>

#include "numeric/kernels.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Finds the largest of many scores, at a cost that follows how many of them have changed.
class ScoreTree {
 public:
  explicit ScoreTree(Index size) {
    do {
      size = (size + kFanOut - 1) / kFanOut;
      levels_.emplace_back(std::max(size, 1) * kFanOut, Real{0});
    } while (size > 1);
    is_dirty_.resize(levels_[0].size() / kFanOut);
  }

  Real* scores() { return levels_[0].data(); }

  // The first `leading` scores have changed.
  void update(Index leading) {
    for (Index level = 1; level < count(levels_); ++level) {
      leading = (leading + kFanOut - 1) / kFanOut;
      for (Index group = 0; group < leading; ++group) summarise(level, group);
    }
  }

  // These scores have changed.
  void update(const Index* changed, Index size) {
    for (Index level = 1; level < count(levels_); ++level) {
      groups_.resize(std::max(count(groups_), size));
      Index distinct = 0;
      for (Index at = 0; at < size; ++at) {
        const Index group = changed[at] / kFanOut;
        if (std::exchange(is_dirty_[group], 1) == 0) groups_[distinct++] = group;
      }
      changed = groups_.data();
      size = distinct;
      for (Index at = 0; at < size; ++at) {
        is_dirty_[changed[at]] = 0;
        summarise(level, changed[at]);
      }
    }
  }

  // The first of the largest scores, or -1 if none is positive.
  [[nodiscard]] Index best() const {
    const Real score = largest_value(levels_.back().data(), kFanOut);
    if (!(score > 0)) return -1;
    Index index = 0;
    for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
      index *= kFanOut;
      index += find_value(level->data() + index, kFanOut, score);
    }
    return index;
  }

 private:
  static constexpr Index kFanOut = 64;

  void summarise(Index level, Index group) {
    levels_[level][group] =
        largest_value(levels_[level - 1].data() + Offset{group} * kFanOut, kFanOut);
  }

  std::vector<std::vector<Real>> levels_;
  std::vector<std::uint8_t> is_dirty_;
  std::vector<Index> groups_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
