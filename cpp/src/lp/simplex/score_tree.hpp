#pragma once

#include <utility>
#include <vector>

#include "base/kernels.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Finds the largest of many scores, at a cost that follows how many of them have changed.
// Scores form groups; each level above holds the largest of each group below.
class ScoreTree {
 public:
  static constexpr Index kFanOut = 64;

  explicit ScoreTree(Index size) {
    do {
      size = std::max((size + kFanOut - 1) / kFanOut, 1);
      levels_.emplace_back(size * kFanOut, Real{0});
    } while (size > 1 || levels_.size() < 2);
    is_listed_.resize(levels_[1].size());
    top_size_ = count(levels_[levels_.size() - 2]) / kFanOut;
  }

  Real* scores() { return levels_[0].data(); }

  // Call this when the first `leading` scores have changed.
  void update(Index leading) {
    for (Index level = 1; level < count(levels_); ++level) {
      leading = (leading + kFanOut - 1) / kFanOut;
      for (Index group = 0; group < leading; ++group) summarise(level, group);
    }
  }
  // Call this when the listed scores have changed.
  void update(const Index* changed, Index size) { update_from(1, changed, size); }

  // While a group's scores are out of date, an upper bound on them can stand for their largest.
  void set_group(Index group, Real bound) { levels_[1][group] = bound; }
  void summarise_group(Index group) { summarise(1, group); }
  void update_groups(const Index* changed, Index size) { update_from(2, changed, size); }

  // The index of the first largest score, or -1 if none is positive.
  [[nodiscard]] Index best() const { return best_at(0); }
  [[nodiscard]] Index best_group() const { return best_at(1); }

 private:
  void summarise(Index level, Index group) {
    levels_[level][group] =
        largest_value(levels_[level - 1].data() + Offset{group} * kFanOut, kFanOut);
  }

  void update_from(Index first_level, const Index* changed, Index size) {
    groups_.resize(std::max(count(groups_), size));
    for (Index level = first_level; level < count(levels_); ++level) {
      Index distinct = 0;
      for (Index at = 0; at < size; ++at) {
        const Index group = changed[at] / kFanOut;
        if (std::exchange(is_listed_[group], 1) == 0) groups_[distinct++] = group;
      }
      changed = groups_.data();
      size = distinct;
      for (Index at = 0; at < size; ++at) {
        is_listed_[changed[at]] = 0;
        summarise(level, changed[at]);
      }
    }
  }

  [[nodiscard]] Index best_at(Index last_level) const {
    const Real score = largest_value(levels_.back().data(), top_size_);
    if (!(score > 0)) return -1;
    Index index = 0;
    for (Index level = count(levels_) - 1; level >= last_level; --level) {
      index *= kFanOut;
      index += find_value(levels_[level].data() + index, kFanOut, score);
    }
    return index;
  }

  std::vector<std::vector<Real>> levels_;
  Index top_size_ = 0;
  std::vector<std::uint8_t> is_listed_;
  std::vector<Index> groups_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
