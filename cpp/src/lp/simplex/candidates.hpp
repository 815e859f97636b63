#pragma once

#include <vector>

#include "base/kernels.hpp"
#include "plan/model.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The status and the slack of every row. The slack is |residual| or, for a degenerate row, a random
// perturbation. A screened row's slack is brought up to date only when it is needed.
struct RowStates {
  std::vector<Status> status;
  Buffer<Real> slack;
  std::vector<double> superbasic;  // by row, its multiplier while superbasic; empty if all are zero
  // The tie tolerance: a residual below it is taken for zero.
  double tie = kTolerance.tie;
  double visible_tie = kTolerance.tie;  // a residual below this is reported as zero
  // The penalty of the rows that have been taken for zero, since the last recomputation began or
  // `Simplex::require_no_hidden_penalty` looked.
  double hidden_penalty = 0;
  Random random;

  void hide_penalty(const Model& model, Index row, Real residual) {
    if (!model.is_constraint(row))
      hidden_penalty += model.weight[row] * std::abs(rounded(residual));
  }
  [[nodiscard]] double superbasic_multiplier(Index row) const {
    return superbasic.empty() ? 0 : superbasic[row];
  }
  Real perturbation() { return kPerturbation * random.uniform(); }
  // Whether a slack or a step is larger than the perturbations. A step that is not is degenerate.
  static bool is_real(Real size) { return size > kSmallestReal; }
  // By how much a recomputed residual may have the wrong sign before its row changes sides.
  [[nodiscard]] double wrong_side() const {
    return std::max(kWrongTies * tie,
                    std::min(kTolerance.wrong_side, kWrongVisibleTies * visible_tie));
  }
  // After a step of this size, a slack at or below the result is replaced by a new perturbation.
  [[nodiscard]] double tie_after(Real move) const {
    return is_real(move) ? tie : kSmallestPerturbation;
  }
};

// The rows that one ratio test looks at, in parallel arrays for vector instructions. First comes
// the row screen's working set, then the other rows that the direction moves. A row keeps its slot
// in the arrays, and a vacant slot never blocks.
struct Candidates {
  void reserve(Index slots) {
    if (padded(slots) <= count(row)) return;
    const Index room = padded(slots + slots / 2);
    row.resize(room);
    for (auto* values : {&sign, &slack, &rate, &closeness}) values->resize(room, 0);
  }
  void set(Index slot, Index its_row, Real its_sign, Real its_slack, Real its_rate) {
    row[slot] = its_row;
    sign[slot] = its_sign;
    slack[slot] = its_slack;
    rate[slot] = its_rate;
  }
  void vacate(Index slot) { set(slot, -1, 0, 1, 0); }

  std::vector<Index> row;
  Buffer<Real> sign;  // of the residual; zero in a vacant slot
  Buffer<Real> slack;
  Buffer<Real> rate;       // how fast the slack falls along the direction
  Buffer<Real> closeness;  // 1 / ratio: rate / slack for a row that blocks, otherwise zero
  Index screened = 0;      // how many slots the working set takes
  Index size = 0;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
