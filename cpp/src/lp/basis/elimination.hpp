#pragma once

#include <vector>

#include "base/real.hpp"
#include "base/sparse_matrix.hpp"
#include "plan/model.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Sparse Gaussian elimination of candidate rows, in Markowitz order. It reveals rank: dependent
// candidates are passed over, and each column left without a pivot takes its artificial row.
//
// With the chosen rows as the columns of a matrix, the result is its factors L and U.
class Elimination {
 public:
  explicit Elimination(const Model& model) : model_(model) {}

  void run(const std::vector<Index>& candidates);

  // Each of these has one entry, or one line, for each step of the elimination.
  std::vector<Index> pivot_column;
  std::vector<Index> pivot_candidate;  // -1 for an artificial row
  std::vector<Real> pivot;
  Compressed<Real> lower;  // by later steps
  Compressed<Real> upper;  // by earlier steps
  std::vector<Index> step_of_column;
  Offset work = 0;

 private:
  struct Entry {
    Index column;
    Real value;
  };
  // Entries in eliminated columns stay: they are the candidate's column of U.
  struct Candidate {
    std::vector<Entry> entries;
    Index settled = 0;  // leading entries known to lie in eliminated columns
    Index active = 0;   // entries that do not; -1 once chosen or passed over
    Index previous = -1;
    Index next = -1;
  };
  struct Choice {
    Index candidate = -1;
    Index column = -1;
  };

  void load(const std::vector<Index>& candidates);
  Choice choose_lone_column();
  Choice choose_by_fill();
  [[nodiscard]] bool is_better_spared(Choice choice) const;
  void eliminate(Choice choice);
  void subtract_pivot_row(Index index, Index column);
  void settle(Candidate& candidate) const;
  void retire(Index index);
  void link(Index index);
  void unlink(Index index);

  const Model& model_;
  std::vector<Candidate> candidates_;
  std::vector<std::vector<Index>> holders_;  // the candidates with an entry in each column
  std::vector<Index> holder_count_;          // of those still active
  std::vector<Real> largest_observed_;       // in each column, among the candidates as loaded
  std::vector<Index> lone_columns_;
  std::vector<Index> first_with_count_;
  Index smallest_count_ = 0;
  Index remaining_ = 0;
  std::vector<Index> place_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
