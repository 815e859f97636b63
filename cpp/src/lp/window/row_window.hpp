#pragma once

#include <optional>

#include "lp/simplex/observation_screen.hpp"
#include "lp/simplex/trail.hpp"
#include "lp/window/tableau_basis.hpp"

namespace quantilepath::detail::standard {

// Keeps the observations nearest to the fit in the tableau, and lets only those block a step. With
// hundreds of free columns a proof that the others cannot block is far too cautious. So this is a
// guess, and the others are checked afterwards, for a block of vertices at once.
class RowWindow final : public ObservationScreen {
 public:
  RowWindow(const Model& model, TableauBasis& basis, RowStates& states, Candidates& candidates,
            Monitor& monitor);

  void reset() override { has_current_slacks_ = false; }
  void measure(const Direction& direction) override;
  // Throws PrecisionFailure if no row of the window stops the step.
  bool try_step(const Direction& direction, Real step) override;
  [[nodiscard]] bool holds_all_rows() const override { return left_out_.empty(); }
  void release(Index slot, Index /*row*/) override { vacant_.push_back(slot); }
  void add(Index row, Real slack) override;

  // Chooses at least `least_rows` rows, for a block of at most `length` pivots from `theta`.
  void renew(const Vector& theta, Index length, double least_rows);
  // Notes the vertex from which a step is about to be taken along `direction`.
  void note_vertex(const Vector& theta, const Direction& direction, double parameter);
  // The first noted step that took a row outside the window to its wrong side; the last one ended
  // at `theta`. If there is none, the slacks of those rows are brought up to date.
  std::optional<Index> verify(const Vector& theta, double parameter);

 private:
  void involve(Index column, const Vector& theta);
  void append_to_trail(const Vector& theta, double parameter);
  [[nodiscard]] std::vector<Index> nearest_rows();
  [[nodiscard]] Trail::Excess excess_of(Index row) const;
  [[nodiscard]] std::vector<Index> rows_in_doubt(std::vector<double>& slacks);

  const Model& model_;
  TableauBasis& basis_;
  RowStates& states_;
  Candidates& candidates_;
  Monitor& monitor_;
  bool has_current_slacks_ = false;  // in the candidates, rather than in `states_`
  std::vector<Index> vacant_;

  double size_ = 0;  // of the window, without the rows that it must hold
  std::vector<Index> left_out_, missed_;
  std::vector<float> norm_;  // of each observation

  // The involved columns are those that have been free during the block.
  std::vector<Index> involved_;
  std::vector<char> is_involved_;
  std::vector<double> first_value_;
  Trail trail_;
};

}  // namespace quantilepath::detail::standard
