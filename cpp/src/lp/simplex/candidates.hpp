#pragma once

#include <vector>

#include "base/kernels.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Where every row stands: its status, and its slack, which is |residual| or, for a tied row, a
// random perturbation. A screened row's slack is brought up to date only when it is needed.
struct RowStates {
  std::vector<Status> status;
  Buffer<Real> slack;
  std::vector<double> superbasic;  // the multipliers at which rows rest; if empty, all are zero
  double tie = kTolerance.tie;
  double visible_tie = kTolerance.tie;  // below which a residual is reported as zero
  Random random;

  [[nodiscard]] double superbasic_multiplier(Index row) const {
    return superbasic.empty() ? 0 : superbasic[row];
  }
  Real perturbation() { return kPerturbation * random.uniform(); }
  static bool is_real(Real size) { return size > kSmallestReal; }
  [[nodiscard]] double wrong_side() const {
    return std::max(kWrongTies * tie,
                    std::min(kTolerance.wrong_side, kWrongVisibleTies * visible_tie));
  }
  // After a move of this size, a slack at or below the result is a tie and is drawn anew.
  [[nodiscard]] double tie_after(Real move) const {
    return is_real(move) ? tie : kSmallestPerturbation;
  }
};

// The rows that one ratio test looks at, side by side for vector instructions: first the working
// set of the screened rows, then the other rows that the direction touches.
struct Candidates {
  void reserve(Index candidates) {
    if (padded(candidates) <= count(row)) return;
    const Index room = padded(candidates + candidates / 2);
    row.resize(room);
    for (auto* values : {&sign, &slack, &rate, &closeness}) values->resize(room, 0);
  }
  void set(Index candidate, Index its_row, Real its_sign, Real its_slack, Real its_rate) {
    row[candidate] = its_row;
    sign[candidate] = its_sign;
    slack[candidate] = its_slack;
    rate[candidate] = its_rate;
  }
  void vacate(Index candidate) { set(candidate, -1, 0, 1, 0); }

  std::vector<Index> row;
  Buffer<Real> sign;  // of the residual; zero in a vacant candidate
  Buffer<Real> slack;
  Buffer<Real> rate;       // how fast the slack falls along the direction
  Buffer<Real> closeness;  // rate / slack for a row that blocks, otherwise zero
  Index screened = 0;
  Index size = 0;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
