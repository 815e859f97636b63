// With many free columns, even a close start is several pivots a column from the optimum, each
// bound by memory. A few interior-point steps on the nearest rows, which are products of matrices,
// name nearly all of the optimal basis instead.
#include <Eigen/Cholesky>
#include <Eigen/LU>

#include "api/gram.hpp"
#include "api/start.hpp"
#include "numeric/row_chunk.hpp"

namespace quantilepath::detail {
namespace {

using Array = Eigen::ArrayXd;
using standard::Matrix;
using standard::Vector;

// The positions of the `wanted` largest values, and then of the next one.
std::vector<Index> largest_first(const Array& values, Index wanted) {
  std::vector<Index> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::nth_element(order.begin(), order.begin() + wanted, order.end(),
                   [&values](Index a, Index b) { return values[a] > values[b]; });
  return order;
}

// Mehrotra's predictor and corrector. Each multiplier stays inside its box; the residual's positive
// part is paired with the room above it, and its negative part with the room below.
class InteriorPoint {
 public:
  InteriorPoint(const Model& model, const Costs& costs, double parameter, Vector theta);

  // Whether the steps have converged.
  bool run(Monitor& monitor);
  [[nodiscard]] Start vertex() const;

 private:
  struct Move {
    Vector theta;
    Array multiplier, positive, negative;
    double primal_share = 0, dual_share = 0;  // of the move that keeps everything positive
  };

  void choose_rows(const Costs& costs, double parameter);
  void settle_distant_rows(const Move& move);
  [[nodiscard]] Move newton(const Array& wanted_above, const Array& wanted_below) const;
  [[nodiscard]] double gap() const { return (above_ * positive_ + below_ * negative_).mean(); }

  const Model& model_;
  Vector theta_;
  std::vector<Index> rows_;
  Vector fixed_gradient_;  // of the other rows, and of these at their lower bounds
  Array above_, below_, positive_, negative_, firmness_;
  Eigen::LLT<Matrix> factors_;
};

InteriorPoint::InteriorPoint(const Model& model, const Costs& costs, double parameter, Vector theta)
    : model_(model), theta_(std::move(theta)), fixed_gradient_(Vector::Zero(model.columns)) {
  choose_rows(costs, parameter);
  Array residuals(count(rows_));
  Array widths(count(rows_));
  for (Index k = 0; k < count(rows_); ++k) {
    const Box<double> box = costs.of<double>(model, rows_[k]);
    residuals[k] = model.target[rows_[k]] - standard::dot(model, rows_[k], theta_);
    widths[k] = box.width().at(parameter);
    standard::add_row(model, rows_[k], box.lower.at(parameter), fixed_gradient_);
  }
  // On the central path, where every pair has the same product.
  const Array costs_of_rows = widths * residuals;
  constexpr double kCentred = 0.4;
  const double product = kCentred * costs_of_rows.abs().mean();
  const Array root = (costs_of_rows.square() + 4 * product * product).sqrt();
  positive_ = (2 * product + root + costs_of_rows) / (2 * widths);
  negative_ = (2 * product + root - costs_of_rows) / (2 * widths);
  above_ = product / positive_;
  below_ = product / negative_;
}

void InteriorPoint::choose_rows(const Costs& costs, double parameter) {
  constexpr double kRowsPerColumn = 20;
  const Index rows = model_.first_penalty;
  const double lower = costs.observation.lower.at(parameter);
  const double upper = costs.observation.upper.at(parameter);
  Array closeness(rows);
  Array multipliers(rows);
  for (standard::RowChunk chunk(model_, 1, theta_); chunk.advance();) {
    chunk.factors() =
        (chunk.residuals() > 0).select(chunk.weights() * upper, chunk.weights() * lower);
    chunk.add_to(fixed_gradient_);
    multipliers.segment(chunk.row(0), chunk.size()) = chunk.factors();
    for (Index k = 0; k < chunk.size(); ++k) {
      const double size =
          model_.dense_rows > 0 ? standard::dense_row(model_, chunk.row(k)).norm() : 1;
      closeness[chunk.row(k)] =
          chunk.weights()[k] > 0 ? -std::abs(chunk.residuals()[k]) / (1 + size) : -kUnbounded;
    }
  }
  // Sparse rows are cheap, and a rare column needs all of its own.
  const double wanted = model_.packs_rows ? kRowsPerColumn * model_.columns : rows;
  const auto last = static_cast<Index>(std::min(wanted, rows - 1.0));
  const double least = closeness[largest_first(closeness, last)[last]];
  for (Index row = 0; row < model_.first_constraint; ++row) {
    if (costs.of<double>(model_, row).width().at(parameter) == 0) continue;
    if (model_.is_observation(row)) {
      if (closeness[row] < least) continue;
      standard::add_row(model_, row, -multipliers[row], fixed_gradient_);
    }
    rows_.push_back(row);
  }
}

// Rows that lie many such moves from zero go to their bounds for good.
void InteriorPoint::settle_distant_rows(const Move& move) {
  constexpr double kMoves = 5;
  constexpr double kNearBound = 0.05;  // as a share of the box
  const Array moved = (move.positive - move.negative).abs();
  const double typical = std::sqrt(moved.square().mean());
  const auto order = largest_first(firmness_, std::min(count(rows_) - 1, 2 * model_.columns));
  std::vector<Index> kept(order.begin(),
                          order.begin() + std::min(count(rows_), 2 * model_.columns));
  for (Index at = count(kept); at < count(rows_); ++at) {
    const Index k = order[at];
    const double residual = positive_[k] - negative_[k];
    if (std::abs(residual) < kMoves * std::max(typical, moved[k]) ||
        std::min(above_[k], below_[k]) > kNearBound * (above_[k] + below_[k])) {
      kept.push_back(k);
    } else if (residual > 0) {
      standard::add_row(model_, rows_[k], above_[k] + below_[k], fixed_gradient_);
    }
  }
  std::sort(kept.begin(), kept.end());
  for (Array* values : {&above_, &below_, &positive_, &negative_}) *values = (*values)(kept).eval();
  for (Index& k : kept) k = rows_[k];
  rows_ = std::move(kept);
}

// Towards these products of the pairs.
InteriorPoint::Move InteriorPoint::newton(const Array& wanted_above,
                                          const Array& wanted_below) const {
  const Array push = wanted_above / above_ - wanted_below / below_ - positive_ + negative_;
  Move move{fixed_gradient_, push, {}, {}};
  for (Index k = 0; k < count(rows_); ++k) {
    standard::add_row(model_, rows_[k], below_[k] - firmness_[k] * push[k], move.theta);
  }
  factors_.solveInPlace(move.theta);
  for (Index k = 0; k < count(rows_); ++k) {
    move.multiplier[k] += standard::dot(model_, rows_[k], move.theta);
  }
  move.multiplier *= -firmness_;
  move.positive = (wanted_above + positive_ * move.multiplier) / above_ - positive_;
  move.negative = (wanted_below - negative_ * move.multiplier) / below_ - negative_;

  constexpr double kBoldness = 0.9;  // the share of the way to a bound that a step may go
  const auto share = [](const Array& shrinking) {
    return 1 / std::max(shrinking.maxCoeff() / kBoldness, 1.0);
  };
  move.primal_share = share((-move.positive / positive_).max(-move.negative / negative_));
  move.dual_share = share((move.multiplier / above_).max(-move.multiplier / below_));
  return move;
}

bool InteriorPoint::run(Monitor& monitor) {
  constexpr int kMostSteps = 30;
  constexpr double kConverged = 1e-5;
  constexpr double kDiverged = 30;  // as when the rows that were left out are needed
  const double first_gap = gap();
  if (count(rows_) <= model_.columns || !(first_gap > 0)) return false;

  bool needs_double = false;
  for (int step = 0; step < kMostSteps; ++step) {
    firmness_ = (positive_ / above_ + negative_ / below_).inverse();
    if (gap() < kConverged * first_gap) return true;
    const auto factorizes = [&](auto gram) {
      return factors_.compute(gram(model_, rows_, firmness_, monitor)).info() == Eigen::Success;
    };
    needs_double = needs_double || !factorizes(weighted_gram<float>);
    if (needs_double && !factorizes(weighted_gram<double>)) return false;

    const Array zero = Array::Zero(count(rows_));
    const Move guess = newton(zero, zero);
    const double guessed_gap = ((above_ - guess.dual_share * guess.multiplier) *
                                    (positive_ + guess.primal_share * guess.positive) +
                                (below_ + guess.dual_share * guess.multiplier) *
                                    (negative_ + guess.primal_share * guess.negative))
                                   .mean();
    const double product = gap() / 2 * std::pow(guessed_gap / gap(), 3);
    const Move move = newton(product + guess.multiplier * guess.positive,
                             product - guess.multiplier * guess.negative);
    theta_ += move.primal_share * move.theta;
    positive_ += move.primal_share * move.positive;
    negative_ += move.primal_share * move.negative;
    above_ -= move.dual_share * move.multiplier;
    below_ += move.dual_share * move.multiplier;
    if (!(gap() < kDiverged * first_gap)) return false;
    settle_distant_rows(move);
  }
  return false;
}

// The firmest rows are the basis, unless ties have made them dependent.
Start InteriorPoint::vertex() const {
  constexpr double kLeastCondition = 1e-7;
  Start start{{theta_.begin(), theta_.end()}, false, {}};
  const std::vector<Index> order = largest_first(firmness_, model_.columns);
  std::vector<Index> basis(model_.columns);
  Matrix rows(model_.columns, model_.columns);
  for (Index k = 0; k < model_.columns; ++k) {
    basis[k] = rows_[order[k]];
    standard::read_range(model_, basis[k], 0, rows.col(k));
  }
  std::sort(basis.begin(), basis.end());
  if (Eigen::PartialPivLU<Eigen::Ref<Matrix>>(rows).rcond() > kLeastCondition) {
    start.basis = std::move(basis);
  }
  return start;
}

}  // namespace

Start interior_start(const Model& model, const Costs& costs, double parameter, Start near,
                     Monitor& monitor) {
  constexpr Index kFewestColumns = 60;
  constexpr Index kMostColumns = 3000;
  const bool passes_dominate = model.first_penalty / 4 / std::max(model.columns, 1) > model.columns;
  const bool is_penalised = parameter > 0 && model.shape.penalties > 0;
  const auto held = is_penalised ? std::count(near.theta.begin(), near.theta.end(), 0.0) : 0;
  if (model.basis_kind != BasisKind::kDense || model.least_precision != kStandard ||
      model.first_constraint < model.first_anchor || parameter >= kInfiniteParameter ||
      model.columns < kFewestColumns || model.columns > kMostColumns ||
      model.first_penalty <= model.columns || passes_dominate || 2 * held > model.columns) {
    return near;
  }
  InteriorPoint point(model, costs, parameter,
                      Eigen::Map<Vector>(near.theta.data(), model.columns));
  return point.run(monitor) ? point.vertex() : near;
}

}  // namespace quantilepath::detail
