#pragma once

#include <cstdint>
#include <vector>

#include "base/real.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The set of events: the keys at which a spline has a knot or is held (has its value fixed by a
// basic row), with key 0 and the end. A bit marks each of them, and a second level of bits marks
// the words that are not empty.
class Events {
 public:
  explicit Events(Index keys)
      : end_(keys), words_(keys / kBits + 1), groups_(words_.size() / kBits + 1) {
    clear();
  }

  void clear() {
    std::fill(words_.begin(), words_.end(), 0);
    std::fill(groups_.begin(), groups_.end(), 0);
    toggle(0);
    toggle(end_);
  }
  void toggle(Index key) {
    const Index word = key / kBits;
    const bool was_empty = words_[word] == 0;
    words_[word] ^= bit(key);
    if (was_empty || words_[word] == 0) groups_[word / kBits] ^= bit(word);
  }
  [[nodiscard]] bool has(Index key) const { return (words_[key / kBits] & bit(key)) != 0; }
  [[nodiscard]] Index end() const { return end_; }

  [[nodiscard]] Index after(Index key) const {
    const bool is_near = (words_[key / kBits] & above(key)) != 0;
    return is_near ? next(words_, key) : next(words_, next(groups_, key / kBits) * kBits - 1);
  }
  [[nodiscard]] Index before(Index key) const {
    const bool is_near = (words_[key / kBits] & (bit(key) - 1)) != 0;
    return previous(words_, is_near ? key : (previous(groups_, key / kBits) + 1) * kBits);
  }

 private:
  using Bits = std::vector<std::uint64_t>;
  static constexpr Index kBits = 64;

  static std::uint64_t bit(Index index) { return std::uint64_t{1} << (index % kBits); }
  static std::uint64_t above(Index index) { return ~(2 * bit(index) - 1); }
  static Index next(const Bits& words, Index index) {
    Index word = ++index / kBits;
    std::uint64_t bits = words[word] & ~(bit(index) - 1);
    while (bits == 0) bits = words[++word];
    return word * kBits + Eigen::internal::ctz(bits);
  }
  static Index previous(const Bits& words, Index index) {
    Index word = --index / kBits;
    std::uint64_t bits = words[word] & ~above(index);
    while (bits == 0) bits = words[--word];
    return word * kBits + kBits - 1 - Eigen::internal::clz(bits);
  }

  Index end_;
  Bits words_, groups_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
