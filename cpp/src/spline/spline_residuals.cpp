#include "spline/spline_residuals.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

SplineResiduals::SplineResiduals(const Model& model)
    : Residuals(model),
      blocks_(model, Side::kFit, [](Index) { return Real{1}; }),
      waiting_(blocks_.blocks()),
      least_slack_(blocks_.blocks()) {
  lanes_.reserve(model.first_anchor);
}

void SplineResiduals::forget_lanes() {
  for (Index block = 0; block < blocks_.blocks(); ++block) {
    waiting_[block].setZero();
    find_least_slack(block);
  }
}

void SplineResiduals::find_least_slack(Index block) {
  const Index first = block * Blocks::kSize;
  const Index size = std::min(Blocks::kSize, blocks_.size() - first);
  // Basic and idle rows have a slack of exactly zero.
  const Eigen::Map<const Eigen::Array<Real, Eigen::Dynamic, 1>> slack(&states.slack[first], size);
  least_slack_[block] = (slack > Real{0}).select(slack, Real{kUnbounded}).minCoeff();
}

void SplineResiduals::catch_up(Index block) {
  const Real moved = blocks_.bound(block, waiting_[block]);
  if (moved == 0) return;
  const Index first = block * Blocks::kSize;
  const Index last = std::min(first + Blocks::kSize, blocks_.size());
  // The bound has kept every slack clear of a tie.
  blocks_.evaluate(first, last, waiting_[block],
                   [slack = states.slack.data(), status = states.status.data()](
                       Index row, Real move) { slack[row] -= move * sign_of(status[row]); });
  waiting_[block].setZero();
  find_least_slack(block);
}

void SplineResiduals::open(const Edge& edge, Index block, Index first, Index last,
                           const Polynomial& direction) {
  catch_up(block);
  ranges_.push_back({first, last, lanes_.size});
  blocks_.evaluate(
      first, last, direction,
      [shift = lanes_.size - first, rows = lanes_.row.data(), signs = lanes_.sign.data(),
       slacks = lanes_.slack.data(), rates = lanes_.rate.data(), slack = states.slack.data(),
       status = states.status.data(), least = Real{edge.least_rate}](Index row, Real value) {
        const double sign = sign_of(status[row]);
        const Real held = slack[row];
        rows[row + shift] = row;
        signs[row + shift] = sign;
        slacks[row + shift] = held > 0 ? held : Real{1};
        rates[row + shift] = abs(value) > least ? value : Real{0};
      });
  lanes_.size += last - first;
}

void SplineResiduals::fill_lanes(const Edge& edge) {
  const TrendLayout& layout = *model_.trend;
  lanes_.size = 0;
  for (const Spline::Jump& jump : edge.direction.spline.jumps) {
    const Index row = layout.row_of_key[jump.key];
    const Index lane = lanes_.size++;
    lanes_.row[lane] = row;
    lanes_.sign[lane] = states.status[row];
    lanes_.slack[lane] = states.slack[row];
    lanes_.rate[lane] = jump.size;
  }
  knots_ = lanes_.size;

  closed_.clear();
  ranges_.clear();
  blocks_.cut(
      edge.direction.spline,
      [&](Index block, const Polynomial& local) {
        const Real room = least_slack_[block] - blocks_.bound(block, waiting_[block]) -
                          states.tie_after(least_slack_[block]);
        Closed& closed = closed_.emplace_back();
        closed.block = block;
        closed.safe_length =
            room / larger(blocks_.bound(block, local), kSmallestReal * edge.direction.largest);
        closed.direction = local;
      },
      [&](Index block, Index first, Index last, const Polynomial& local) {
        open(edge, block, first, last, local);
      });
  opened_within_ = 0;
  open_within(edge, kUnbounded, 0);
}

// Opens the blocks that come first, a wider shell of them each time, but none beyond `length`.
void SplineResiduals::open_within(const Edge& edge, Real length, Index first_lane) {
  Real nearest = kUnbounded;
  for (const Closed& closed : closed_) {
    if (closed.safe_length > 0) nearest = smaller(nearest, closed.safe_length);
  }
  opened_within_ = smaller(length, 4 * larger(opened_within_, nearest));
  for (Index at = count(closed_) - 1; at >= 0; --at) {
    Closed& closed = closed_[at];
    if (closed.safe_length > opened_within_) continue;
    open(edge, closed.block, closed.block * Blocks::kSize, (closed.block + 1) * Blocks::kSize,
         closed.direction);
    closed = closed_.back();
    closed_.pop_back();
  }
  // The knots' rates are far smaller than the observations', and `open` has dropped the noise.
  rank_lanes(first_lane, edge.orientation, 0);
}

bool SplineResiduals::try_step(const Edge& edge, Real length) {
  const auto is_reached = [length](const Closed& closed) { return closed.safe_length <= length; };
  if (length > opened_within_ && std::any_of(closed_.begin(), closed_.end(), is_reached)) {
    open_within(edge, length, lanes_.size);
    return false;
  }
  return true;
}

double SplineResiduals::rate_scale(const Edge& edge, Index lane) const {
  return lane < knots_ ? edge.direction.spline.jumps[lane].tie_scale : 1;
}

void SplineResiduals::move_slacks(const Edge& edge, const Step& step, Index leaving) {
  const double tie = states.tie_after(step.length);
  const double tie_length = tie / edge.direction.largest;
  for (Index lane = 0; lane < knots_; ++lane) {
    if (lanes_.sign[lane] == 0) continue;
    const Real slack = lanes_.slack[lane] - step.length * lanes_.rate[lane];
    const double scale = rate_scale(edge, lane);
    store(lanes_.row[lane], slack > tie * scale ? slack : states.infinitesimal(), scale);
  }
  lower_slacks(knots_, step.length);
  for (const Range& range : ranges_) {
    Real* slack = &states.slack[range.first];
    const Real* sign = &lanes_.sign[range.lane];
    const Real* lowered = &lanes_.slack[range.lane];
    QUANTILEPATH_INDEPENDENT
    for (Index k = 0; k < range.last - range.first; ++k) slack[k] = lowered[k] * abs(sign[k]);
  }
  for (const Closed& closed : closed_) {
    waiting_[closed.block] += closed.direction * (edge.orientation * step.length);
  }

  const Real opened = step.length > tie_length ? step.length : states.infinitesimal();
  if (model_.is_observation(leaving)) {
    catch_up(leaving / Blocks::kSize);
    states.slack[leaving] = opened;
    find_least_slack(leaving / Blocks::kSize);
  } else {
    store_leaving(leaving, opened, 1 / edge.direction.largest);
  }
  Index previous = -1;
  for (const Range& range : ranges_) {
    const Index block = range.first / Blocks::kSize;
    if (std::exchange(previous, block) != block) find_least_slack(block);
  }
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
