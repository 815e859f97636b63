#include "lp/spline/spline_multipliers.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

static_assert(Blocks::kSize == ScoreTree::kFanOut);

SplineMultipliers::SplineMultipliers(const Model& model, Index positions)
    : Multipliers(positions, model.plan.trend->first_summed_position),
      first_(model.plan.trend->first_summed_position),
      layout_(*model.plan.trend) {
  add_family(model, layout_.jump_rows);
  for (const Sequence& run : layout_.constraint_runs) {
    if (run.degree > 0) add_family(model, run);
  }
}

void SplineMultipliers::add_family(const Model& model, const Sequence& sequence) {
  Blocks blocks(model, sequence, [&model](Index row, double centre) -> Polynomial {
    return sum_weights(model, row, centre) * (Real{1} / sum_unit(model, row));
  });
  const Index first_block = count(state_);
  state_.resize(first_block + blocks.blocks(), Block{count(families_)});
  families_.push_back({std::move(blocks), first_block, sequence.degree <= layout_.order});
}

void SplineMultipliers::reset(double constant_scale, double slope_scale) {
  Multipliers::reset(constant_scale, slope_scale);
  for (Block& block : state_) block = {block.family};
}

// Here an edge length belongs to its position, not to the row that passes through it, so the swap
// of the lengths is undone.
void SplineMultipliers::swap(Index first, Index second) {
  catch_up(first);
  catch_up(second);
  Multipliers::swap(first, second);
  std::swap(edge_length_[first], edge_length_[second]);
  if (second < first_) Multipliers::rescore(second);
}

void SplineMultipliers::price(Pricing pricing, Real parameter, Index tracked) {
  for (Index block = 0; block < count(state_); ++block) {
    apply_waiting(block);
    state_[block] = {state_[block].family};
  }
  touched_.clear();
  // This basis keeps no steepest-edge weights. A difference's edge is given the length that it
  // would have on a piece of the usual length at this lambda.
  const double bound = parameter < kInfiniteParameter ? rounded(parameter) : 1;
  const auto squared_length = [&](Index degree) {
    return std::pow(std::max(bound, 1.0), 2 * degree / (layout_.order + 0.5));
  };
  edge_length_.head(first_).setOnes();
  edge_length_.tail(edge_length_.size() - first_).setConstant(squared_length(layout_.order));
  for (const Sequence& run : layout_.constraint_runs) {
    edge_length_.segment(layout_.position_of_row[run.rows[0]], count(run.rows))
        .setConstant(squared_length(run.degree));
  }
  Multipliers::price(pricing, parameter, tracked);
  for (Index block = 0; block < count(state_); ++block) score_exactly(block);
}

void SplineMultipliers::touch(Index block) {
  if (!std::exchange(state_[block].is_touched, true)) touched_.push_back(block);
}

void SplineMultipliers::subtract(const Expansion& expansion, const Affine<Real>& change) {
  for (const Index position : expansion.scattered) catch_up(position);
  Multipliers::subtract(expansion, change);
  for (const Family& family : families_) subtract_spline(family, expansion.spline, change);
}

void SplineMultipliers::subtract_spline(const Family& family, const Spline& spline,
                                        const Affine<Real>& change) {
  const Blocks& blocks = family.blocks;
  const Index start = first_ + family.first_block * Blocks::kSize;
  blocks.cut(spline, [&](Index piece, Index block, Index first, Index last) {
    // Between two events, a shape's constraints are either all sealed or all nonbasic.
    if (family.is_shape && lower_constant_[start + first] == -kUnbounded) return;
    const Polynomial local = spline.pieces[piece].about(blocks.centre(block));
    Block& state = state_[family.first_block + block];
    touch(family.first_block + block);
    if (last - first == Blocks::kSize) {
      state.waiting.constant += local * change.constant;
      state.waiting.slope += local * change.slope;
      state.is_waiting = true;
      return;
    }
    blocks.evaluate(
        first, last, local,
        [change, constant = &constant_[start], slope = &slope_[start]](Index at, Real weight) {
          constant[at] -= weight * change.constant;
          slope[at] -= weight * change.slope;
        });
    state.is_changed = true;
  });
}

void SplineMultipliers::apply_waiting(Index block) {
  Block& state = state_[block];
  if (!std::exchange(state.is_waiting, false)) return;
  const Family& family = families_[state.family];
  const Index first = (block - family.first_block) * Blocks::kSize;
  const auto apply = [&](Polynomial& waiting, Vector& values) {
    family.blocks.evaluate(first, first + Blocks::kSize, waiting,
                           [entries = &values[first_ + family.first_block * Blocks::kSize]](
                               Index at, Real change) { entries[at] -= change; });
    waiting.setZero();
  };
  apply(state.waiting.constant, constant_);
  apply(state.waiting.slope, slope_);
}

void SplineMultipliers::catch_up(Index position) {
  if (position < first_) return;
  const Index block = (position - first_) / Blocks::kSize;
  apply_waiting(block);
  state_[block].is_changed = true;
  touch(block);
}

void SplineMultipliers::score_exactly(Index block) {
  apply_waiting(block);
  const Index first = first_ + block * Blocks::kSize;
  score_range(first, first + Blocks::kSize);
  tree_.summarise_group(first / Blocks::kSize);

  const auto part = [first](const Vector& values) {
    return values.segment<Blocks::kSize>(first).array();
  };
  Block& state = state_[block];
  state.is_changed = false;
  state.parameter = parameter_;
  const auto at_parameter = [&](const Vector& constant, const Vector& slope) {
    return part(constant) + part(slope) * parameter_;
  };
  const auto value = at_parameter(constant_, slope_).eval();
  state.margin = (at_parameter(upper_constant_, upper_slope_) - value)
                     .min(value - at_parameter(lower_constant_, lower_slope_))
                     .minCoeff();
  // A penalty's bounds move at the same rate, and the other rows' not at all.
  state.slope = (part(slope_).abs() + part(upper_slope_)).maxCoeff();
}

// At least the block's best score, or -1 if no bound is known.
Real SplineMultipliers::score_bound(Index block) const {
  const Block& state = state_[block];
  if (state.is_changed || pricing() == Pricing::kAlternativeOptimum ||
      state.parameter >= kInfiniteParameter) {
    return -1;
  }
  const auto bound = [block, &family = families_[state.family]](const Polynomial& local) {
    return family.blocks.bound(block - family.first_block, local);
  };
  const Real room = state.margin - state.slope * (state.parameter - parameter_) -
                    bound(state.waiting.constant + state.waiting.slope * parameter_);
  if (!(room > 0)) return -1;
  if (pricing() != Pricing::kBreakpoint) return 0;
  return larger(parameter_ - room / (state.slope + bound(state.waiting.slope) + kSmallestReal), 0);
}

void SplineMultipliers::rescore(const Expansion& expansion) {
  Multipliers::rescore(expansion);
  for (Index& block : touched_) {
    state_[block].is_touched = false;
    const Index group = first_ / Blocks::kSize + block;
    const Real bound = score_bound(block);
    bound < 0 ? score_exactly(block) : tree_.set_group(group, bound);
    block = group;
  }
  tree_.update_groups(touched_.data(), count(touched_));
  touched_.clear();
}

std::optional<Leaving> SplineMultipliers::best() {
  for (Index group = tree_.best_group(); group >= first_ / Blocks::kSize;
       group = tree_.best_group()) {
    const Index block = group - first_ / Blocks::kSize;
    if (!state_[block].is_waiting) break;
    score_exactly(block);
    tree_.update_groups(&group, 1);
  }
  return Multipliers::best();
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
