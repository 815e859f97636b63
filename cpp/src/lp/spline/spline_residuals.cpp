#include "lp/spline/spline_residuals.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

namespace {

// A spline's rows are exact, so only the working precision limits how slow a real rate can be.
double least_rate(const Edge& edge) { return kTolerance.rate * edge.direction.largest; }
// A slower row does not block, but down to this rate its slack still moves. A long step would
// otherwise leave an error in it, which a later small pivot could magnify.
double least_moving_rate(const Edge& edge) { return kTolerance.drop * edge.direction.largest; }

}  // namespace

SplineResiduals::SplineResiduals(const Model& model)
    : Residuals(model),
      units_(penalty_and_constraint_units(model)),
      tie_scale_(model.first_artificial) {
  candidates_.reserve(model.first_artificial);
  runs_.reserve(1 + model.plan.trend->constraint_runs.size());
  add_run(model.plan.trend->observations);
  for (const Sequence& run : model.plan.trend->constraint_runs) add_run(run);
}

void SplineResiduals::add_run(const Sequence& sequence) {
  Blocks blocks(model_, sequence, [this](Index row, double centre) -> Polynomial {
    return value_weights(model_, model_.plan.trend->key_of_row[row], centre) * unit(row);
  });
  const Index size = blocks.blocks();
  std::vector<double> least(size, kUnbounded);
  std::vector<double> largest(size);
  for (Index at = 0; at < blocks.size(); ++at) {
    const double magnitude = std::abs(rounded(unit(sequence.rows[at])));
    least[at / Blocks::kSize] = std::min(least[at / Blocks::kSize], magnitude);
    largest[at / Blocks::kSize] = std::max(largest[at / Blocks::kSize], magnitude);
  }
  runs_.push_back({sequence.rows[0], sequence.degree, std::move(blocks),
                   std::vector<Polynomial>(size), std::vector<Real>(size), std::move(least),
                   std::move(largest)});
}

void SplineResiduals::forget_candidates() {
  for (Run& run : runs_) {
    for (Index block = 0; block < run.blocks.blocks(); ++block) {
      run.waiting[block].setZero();
      find_least_slack(run, block);
    }
  }
}

void SplineResiduals::find_least_slack(Run& run, Index block) {
  const Index first = block * Blocks::kSize;
  const Index size = std::min(Blocks::kSize, run.blocks.size() - first);
  // Basic and idle rows have a slack of exactly zero.
  const Eigen::Map<const Array> slack(&states.slack[run.first_row + first], size);
  run.least_slack[block] = (slack > Real{0}).select(slack, Real{kUnbounded}).minCoeff();
}

void SplineResiduals::catch_up(Run& run, Index block) {
  if (run.blocks.bound(block, run.waiting[block]) == 0) return;
  const Index first = block * Blocks::kSize;
  const Index last = std::min(first + Blocks::kSize, run.blocks.size());
  // The block's bound has shown that none of its slacks has come near zero.
  run.blocks.evaluate(
      first, last, run.waiting[block],
      [slack = &states.slack[run.first_row], status = &states.status[run.first_row]](
          Index at, Real move) { slack[at] -= move * sign_of(status[at]); });
  run.waiting[block].setZero();
  find_least_slack(run, block);
}

void SplineResiduals::add_penalty_or_constraint_candidate(const Edge& edge, Index row, Real rate,
                                                          double scale) {
  const Status status = states.status[row];
  // Where a flat stretch begins, a slope cancels. What is left of it is the error of a long piece,
  // which exceeds a rounding by the ratio of the pieces' lengths.
  constexpr double kFlatNoise = 1e3;
  const bool may_be_flat = model_.plan.trend->has_shape && !RowStates::is_real(states.slack[row]);
  const double least =
      (may_be_flat ? kFlatNoise * least_rate(edge) : least_moving_rate(edge)) * scale;
  if (!is_nonbasic(status) || !(abs(rate) > least)) return;
  penalty_or_constraint_candidates_.push_back(candidates_.size);
  tie_scale_[candidates_.size] = scale;
  candidates_.set(candidates_.size++, row, sign_of(status), states.slack[row], rate);
}

void SplineResiduals::open_observations(const Edge& edge, const Part& part) {
  const Blocks& blocks = part.run->blocks;
  blocks.evaluate(
      part.first, part.last,
      edge.direction.spline.pieces[part.piece].about(blocks.centre(part.block)),
      [shift = candidates_.size - part.first, rows = candidates_.row.data(),
       signs = candidates_.sign.data(), slacks = candidates_.slack.data(),
       rates = candidates_.rate.data(), slack = states.slack.data(), status = states.status.data(),
       least = Real{least_moving_rate(edge)}](Index row, Real value) {
        const double sign = sign_of(status[row]);
        const Real held = slack[row];
        rows[row + shift] = row;
        signs[row + shift] = sign;
        slacks[row + shift] = held > 0 ? held : Real{1};
        rates[row + shift] = abs(value) > least ? value : Real{0};
      });
  candidates_.size += part.last - part.first;
}

// A slope or a curvature that is exactly zero must stay so, and a short piece would lose that on
// the way to the centre of its block and back.
void SplineResiduals::open_constraints(const Edge& edge, const Part& part) {
  const Piece& piece = edge.direction.spline.pieces[part.piece];
  const double resolution = edge.direction.spline.resolution(part.piece, part.run->degree);
  for (Index row = part.run->first_row + part.first; row < part.run->first_row + part.last; ++row) {
    const Polynomial weights = difference_weights(model_, row, piece.centre);
    add_penalty_or_constraint_candidate(edge, row, (piece.polynomial * weights).sum() * unit(row),
                                        tie_scale(unit(row), resolution));
  }
}

void SplineResiduals::open(const Edge& edge, const Part& part) {
  catch_up(*part.run, part.block);
  opened_.push_back({part, candidates_.size});
  part.run == runs_.data() ? open_observations(edge, part) : open_constraints(edge, part);
}

// Skips a part that the direction does not move. A whole block is left closed, with the length of
// step that is safe for it; any other part is opened.
void SplineResiduals::consider(const Edge& edge, const Part& part) {
  const Run& run = *part.run;
  const Spline& spline = edge.direction.spline;
  const bool is_whole = part.last - part.first == Blocks::kSize;
  if (!is_whole && part.run == runs_.data()) return open(edge, part);

  const Polynomial local = spline.pieces[part.piece].about(run.blocks.centre(part.block));
  const Real fastest = run.blocks.bound(part.block, local);
  const double resolution = spline.resolution(part.piece, run.degree);
  if (fastest <= least_moving_rate(edge) * tie_scale(run.least_unit[part.block], resolution))
    return;
  if (!is_whole) return open(edge, part);

  const Real least = run.least_slack[part.block];
  const double tie = RowStates::is_real(least)
                         ? states.tie * tie_scale(run.largest_unit[part.block], resolution)
                         : kSmallestPerturbation;
  const Real room = least - run.blocks.bound(part.block, run.waiting[part.block]) - tie;
  closed_.push_back({part, room / fastest, local});
}

void SplineResiduals::fill_candidates(const Edge& edge) {
  candidates_.size = 0;
  penalty_or_constraint_candidates_.clear();
  closed_.clear();
  opened_.clear();
  const Sequence& jump_rows = model_.plan.trend->jump_rows;
  for (const auto& [key, size, resolution] : edge.direction.spline.jumps) {
    for (Index at = jump_rows.before[key]; at < jump_rows.before[key + 1]; ++at) {
      const Index row = jump_rows.rows[at];
      add_penalty_or_constraint_candidate(edge, row, size * unit(row),
                                          tie_scale(unit(row), resolution));
    }
  }
  for (Run& run : runs_) {
    run.blocks.cut(edge.direction.spline, [&](Index piece, Index block, Index first, Index last) {
      consider(edge, {&run, block, first, last, piece});
    });
  }
  opened_within_ = 0;
  open_within(edge, kUnbounded, 0);
  const Index key = edge.direction.spline.leaving_key;
  if (model_.plan.trend->has_shape && model_.plan.trend->is_jump(key))
    prefer_nearest_constraint(edge, key);
}

// A knot that would bend a flat stretch is stopped at once, and any degenerate constraint that it
// moves may enter. Taking the nearest makes the basic ones grow into unbroken runs, which can be
// sealed.
void SplineResiduals::prefer_nearest_constraint(const Edge& edge, Index key) {
  constexpr double kSoundRate = 1e-3;
  const auto twice_middle = [this](Index row) {
    return 2 * first_point(model_, row) + model_.entries(row) - 1;
  };
  const Index place = twice_middle(model_.plan.trend->stations[key].row);
  Index nearest = -1;
  Index least_distance = 2 * model_.columns;
  for (const Index candidate : penalty_or_constraint_candidates_) {
    const Index row = candidates_.row[candidate];
    if (!model_.is_constraint(row) || RowStates::is_real(candidates_.slack[candidate]) ||
        candidates_.rate[candidate] <=
            kSoundRate * edge.direction.largest * tie_scale_[candidate]) {
      continue;
    }
    if (const Index distance = std::abs(twice_middle(row) - place); distance < least_distance) {
      nearest = candidate;
      least_distance = distance;
    }
  }
  if (nearest < 0) return;
  candidates_.slack[nearest] =
      kSuperbasicSlack * candidates_.rate[nearest] / edge.direction.largest;
  candidates_.closeness[nearest] = candidates_.rate[nearest] / candidates_.slack[nearest];
}

// Opens the closed blocks with the shortest safe lengths, a wider shell of them each time, but none
// beyond `length`.
void SplineResiduals::open_within(const Edge& edge, Real length, Index first_candidate) {
  Real nearest = kUnbounded;
  for (const Closed& closed : closed_) {
    if (closed.safe_length > 0) nearest = smaller(nearest, closed.safe_length);
  }
  opened_within_ = smaller(length, 4 * larger(opened_within_, nearest));
  for (Index at = count(closed_) - 1; at >= 0; --at) {
    if (closed_[at].safe_length > opened_within_) continue;
    open(edge, closed_[at].part);
    closed_[at] = closed_.back();
    closed_.pop_back();
  }
  rank_candidates(first_candidate, edge.orientation, least_rate(edge));
  // Each penalty or constraint has a scale of its own.
  for (auto at = penalty_or_constraint_candidates_.rbegin();
       at != penalty_or_constraint_candidates_.rend() && *at >= first_candidate; ++at) {
    const Real rate = candidates_.rate[*at];
    const bool blocks = rate > least_rate(edge) * tie_scale_[*at];
    candidates_.closeness[*at] = blocks ? rate / candidates_.slack[*at] : Real{0};
  }
}

bool SplineResiduals::try_step(const Edge& edge, Real length) {
  const auto is_reached = [length](const Closed& closed) { return closed.safe_length <= length; };
  if (length > opened_within_ && std::any_of(closed_.begin(), closed_.end(), is_reached)) {
    open_within(edge, length, candidates_.size);
    return false;
  }
  return true;
}

// The degenerate rows along a flat stretch or a bound are exactly zero, so they hide no small
// residual that a small pivot would magnify. Their pivots need only be as large as those of other
// rows.
double SplineResiduals::rate_scale(const Edge& /*edge*/, Index candidate) const {
  // A direction that is extrapolated to a distant point dwarfs the rates of all other rows. The
  // last precision has the digits to take such pivots as they come.
  if (kPrecision == kWidest) return 0;
  if (model_.is_observation(candidates_.row[candidate])) return 1;
  // Where the fit only touches a bound, it is within the tie tolerance of it at nearly equal points
  // too.
  constexpr double kCloseGap = 1e-2;
  const TrendLayout& layout = *model_.plan.trend;
  const TrendLayout::Station& station =
      layout.stations[layout.key_of_row[candidates_.row[candidate]]];
  const bool is_close_bound = station.degree == 0 && station.gap < kCloseGap;
  const bool is_exact_tie = !layout.constraint_runs.empty() && !is_close_bound &&
                            !RowStates::is_real(candidates_.slack[candidate]);
  return tie_scale_[candidate] *
         (is_exact_tie ? kTolerance.smallest_pivot / kTolerance.smallest_degenerate_pivot : 1);
}

void SplineResiduals::move_slacks(const Edge& edge, const Step& step, Index leaving) {
  const double tie = states.tie_after(step.length);
  for (const Index candidate : penalty_or_constraint_candidates_) {
    if (candidate == entering_candidate_) continue;
    const Real slack = candidates_.slack[candidate] - step.length * candidates_.rate[candidate];
    const double scale = tie_scale_[candidate];
    if (slack <= tie * scale) states.hide_penalty(model_, candidates_.row[candidate], slack);
    store(candidates_.row[candidate], slack > tie * scale ? slack : states.perturbation(), scale);
    candidates_.vacate(candidate);
  }
  lower_slacks(0, step.length);
  for (const auto& [part, candidate] : opened_) {
    if (part.run != runs_.data()) continue;
    Real* slack = &states.slack[part.first];
    const Real* sign = &candidates_.sign[candidate];
    const Real* lowered = &candidates_.slack[candidate];
    const Index size = part.last - part.first;
    QUANTILEPATH_INDEPENDENT
    for (Index k = 0; k < size; ++k) slack[k] = lowered[k] * abs(sign[k]);
  }
  for (const Closed& closed : closed_) {
    closed.part.run->waiting[closed.part.block] +=
        closed.direction * (edge.orientation * step.length);
  }
  if (!model_.is_artificial(leaving)) open_leaving_row(edge, step.length, leaving);

  const Part* previous = nullptr;
  for (const Opened& opened : opened_) {
    const Part& part = opened.part;
    if (previous == nullptr || previous->block != part.block || previous->run != part.run) {
      find_least_slack(*part.run, part.block);
    }
    previous = &part;
  }
}

void SplineResiduals::open_leaving_row(const Edge& edge, Real length, Index leaving) {
  const double scale = 1 / edge.direction.largest;
  const Real slack = length > states.tie_after(length) * scale ? length : states.perturbation();
  if (slack != length && !model_.is_observation(leaving))
    states.hide_penalty(model_, leaving, length);
  for (Run& run : runs_) {
    const Index at = leaving - run.first_row;
    if (at < 0 || at >= run.blocks.size()) continue;
    catch_up(run, at / Blocks::kSize);
    run.least_slack[at / Blocks::kSize] = smaller(run.least_slack[at / Blocks::kSize], slack);
  }
  store_leaving(leaving, slack, scale);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
