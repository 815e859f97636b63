#include "lp/engine/held_out_loss.hpp"

#include <algorithm>
#include <numeric>

#include "lp/spline/blocks.hpp"
#include "lp/spline/row_polynomials.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

// The held-out rows in the order of their places, which are their keys on a spline and otherwise
// their columns. Each has its residual and the two slopes of its loss.
class HeldOutRows : public HeldOutLoss {
 public:
  HeldOutRows(const Model& model, const std::vector<double>& weights) : model_(model) {
    const TrendLayout* trend = model.plan.trend.get();
    const auto place_of = [&](Index row) {
      return trend != nullptr ? trend->key_of_row[row]
                              : model.design.sparse.indices[model.begin(row)];
    };
    std::vector<Index>& rows = sequence_.rows;
    sequence_.before.resize((trend != nullptr ? count(trend->stations) : model.columns) + 1);
    for (Index row = 0; row < model.first_penalty; ++row) {
      if (weights[row] == 0) continue;
      rows.push_back(row);
      ++sequence_.before[place_of(row) + 1];
    }
    std::partial_sum(sequence_.before.begin(), sequence_.before.end(), sequence_.before.begin());
    std::sort(rows.begin(), rows.end(), [&](Index one, Index other) {
      return std::pair(place_of(one), one) < std::pair(place_of(other), other);
    });
    residuals_.resize(rows.size());
    for (const Index row : rows) {
      slopes_above_.push_back(weights[row] * model.level(row));
      slopes_below_.push_back(weights[row] * (model.level(row) - 1));
    }
  }

  void recompute(const Vector& theta) override {
    total_ = 0;
    for (Index k = 0; k < count(residuals_); ++k) {
      const Index row = sequence_.rows[k];
      // The model's target of a row without weight is zero.
      const Real target =
          (Real{model_.user_y[row]} - model_.response_centre) / model_.response_unit;
      residuals_[k] = target - dot(model_, row, theta);
      total_ += loss_of(k);
    }
  }

  void move(const Direction& direction, Real length) override {
    for (Index at = 0; at < direction.size; ++at) {
      const Index column = direction.columns[at];
      for (Index k = sequence_.before[column]; k < sequence_.before[column + 1]; ++k) {
        total_ -= loss_of(k);
        residuals_[k] -=
            length * direction.values[at] * sparse_entry(model_, model_.begin(sequence_.rows[k]));
        total_ += loss_of(k);
      }
    }
  }

 protected:
  [[nodiscard]] double slope_of(Index k) const {
    return residuals_[k] > 0 ? slopes_above_[k] : slopes_below_[k];
  }
  [[nodiscard]] Real loss_of(Index k) const { return residuals_[k] * slope_of(k); }

  const Model& model_;
  Sequence sequence_;
  std::vector<Real> residuals_;
  std::vector<double> slopes_above_, slopes_below_;
};

// While no residual of a block changes sign, its loss is linear in the polynomial by which the fit
// has moved there. So a long piece of a direction costs one product for each block.
class HeldOutBlocks final : public HeldOutRows {
 public:
  HeldOutBlocks(const Model& model, const std::vector<double>& weights)
      : HeldOutRows(model, weights),
        blocks_(model, sequence_,
                [&model](Index row, double centre) {
                  return value_weights(model, model.plan.trend->key_of_row[row], centre);
                }),
        states_(blocks_.blocks()) {}

  void recompute(const Vector& theta) override {
    HeldOutRows::recompute(theta);
    std::fill(states_.begin(), states_.end(), State());
  }

  void move(const Direction& direction, Real length) override {
    blocks_.cut(direction.spline, [&](Index piece, Index block, Index first, Index last) {
      const Polynomial local = direction.spline.pieces[piece].about(blocks_.centre(block)) * length;
      if (last - first == Blocks::kSize && try_to_wait(block, local)) return;
      catch_up(block);
      Real change = 0;
      for (Index k = first; k < last; ++k) change -= loss_of(k);
      lower_residuals(first, last, local);
      for (Index k = first; k < last; ++k) change += loss_of(k);
      total_ += change;
    });
  }

 private:
  struct State {
    Polynomial waiting = Polynomial::Zero();   // the move that the residuals have yet to see
    Polynomial gradient = Polynomial::Zero();  // of the loss in that move
    Real least = -1;  // the least magnitude of a residual; negative until it is measured
  };

  void lower_residuals(Index first, Index last, const Polynomial& local) {
    blocks_.evaluate(first, last, local,
                     [residuals = residuals_.data()](Index k, Real move) { residuals[k] -= move; });
  }

  bool try_to_wait(Index block, const Polynomial& local) {
    State& state = states_[block];
    const Index first = block * Blocks::kSize;
    const bool is_measured = state.least >= 0;
    if (!is_measured) {
      state.least = abs(residuals_[first]);
      for (Index k = first; k < first + Blocks::kSize; ++k)
        state.least = smaller(state.least, abs(residuals_[k]));
    }
    if (!(blocks_.bound(block, state.waiting + local) < state.least)) return false;
    for (Index power = 0; !is_measured && power <= model_.plan.trend->order; ++power) {
      Polynomial unit = Polynomial::Zero();
      unit[power] = 1;
      std::array<Real, Blocks::kSize> values{};
      blocks_.evaluate(first, first + Blocks::kSize, unit,
                       [&](Index k, Real value) { values[k - first] = value * slope_of(k); });
      state.gradient[power] = -Eigen::Map<Array>(values.data(), Blocks::kSize).sum();
    }
    state.waiting += local;
    total_ += (state.gradient * local).sum();
    return true;
  }

  void catch_up(Index block) {
    State& state = states_[block];
    if (std::exchange(state.least, Real{-1}) < 0) return;
    lower_residuals(block * Blocks::kSize, (block + 1) * Blocks::kSize, state.waiting);
    state.waiting.setZero();
  }

  Blocks blocks_;
  std::vector<State> states_;
};

}  // namespace

std::unique_ptr<HeldOutLoss> make_held_out_loss(const Model& model,
                                                const std::vector<double>& weights) {
  if (weights.empty()) return nullptr;
  if (model.plan.trend) return std::make_unique<HeldOutBlocks>(model, weights);
  return std::make_unique<HeldOutRows>(model, weights);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
