#pragma once

#include <optional>

#include "lp/simplex/simplex.hpp"
#include "lp/simplex/trail.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Partial pricing. With many more columns than general (not unit) basic rows, a pivot updates, or
// tracks, only the multipliers that are near their bounds. That is a guess, so the others are
// checked afterwards: by `recompute` for a fit, and on a path for a block of breakpoints at once,
// by a product of matrices.
class ColumnScreen {
 public:
  explicit ColumnScreen(Simplex& simplex);
  ColumnScreen(const ColumnScreen&) = delete;
  ColumnScreen& operator=(const ColumnScreen&) = delete;
  virtual ~ColumnScreen() = default;

  // Chooses which multipliers to track, and scores them. Every multiplier must be up to date.
  virtual void price(Pricing pricing, Real parameter);

  // Whether the pivots leave anything out. Only then do the next three matter.
  [[nodiscard]] virtual bool is_active() const { return is_active_; }
  [[nodiscard]] virtual bool is_block_full() const;
  // Notes the multipliers at a breakpoint, before the pivot that brings in `entering`.
  virtual void note_breakpoint(Real parameter, Index entering);
  // The first noted breakpoint whose pivot was wrong, because an untracked multiplier was out of
  // bounds there. If there is none, the untracked multipliers are brought up to date.
  virtual std::optional<Index> verify();

 protected:
  // The sizes that suit a path at the present basis.
  struct Sizes {
    Index block;      // breakpoints that are verified together
    double tracked;   // the least number of columns to track
    double left_out;  // with fewer columns to leave out, for each one tracked, all are tracked
  };
  [[nodiscard]] virtual Sizes sizes() const;

  Simplex& simplex_;

 private:
  // The inner products of each column, over the involved rows: with the changes in their
  // multipliers at each checkpoint, with itself, and with the constant and slope of the changes so
  // far.
  struct Products {
    Eigen::MatrixXf at_checkpoints;
    Eigen::VectorXf squares;
    Vector constant, slope;
  };

  Products multiply_columns(const Eigen::MatrixXf& at_checkpoints);
  void start_block();
  void involve(Index row, const Affine<Real>& multiplier);
  // Calls visit(k, change of involved row k's multiplier since the block began).
  template <class Visit>
  void for_each_change(Visit visit);
  Trail::Violation first_violation(std::vector<std::pair<Index, Trail::Excess>> close);

  const Model& model_;
  bool is_active_ = false;
  double extra_;  // how many optional positions are tracked
  std::vector<std::pair<double, Index>> ranking_;
  std::vector<Index> chosen_;
  Swaps swaps_;

  // The involved rows are the general rows that have been basic during the block. Only their
  // multipliers change the untracked ones.
  std::vector<Index> involved_;
  std::vector<Index> slot_of_row_;
  std::vector<Affine<Real>> first_multiplier_;
  Trail trail_;  // of their multipliers
  Index block_length_ = 0;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
