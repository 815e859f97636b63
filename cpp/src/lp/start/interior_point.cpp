#include "lp/start/interior_point.hpp"

#include <numeric>

#include "rows/row_chunk.hpp"

namespace quantilepath::detail {

Eigen::VectorXd gradient_without(const Model& model, const Eigen::VectorXd& theta,
                                 const std::vector<Index>& rows) {
  Eigen::VectorXd gradient = Eigen::VectorXd::Zero(model.columns);
  if (!model.linear.empty()) gradient -= standard::linear_gradient(model);
  auto row = rows.begin();
  for (standard::RowChunk chunk(model, 1, theta); chunk.advance();) {
    chunk.factors() =
        chunk.weights() * (chunk.residuals() > 0).select(chunk.levels(), chunk.levels() - 1);
    for (; row != rows.end() && *row < chunk.row(chunk.size()); ++row) {
      chunk.factors()[*row - chunk.row(0)] = 0;
    }
    chunk.add_to(gradient);
  }
  return gradient;
}

namespace {

// By row, the column of least density in which an observation has an entry; 0 for other rows.
Eigen::ArrayXi find_rarest_columns(const Model& model) {
  Eigen::ArrayXi rarest = Eigen::ArrayXi::Zero(model.first_artificial);
  for (Index row = 0; row < model.first_penalty; ++row) {
    double least = kUnbounded;
    standard::for_each_entry(model, row, [&](Index column, double) {
      if (model.design.column_density[column] < least) rarest[row] = column;
      least = std::min(least, model.design.column_density[column]);
    });
  }
  return rarest;
}

}  // namespace

InteriorPoint::InteriorPoint(const Model& model, const Costs& costs, double parameter,
                             const std::vector<double>& theta, std::vector<Index> rows)
    : model_(model),
      costs_(costs),
      parameter_(parameter),
      is_sparse_(model.plan.is_sparse()),
      theta_(standard::to_reals(theta)),
      rows_(std::move(rows)),
      fixed_gradient_(gradient_without(model, theta_, rows_)),
      settled_multipliers_(model.first_artificial),
      residuals_(count(rows_)),
      lower_(count(rows_)) {
  Array widths(count(rows_));
  for (Index k = 0; k < count(rows_); ++k) {
    const Box<double> box = costs.of<double>(model, rows_[k]);
    lower_[k] = box.lower.at(parameter);
    widths[k] = box.width().at(parameter);
    residuals_[k] = model.target[rows_[k]] - standard::dot(model, rows_[k], theta_);
  }
  if (breaks_ties()) break_ties(widths);
  centre(widths);
  if (is_sparse_) rarest_columns_ = find_rarest_columns(model);
}

// Rare indicators often tie exactly in what they gain, and the steps would then end in the middle
// of a large face of optima, a pivot from a vertex for each of its dimensions. Slightly unequal
// penalties single out one vertex, which is optimal or a few pivots from it.
void InteriorPoint::break_ties(Array& widths) {
  constexpr double kSpread = 0.005;
  Random random;
  for (Index k = 0; k < count(rows_); ++k) {
    if (model_.is_observation(rows_[k]) || model_.is_constraint(rows_[k])) continue;
    const double factor = 1 + kSpread * (random.uniform() - 0.5);
    lower_[k] *= factor;
    widths[k] *= factor;
  }
}

// Starts on the central path. Neighbouring differences push theta nearly the same way, so at full
// centring weight they would bend that path far off course.
void InteriorPoint::centre(const Array& widths) {
  constexpr double kPenaltyCentringWeight = 0.1;
  constexpr double kConstraintCentringWeight = 0.2;  // relative to that
  const auto observations =
      std::lower_bound(rows_.begin(), rows_.end(), model_.first_penalty) - rows_.begin();
  const Index constraints = model_.first_artificial - model_.first_constraint;
  centring_weights_.setConstant(count(rows_), is_sparse_ ? kPenaltyCentringWeight : 1);
  centring_weights_.head(observations).setOnes();
  centring_weights_.tail(constraints) *= kConstraintCentringWeight;

  constexpr double kOutlier = 100;  // a typical response is 1
  const Array halves = (widths * residuals_).abs() / 2;
  const double caution = is_sparse_ ? 2 : 0.8;  // a dense start has been smoothed, and is nearer
  const Array products =
      centring_weights_ * caution * halves.head(observations).min(kOutlier).mean();
  const Array least =
      (products + products.square() / ((halves.square() + products.square()).sqrt() + halves)) /
      widths;
  positive_ = least + residuals_.max(0);
  negative_ = least - residuals_.min(0);
  // A constraint starts with some slack, whatever its residual. Its multiplier starts large,
  // because at the optimum it sums those of many observations, once for each order of a difference.
  constexpr double kSummed = 30;
  for (Index k = count(rows_) - constraints; k < count(rows_); ++k) {
    const Index order = model_.entries(rows_[k]) - 1;
    const double multiplier =
        std::pow(kSummed, order <= model_.design.difference_order ? std::min(order, 2) : 1);
    positive_[k] = products[k] / widths[k];
    negative_[k] = std::abs(residuals_[k]) + products[k] / multiplier;
  }
  above_ = products / positive_;
  below_ = products / negative_;
  if (!model_.plan.solves_steps_roughly || model_.plan.tries[kSmoothed]) return;
  // Far from the optimum of a penalised problem, multipliers that follow the residuals' signs would
  // be far from balance. Multipliers of zero balance exactly, unless there is a linear term.
  constexpr double kLeastRoom = 0.005;  // as a fraction of the box
  for (Index k = 0; k < count(rows_) - constraints; ++k) {
    below_[k] = std::clamp(-lower_[k], kLeastRoom * widths[k], (1 - kLeastRoom) * widths[k]);
    above_[k] = widths[k] - below_[k];
    positive_[k] = std::max(residuals_[k], 0.0) + products[k] / above_[k];
    negative_[k] = std::max(-residuals_[k], 0.0) + products[k] / below_[k];
  }
}

// The bound of the row's multiplier on the side of its residual.
double InteriorPoint::bound_of(Index k) const {
  return costs_.of<double>(model_, rows_[k])
      .bound(positive_[k] > negative_[k] ? kUpper : kLower)
      .at(parameter_);
}

double InteriorPoint::gap() const {
  return (above_ * positive_ + below_ * negative_).sum() / centring_weights_.sum();
}

// The Newton step towards above * positive = wanted_above and below * negative = wanted_below.
template <class Above, class Below>
void InteriorPoint::newton(const Above& wanted_above, const Below& wanted_below, Move& move) {
  move.positive = wanted_above / above_;
  move.negative = wanted_below / below_;
  move.push = move.positive - move.negative - residuals_;
  move.theta = fixed_gradient_;
  move.fitted = -barrier_weights_ * move.push;
  // Only rough solves leave errors, and need to know the gap.
  const bool is_rough = model_.plan.solves_steps_roughly;
  move.errors.setZero(is_rough ? count(rows_) : 0);
  const double total_gap = is_rough ? gap() * centring_weights_.sum() : 0;
  equations_->solve(rows_, {multipliers_.data(), move.theta.data(), move.fitted.data(),
                            move.errors.data(), total_gap});
  move.multiplier = -barrier_weights_ * (move.push + move.fitted);
  move.positive += positive_ * (move.multiplier / above_ - 1);
  move.negative -= negative_ * (move.multiplier / below_ + 1);

  constexpr double kFractionToBoundary = 0.97;  // how much of the way to a bound a step may go
  const auto step_length = [](const auto& shrinking) {
    return 1 / std::max(shrinking.maxCoeff() / kFractionToBoundary, 1.0);
  };
  move.primal_step = step_length((-move.positive / positive_).max(-move.negative / negative_));
  move.dual_step = step_length((move.multiplier / above_).max(-move.multiplier / below_));
}

// The predictor, or affine-scaling step, which aims at the optimum itself. Returns false if no step
// can be taken.
bool InteriorPoint::predict(bool needs_accuracy, Monitor& monitor) {
  constexpr double kStuck = 1e-3;
  using Factors = NormalEquations::Factors;
  Factors factors = equations_->factorize(rows_, barrier_weights_.data(), monitor);
  if (factors == Factors::kInexact && needs_accuracy && !std::exchange(is_extended_, true)) {
    if (auto wider = extended::sparse_equations(model_, rows_, kMostProducts))
      equations_ = std::move(wider);
    factors = equations_->factorize(rows_, barrier_weights_.data(), monitor);
  }
  if (factors == Factors::kUseless) return false;
  multipliers_ = lower_ + below_;
  newton(0.0, 0.0, predictor_);
  unclear_ = ((taken_by_predictor() - 0.5).abs() < 0.4).count();
  return predictor_.primal_step + predictor_.dual_step > kStuck;
}

// Takes the corrector step. It aims at the point of the central path where each complementary
// product is predicted_gap^2 / (2 gap), so the less the predictor would gain, the more it centres.
void InteriorPoint::correct() {
  const double predicted_gap = ((above_ - predictor_.dual_step * predictor_.multiplier) *
                                    (positive_ + predictor_.primal_step * predictor_.positive) +
                                (below_ + predictor_.dual_step * predictor_.multiplier) *
                                    (negative_ + predictor_.primal_step * predictor_.negative))
                                   .sum() /
                               centring_weights_.sum();
  const double product = predicted_gap * predicted_gap / gap() / 2;
  newton(product * centring_weights_ + predictor_.multiplier * predictor_.positive,
         product * centring_weights_ - predictor_.multiplier * predictor_.negative, move_);
  theta_ += move_.primal_step * move_.theta;
  residuals_ -= move_.primal_step * move_.fitted;
  if (move_.errors.size() > 0) residuals_ -= move_.primal_step * move_.errors;
  positive_ += move_.primal_step * move_.positive;
  negative_ += move_.primal_step * move_.negative;
  above_ -= move_.dual_step * move_.multiplier;
  below_ += move_.dual_step * move_.multiplier;
}

// The rows with a large barrier weight, which do most to determine theta. In a sparse problem, an
// observation's weight is compared with the total of those with the same rarest column.
InteriorPoint::Flags InteriorPoint::influential_rows() const {
  if (!is_sparse_)
    return barrier_weights_ >= standard::nth_largest(barrier_weights_, 2 * model_.columns);
  constexpr double kLeastFraction = 0.01;
  Array total = Array::Zero(model_.columns);
  for (Index k = 0; k < count(rows_) && model_.is_observation(rows_[k]); ++k)
    total[rarest_columns_[rows_[k]]] += barrier_weights_[k];
  return barrier_weights_ > kLeastFraction * total(rarest_columns_(rows_));
}

// Observations whose residuals are many steps from zero leave the problem, with their multipliers
// fixed at their bounds, as in Portnoy and Koenker's preprocessing.
void InteriorPoint::settle_distant_rows() {
  const Index penalties_and_constraints =
      is_sparse_ ? model_.first_artificial - model_.first_penalty : 0;
  if (count(rows_) - penalties_and_constraints <= 3 * Offset{model_.columns}) return;
  const double moves = is_sparse_ ? 10 : 5;
  constexpr double kNearBound = 0.05;  // as a fraction of the box
  const double typical = std::sqrt(move_.fitted.square().mean());
  const Flags is_kept = influential_rows() ||
                        residuals_.abs() < moves * move_.fitted.abs().max(typical) ||
                        above_.min(below_) > kNearBound * (above_ + below_);
  std::vector<Index> kept;
  for (Index k = 0; k < count(rows_); ++k) {
    if (is_kept[k] || !model_.is_observation(rows_[k])) {
      kept.push_back(k);
    } else {
      settled_multipliers_[rows_[k]] = bound_of(k);
      standard::add_row(model_, rows_[k], bound_of(k), fixed_gradient_);
    }
  }
  for (Array* values :
       {&residuals_, &lower_, &above_, &below_, &positive_, &negative_, &centring_weights_}) {
    *values = (*values)(kept).eval();
  }
  for (Index& k : kept) k = rows_[k];
  rows_ = std::move(kept);
}

// The part of its residual that the whole predictor step takes from each row. In the end that is
// all of it for a row that is tight at the optimum, and none of it for any other.
InteriorPoint::Array InteriorPoint::taken_by_predictor() const {
  return (-predictor_.positive / positive_).min(-predictor_.negative / negative_);
}

// Guesses which rows are tight, and keeps that vertex if no more rows are unclear than at any step
// before. Returns whether none is unclear.
bool InteriorPoint::note_sparse_vertex() {
  if (!clearest_ || unclear_ <= fewest_unclear_) {
    clearest_ = sparse_vertex(taken_by_predictor() > 0.5);
    fewest_unclear_ = unclear_;
  }
  return unclear_ == 0;
}

std::optional<Start> InteriorPoint::run(std::unique_ptr<NormalEquations> equations,
                                        Monitor& monitor) {
  constexpr int kMostSteps = 80;
  // The next four are multiples of the first gap.
  constexpr double kDiverged = 30;  // as when the rows that were left out are needed
  constexpr double kNear = 1e-5;
  constexpr double kPastHelp = 1e-7;  // below this, more digits do not help
  constexpr double kLeastDense = 1e-11;
  constexpr double kLeast = 1e-12;
  constexpr double kSlowFall = 0.6;  // of the gap, in one step
  // Higher differences magnify rounding, and what is left of the gap.
  const bool is_delicate = is_sparse_ && model_.design.difference_order > 1;
  const double enough = is_delicate ? 1e-9 : kNear;
  // The steps must go on until they see the differences that break the ties.
  const double near = breaks_ties() ? kNear / 10 : kNear;

  const Offset few_unclear = model_.plan.solves_steps_roughly
                                 ? std::min(model_.columns, model_.first_penalty) / 24
                                 : kAnyPivots;

  equations_ = std::move(equations);
  const double first_gap = gap();
  const auto weigh_rows = [this] {
    barrier_weights_ = (positive_ / above_ + negative_ / below_).inverse();
  };
  weigh_rows();
  double left = 1;
  for (int step = 0; step < kMostSteps; ++step) {
    const double before = std::exchange(left, gap() / first_gap);
    // Rough steps get short and dear once single precision runs out.
    const bool has_stalled = model_.plan.solves_steps_roughly && left > kSlowFall * before;
    // An unclear row costs about two pivots, so a few of them cost less than a further step.
    if (!is_sparse_ && left < near &&
        (unclear_ <= few_unclear || has_stalled || left < kLeastDense))
      return dense_vertex();
    if (!(left < kDiverged) || !predict(is_delicate && left > kPastHelp, monitor)) break;
    const bool is_clear = is_sparse_ && left < kNear && note_sparse_vertex();
    if (left < (is_clear ? enough : kLeast)) break;
    correct();
    settle_distant_rows();
    weigh_rows();
  }
  return !is_sparse_ && gap() < kNear * first_gap ? dense_vertex() : clearest_;
}

// The rows with the largest barrier weights are the basis, leaving out those that plainly repeat
// others. If ties have made them dependent all the same, the first basis finds that out.
Start InteriorPoint::dense_vertex() const {
  std::vector<Index> order(rows_.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [this](Index a, Index b) { return barrier_weights_[a] > barrier_weights_[b]; });
  Start start{{theta_.begin(), theta_.end()}};
  std::vector<std::uint8_t> is_fixed(model_.columns);
  for (Index at = 0; at < count(order) && count(start.basis) < model_.columns; ++at) {
    const Index row = rows_[order[at]];
    const Index column = model_.unit_column(row);
    if (row >= model_.first_equality + model_.shape.equalities) continue;
    if (column < 0 || std::exchange(is_fixed[column], 1) == 0) start.basis.push_back(row);
  }
  std::sort(start.basis.begin(), start.basis.end());
  return start;
}

// The sparse factorisation will choose a basis among the tight rows. Each of those gets its
// multiplier after a full predictor step, which balances the other rows' multipliers at their
// bounds.
Start InteriorPoint::sparse_vertex(const Flags& is_tight) const {
  Start start{{theta_.begin(), theta_.end()}, false, {}, settled_multipliers_};
  for (Index k = 0; k < count(rows_); ++k) {
    if (is_tight[k]) start.basis.push_back(rows_[k]);
    const double inside =
        lower_[k] + below_[k] + std::clamp(predictor_.multiplier[k], -below_[k], above_[k]);
    start.multipliers[rows_[k]] = is_tight[k] ? inside : bound_of(k);
  }
  return start;
}

}  // namespace quantilepath::detail
