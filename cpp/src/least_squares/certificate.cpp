#include "least_squares/certificate.hpp"

#include "numeric/trouble.hpp"

namespace quantilepath::detail::standard::squares {

Certificate verify(const Model& model, const Design& design, WorkingSet& working,
                   const std::vector<Status>& status, const Vector& theta, double lambda) {
  Certificate proof;
  proof.residual = design.response - design.times(theta);
  const double terms = design.term_size(theta);
  // A perfect fit needs no multipliers, and those of its rounding error prove nothing.
  if (lambda == 0 && proof.residual.norm() <= kSquaresTie * (design.response.norm() + 1)) {
    proof.residual.setZero();
  }
  proof.multipliers.setZero(end_of_terms(model) - model.first_penalty);
  const auto note = [&proof](double error, double size) {
    if (error > 0) proof.violation = std::max(proof.violation, error / size);
  };

  Vector imbalance = design.correlations(proof.residual);
  const Vector basic = working.expand(-imbalance - lambda * pull_of(model, status));
  const double data = design.response.norm() + proof.residual.norm();
  const double residual_size = proof.residual.norm() + kResidualFloor * data + kGapFloor * terms;
  const double gradient_size = residual_size * largest_magnitude(design.norms);
  Vector column_size = Vector::Constant(model.columns, gradient_size);
  const double multiplier_floor = gradient_size + kGapFloor * largest_magnitude(basic);
  const RowSizes sizes(model, theta);
  double objective = proof.residual.squaredNorm() / 2;
  double gap = 0;
  for (Index row = model.first_penalty; row < end_of_terms(model); ++row) {
    const double limit = lambda * price(model, row);
    double value = is_nonbasic(status[row]) ? status[row] * limit : 0;
    if (status[row] == kBasic) value = basic[working.position(row)];
    for_each_entry(model, row, [&](Index column, double entry) {
      imbalance[column] += value * entry;
      column_size[column] += kGapFloor * abs(value * entry);
    });
    if (abs(value) > limit && has_bound(model, row, value > 0 ? kUpper : kLower)) {
      note(abs(value) - limit, limit + multiplier_floor);
      value = std::copysign(limit, value);
    }
    proof.multipliers[row - model.first_penalty] = value;

    const double residual = residual_of(model, row, theta);
    if (sizes.is_tied(row, residual)) continue;
    if (!has_bound(model, row, residual > 0 ? kUpper : kLower)) {
      note(abs(residual), term_size(model, row, theta) + kGapFloor * sizes.of_product(row));
    }
    objective += limit * abs(residual);
    gap += abs(limit * abs(residual) - value * residual);
  }
  for (Index column = 0; column < model.columns; ++column) {
    note(abs(imbalance[column]), column_size[column]);
  }
  gap += abs(imbalance.dot(theta));
  const double floor = kGapFloor * terms * (data + kResidualFloor * terms);
  proof.gap = gap == 0 ? 0 : gap / (objective + floor);
  if (!(proof.gap <= kCertified && proof.violation <= kCertified &&
        terms <= kWorstCancellation * (data + 1))) {
    throw Trouble(
        "double precision cannot verify the least-squares fit; the columns of X may be "
        "nearly collinear, or the penalty or the constraints too ill-conditioned");
  }
  return proof;
}

}  // namespace quantilepath::detail::standard::squares
