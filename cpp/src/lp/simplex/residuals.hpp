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
  // The rate is tiny beside the others, as where a direction fades out along a trend. That pivot
  // would make the basis nearly singular to gain next to nothing, so callers step around it.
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

  // Whether a row is basic, or nonbasic with a residual too small to show in the answer.
  [[nodiscard]] bool is_tight(Index row) const {
    if (!is_nonbasic(states.status[row])) return states.status[row] != kIdle;
    return model_.is_observation(row) ? states.slack[row] <= states.visible_tie
                                      : is_degenerate_[row - model_.first_penalty] != 0;
  }
  void set_degenerate(Index row, bool is_degenerate) {
    if ((is_degenerate_[row - model_.first_penalty] != 0) == is_degenerate) return;
    is_degenerate_[row - model_.first_penalty] = is_degenerate ? 1 : 0;
    degenerate_count_ += is_degenerate ? 1 : -1;
    ++tie_changes_;
    note_change(row);
  }

  // Starts afresh once every slack in `states` has been recomputed.
  void reset();

  // Above 0, the ratio test may miss rows. A recomputation finds them on the wrong side, and is due
  // as soon as one has been noticed.
  virtual void set_optimism(double /*optimism*/) {}
  [[nodiscard]] virtual bool has_missed_rows() const { return false; }

  // Follows the edge while the objective falls. Every row that is crossed takes a part of the
  // descent; with no descent the first row stops the step. Empty if no row blocks.
  // The step must be taken before the next test, unless it is negligible and may be refused.
  std::optional<Step> ratio_test(const Edge& edge, const Costs& costs, Real parameter);
  // Whether the last test has seen an observation move faster than this.
  [[nodiscard]] bool moves_an_observation(double rate) const;
  // The rows that the step passes, with their new sides.
  [[nodiscard]] const std::vector<std::pair<Index, Status>>& crossed() const { return crossed_; }
  // Moves the slacks. The statuses must be the new ones already.
  void advance(const Edge& edge, const Step& step, Index leaving);

  // Penalties and constraints that are nonbasic with a zero residual.
  [[nodiscard]] Index degenerate_penalties_and_constraints() const { return degenerate_count_; }
  // How often a row has joined or left them.
  [[nodiscard]] Offset tie_changes() const { return tie_changes_; }
  // Whether one of them has come so near zero, since `reset`, that it may be a tie.
  [[nodiscard]] bool has_doubtful_tie() const { return has_doubtful_tie_; }
  // Hands over the penalties and constraints that may have become tight or loose since last asked.
  void take_changed_rows(std::vector<Index>& rows);

 protected:
  virtual void forget_candidates() = 0;
  // Puts the rows that are likely to block in the candidates, and ranks them.
  virtual void fill_candidates(const Edge& edge) = 0;
  // Whether no row outside the candidates can block a step this long. If one might, it adds to
  // them.
  virtual bool try_step(const Edge& edge, Real length) = 0;
  [[nodiscard]] virtual bool holds_all_rows() const = 0;
  // What a candidate's rate is divided by, to compare it with the direction's entries.
  [[nodiscard]] virtual double rate_scale(const Edge& /*edge*/, Index /*candidate*/) const {
    return 1;
  }
  // The entering row's candidate is vacant by now.
  virtual void move_slacks(const Edge& edge, const Step& step, Index leaving) = 0;

  // Turns the products with the direction into rates, in the candidates from `first` on.
  void rank_candidates(Index first, double orientation, Real least_rate);
  void lower_slacks(Index first, Real length);
  // `scale` multiplies the row's tie tolerance.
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

    // Equally close rows, which counts make by the thousand, go in a scrambled order.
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
  // The part of the descent that crossing this candidate's row takes.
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
  Offset tie_changes_ = 0;
  bool has_doubtful_tie_ = false;
  std::vector<Index> changed_;
  std::vector<std::uint8_t> is_degenerate_, is_changed_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
