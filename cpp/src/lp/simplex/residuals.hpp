#pragma once

#include <optional>

#include "lp/basis/basis.hpp"
#include "lp/simplex/candidates.hpp"
#include "lp/simplex/flatness.hpp"
#include "problem/costs.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The ray along which one basic row leaves.
struct Edge {
  const Direction& direction;
  double orientation;  // theta moves along orientation * direction
  Real descent;        // the rate at which the objective starts to fall
  double least_rate;   // slower rows do not block
  bool takes_any_pivot = false;
  Flatness* flatness = nullptr;  // needed for a ratio test
};

// How far an edge is followed.
struct Step {
  Real length = 0;
  Index entering = -1;
  Real rate = 0;  // at which the entering row's slack falls
  // Whether the rate is tiny beside the others, as where a direction fades out along a trend. Such
  // a pivot would make the basis nearly singular to gain next to nothing, so callers avoid it.
  bool is_negligible = false;
};

// The primal side of a pivot: the slacks of the nonbasic rows, and the ratio test on them.
// Subclasses decide which rows the test has to look at.
class Residuals {
 public:
  explicit Residuals(const Model& model);
  Residuals(const Residuals&) = delete;
  Residuals& operator=(const Residuals&) = delete;
  virtual ~Residuals() = default;

  RowStates states;

  // Whether a row is tight: basic, superbasic, or with a residual too small to show in the answer.
  // The tight observations are the set 𝓔, the tight penalty rows 𝓐, and the tight inequalities 𝓑.
  [[nodiscard]] bool is_tight(Index row) const {
    if (!is_nonbasic(states.status[row])) return states.status[row] != kIdle;
    return model_.is_observation(row) ? states.slack[row] <= states.visible_tie
                                      : is_degenerate_[row - model_.first_penalty] != 0;
  }
  void set_degenerate(Index row, bool is_degenerate) {
    if ((is_degenerate_[row - model_.first_penalty] != 0) == is_degenerate) return;
    is_degenerate_[row - model_.first_penalty] = is_degenerate ? 1 : 0;
    degenerate_count_ += is_degenerate ? 1 : -1;
    ++degeneracy_changes_;
    note_change(row);
  }

  // Starts afresh once every slack in `states` has been recomputed.
  void reset();

  // With an optimism above 0, the ratio test may miss rows. A recomputation finds them on the wrong
  // side, and is due as soon as one has been noticed.
  virtual void set_optimism(double /*optimism*/) {}
  [[nodiscard]] virtual bool has_missed_rows() const { return false; }

  // The long-step ratio test of Barrodale and Roberts, which follows the edge while the objective
  // falls. Each row that is crossed uses up part of the descent; with no descent, the first row
  // stops the step. The result is empty if no row blocks. The step must be taken before the next
  // test, unless it is negligible and may be refused.
  std::optional<Step> ratio_test(const Edge& edge, const Costs& costs, Real parameter);
  // Whether the last test has seen an observation move faster than this.
  [[nodiscard]] bool moves_an_observation(double rate) const;
  // The rows that the step passes, with their new sides.
  [[nodiscard]] const std::vector<std::pair<Index, Status>>& crossed() const { return crossed_; }
  // Moves the slacks. The statuses must be the new ones already.
  void advance(const Edge& edge, const Step& step, Index leaving);

  // How many penalty and constraint rows are degenerate: nonbasic, with a zero residual.
  [[nodiscard]] Index degenerate_penalties_and_constraints() const { return degenerate_count_; }
  // How often such a row has become degenerate or ceased to be.
  [[nodiscard]] Offset degeneracy_changes() const { return degeneracy_changes_; }
  // Whether, since `reset`, the residual of a penalty or constraint row has come so near zero that
  // only a recomputation can tell if it is zero.
  [[nodiscard]] bool has_doubtful_tie() const { return has_doubtful_tie_; }
  // Hands over the penalties and constraints that may have become tight or loose since last asked.
  void take_changed_rows(std::vector<Index>& rows);

 protected:
  virtual void forget_candidates() = 0;
  // Makes candidates of the rows that are likely to block, with their rates and closeness.
  virtual void fill_candidates(const Edge& edge) = 0;
  // Whether no row outside the candidates can block a step this long. If one might, this adds
  // candidates, and the test must be repeated.
  virtual bool try_step(const Edge& edge, Real length) = 0;
  [[nodiscard]] virtual bool holds_all_rows() const = 0;
  // What a candidate's rate is divided by, to compare it with the direction's entries.
  [[nodiscard]] virtual double rate_scale(const Edge& /*edge*/, Index /*candidate*/) const {
    return 1;
  }
  // Updates the slacks for the step. The entering row's slot is already vacant.
  virtual void move_slacks(const Edge& edge, const Step& step, Index leaving) = 0;

  // From slot `first` on, turns each product with the direction into a rate and a closeness.
  void rank_candidates(Index first, double orientation, Real least_rate);
  void lower_slacks(Index first, Real length);
  // Stores a row's slack, and notes whether the row is degenerate. `scale` multiplies its tie
  // tolerance.
  void store(Index row, Real slack, double scale) {
    const Real before = std::exchange(states.slack[row], slack);
    if (!model_.is_penalty_or_constraint(row)) return;
    const double doubt = kDoubtfulTies * states.tie * scale;
    has_doubtful_tie_ |= slack < doubt && RowStates::is_real(slack) &&
                         (before >= doubt || !RowStates::is_real(before));
    set_degenerate(row, slack <= states.visible_tie * scale);
  }
  void store_leaving(Index row, Real slack, double scale) {
    store(row, slack, scale);
    if (model_.is_penalty_or_constraint(row)) note_change(row);
  }

  const Model& model_;
  Candidates candidates_;
  Index entering_candidate_ = -1;

 private:
  struct Crossing {
    Real closeness;
    Real gain;
    Index candidate;

    // Equally close rows, of which count data make thousands, go in a scrambled order.
    bool operator<(const Crossing& other) const {
      const auto scrambled = [](Index index) {
        return static_cast<std::uint32_t>(index) * 2654435761U;
      };
      return closeness == other.closeness ? scrambled(candidate) < scrambled(other.candidate)
                                          : closeness > other.closeness;
    }
  };

  void choose_entering_candidate(const Edge& edge, const Costs& costs, Real parameter);
  void pass_over_rounding(const Edge& edge, const Costs& costs, Real parameter);
  bool avoid_small_pivot(const Edge& edge);
  // By how much the descent falls when this candidate's row is crossed: its rate times the jump in
  // its multiplier.
  [[nodiscard]] Real gain_of(Index candidate, const Costs& costs, Real parameter) const {
    const Index row = candidates_.row[candidate];
    const Box<Real> box = costs.of<Real>(model_, row);
    if (candidates_.slack[candidate] != kSuperbasicSlack)
      return candidates_.rate[candidate] * box.width().at(parameter);
    const Real bound = box.bound(candidates_.sign[candidate] > 0 ? kLower : kUpper).at(parameter);
    return candidates_.rate[candidate] * abs(bound - states.superbasic_multiplier(row));
  }
  Real gather_shell(Real lower, Real upper, const Costs& costs, Real parameter);
  Index long_step(Index nearest, Real descent, const Costs& costs, Real parameter);

  void note_change(Index row);

  std::vector<Crossing> crossings_;
  std::vector<std::pair<Index, Status>> crossed_;
  std::vector<Index> shell_;

  Index degenerate_count_ = 0;
  Offset degeneracy_changes_ = 0;
  bool has_doubtful_tie_ = false;
  std::vector<Index> changed_;
  std::vector<std::uint8_t> is_degenerate_, is_changed_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
