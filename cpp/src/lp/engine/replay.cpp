#include "lp/engine/replay.hpp"

#include <cmath>

#include "lp/engine/assemble.hpp"
#include "lp/engine/coefficients.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

class BasisReplay final : public Replay {
 public:
  BasisReplay(const Model& model, const PathRecord& record, Monitor& monitor)
      : model_(model),
        record_(record),
        basis_(make_basis(model, monitor)),
        status_(status_after(record, 0)),
        direction_(model.columns),
        expansion_(count(basis_->rows())),
        coefficients_(model) {}

  void coefficients(Offset log_size, double* out) override {
    // A pivot logs two entries: the row that leaves, then the row that enters.
    is_factorized_ &= log_size - applied_ <= Offset{2} * basis_->exchanges_per_factorization();
    for (; applied_ < log_size; ++applied_) {
      if (is_factorized_ && record_.log_status[applied_] == kBasic) {
        is_factorized_ = exchange(record_.log_row[applied_ - 1], record_.log_row[applied_]);
      }
      apply_log(record_, applied_, applied_ + 1, status_);
    }
    if (!std::exchange(is_factorized_, true)) basis_->restore(status_);
    theta_.setZero(model_.columns);
    basis_->refine(theta_);
    if (!std::isfinite(rounded(theta_.sum())))
      throw PrecisionFailure(Cause::kSingularBasis, "the basis is singular");
    if (model_.plan.trend) check_against_record(log_size);
    coefficients_.write_rebuilt(theta_, record_, log_size, out);
  }

 private:
  // A walk along a spline does not keep theta, so this is the first check of its segments against
  // the data. In a path in tau, the recorded slope is the weighted sum of the residuals.
  void check_against_record(Offset log_size) const {
    double signed_sum = 0;
    double absolute_sum = 0;
    double loss = 0;
    double terms = 0;
    for (Index row = 0; row < model_.first_penalty; ++row) {
      const double fitted = rounded(dot(model_, row, theta_));
      const double residual = model_.weight[row] * (model_.target[row] - fitted);
      signed_sum += residual;
      absolute_sum += std::abs(residual);
      loss += residual * (residual > 0 ? model_.level(row) : model_.level(row) - 1);
      terms += model_.weight[row] * (1 + std::abs(fitted));
    }
    const Offset segment = segment_at(record_, log_size);
    const double recorded = record_.in_tau ? record_.penalty[segment] : record_.loss[segment];
    const double found = record_.in_tau ? signed_sum : loss;
    if (!(std::abs(found - recorded / model_.loss_unit()) <=
          kCertified * absolute_sum + kDriftedObjective * terms)) {
      throw PrecisionFailure(Cause::kDrift,
                             "a segment of the trend does not have the loss that was recorded");
    }
  }

  // Returns false, and changes nothing, if the pivot is too small for an update of the factors. It
  // may even be zero, where the log jumps from one basis to another.
  bool exchange(Index leaving, Index entering) {
    const std::vector<Index>& rows = basis_->rows();
    auto position = static_cast<Index>(std::find(rows.begin(), rows.end(), leaving) - rows.begin());
    if (position >= basis_->first_optional()) {
      basis_->track({position}, swaps_);
      position = basis_->first_optional();
    }
    basis_->solve_for_edge(position, direction_);
    basis_->solve_transposed_for({{entering, 1}}, expansion_);
    const double pivot = std::abs(rounded(expansion_.values[position]));
    if (!(pivot > kTolerance.smallest_pivot * direction_.largest && std::isfinite(pivot)))
      return false;
    basis_->exchange(position, entering, direction_, expansion_);
    return true;
  }

  const Model& model_;
  const PathRecord& record_;
  std::unique_ptr<Basis> basis_;
  std::vector<Status> status_;
  Offset applied_ = 0;
  bool is_factorized_ = false;
  Direction direction_;
  Expansion expansion_;
  Swaps swaps_;
  Vector theta_;
  Coefficients coefficients_;
};

}  // namespace

std::unique_ptr<Replay> make_replay(const Model& model, const PathRecord& record,
                                    Monitor& monitor) {
  return std::make_unique<BasisReplay>(model, record, monitor);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
