#pragma once

#include <optional>

#include "lp/simplex/simplex.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Partial pricing. With many more columns than general (not unit) basic rows, a pivot updates, or
// tracks, only the multipliers that are near their bounds. That is a guess, so the others are
// checked afterwards: by `recompute` for a fit, and on a path for a block of breakpoints at once,
// by a product of matrices.
class ColumnScreen {
 public:
  explicit ColumnScreen(Simplex& simplex);

  // Chooses which multipliers to track, and scores them. Every multiplier must be up to date.
  void price(Pricing pricing, Real parameter);

  [[nodiscard]] bool is_active() const { return is_active_; }
  [[nodiscard]] bool is_block_full() const;
  // Notes the multipliers at a breakpoint, before the pivot that brings in `entering`.
  void note_breakpoint(Real parameter, Index entering);
  // The first noted breakpoint at which an untracked multiplier was out of bounds. If there is
  // none, the untracked multipliers are brought up to date.
  std::optional<Index> verify();

 private:
  struct Checkpoints {
    std::vector<Index> breakpoints;
    // The furthest that the multipliers stray from the chord between two checkpoints.
    double chord_error;
  };
  // The inner products of each column, over the involved rows: with the changes in their
  // multipliers at each checkpoint, with itself, and with the constant and slope of the changes so
  // far.
  struct Products {
    Eigen::MatrixXf at_checkpoints;
    Eigen::VectorXf squares;
    Vector constant, slope;
  };
  // How far an untracked multiplier is past its nearer bound, as a function of the parameter and of
  // its column's product with the changes.
  struct Excess {
    Affine<Real> over, under;
    double reciprocal;  // of its row's entry

    [[nodiscard]] Real at(Real parameter, Real product) const {
      return larger(over.at(parameter) - reciprocal * product,
                    under.at(parameter) + reciprocal * product);
    }
  };

  [[nodiscard]] Checkpoints choose_checkpoints() const;
  Products multiply_columns(const Eigen::MatrixXf& at_checkpoints);
  void start_block();
  void involve(Index row, const Affine<Real>& multiplier);
  // Calls visit(k, change of involved row k's multiplier since the block began).
  template <class Visit>
  void for_each_change(Visit visit);
  Index first_violation(const std::vector<Index>& columns, const std::vector<Excess>& excesses);

  Simplex& simplex_;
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
  std::vector<Real> parameters_;
  Matrix changes_;  // in the multipliers since the block began, by involved row and breakpoint
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
