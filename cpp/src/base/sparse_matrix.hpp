#pragma once

#include <numeric>
#include <vector>

#include "base/types.hpp"

namespace quantilepath::detail {

// A sparse matrix in compressed form. A line is a row or a column, as the owner chooses.
template <class Value>
struct Compressed {
  std::vector<Offset> starts{0};
  std::vector<Index> indices;
  std::vector<Value> values;

  [[nodiscard]] Index lines() const { return count(starts) - 1; }
  [[nodiscard]] Offset begin(Index line) const { return starts[line]; }
  [[nodiscard]] Offset end(Index line) const { return starts[line + 1]; }
  [[nodiscard]] Offset entries() const { return static_cast<Offset>(indices.size()); }

  void push(Index index, Value value) {
    indices.push_back(index);
    values.push_back(value);
  }
  void end_line() { starts.push_back(entries()); }
  void clear() {
    starts.assign(1, 0);
    indices.clear();
    values.clear();
  }

  // Makes this the transpose of lines [first, last) of `source`. Those lines are numbered from
  // `label` on, and `width` is their length.
  void transpose(const Compressed& source, Index first, Index last, Index label, Index width) {
    starts.assign(width + 2, 0);
    for (Offset at = source.starts[first]; at < source.starts[last]; ++at) {
      ++starts[source.indices[at] + 2];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    indices.resize(starts.back());
    values.resize(starts.back());
    for (Index line = first; line < last; ++line) {
      for (Offset at = source.begin(line); at < source.end(line); ++at) {
        const Offset to = starts[source.indices[at] + 1]++;
        indices[to] = line - first + label;
        values[to] = source.values[at];
      }
    }
    starts.pop_back();
  }
};

using SparseMatrix = Compressed<double>;

}  // namespace quantilepath::detail
