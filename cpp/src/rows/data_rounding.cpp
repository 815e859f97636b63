#include "rows/data_rounding.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

constexpr double kCancelledEntries = 4;

// What centring took off a column, in the model's units.
double centre_of(const Model& model, Index column) {
  return model.design.dense.centre[column] * model.design.column_scale[column];
}

}  // namespace

DataRounding::DataRounding(const Model& model) : model_(model) {
  double size = model.columns + kCancelledEntries;
  for (const Index column : model.design.centred_columns)
    size += std::abs(centre_of(model, column));
  of_any_direction_ = kRoundedEntry * size;
}

double DataRounding::of_direction(const Vector& direction) const {
  double size =
      rounded(direction.cwiseAbs().sum()) + kCancelledEntries * largest_magnitude(direction);
  for (const Index column : model_.design.centred_columns) {
    size += std::abs(centre_of(model_, column) * rounded(direction[column]));
  }
  return kRoundedEntry * size;
}

// The mean magnitude of a column's nonzero entries is about 1. A few huge entries may account for
// all of it, so those above 3 are left out.
void DataRounding::measure_typical_entries() {
  constexpr double kLargestOrdinaryEntry = 3;
  typical_.assign(model_.columns, 0.0);
  std::vector<double> counted(model_.columns);
  for (Index row = 0; row < model_.first_penalty; ++row) {
    if (model_.weight[row] == 0) continue;
    for_each_entry(model_, row, [&](Index column, double value) {
      if (value == 0 || std::abs(value) > kLargestOrdinaryEntry) return;
      typical_[column] += std::abs(value);
      counted[column] += 1;
    });
  }
  for (Index column = 0; column < model_.columns; ++column) {
    typical_[column] /= std::max(counted[column], 1.0);
  }
}

Eigen::VectorXd DataRounding::of_observations(const Vector& direction) {
  if (typical_.empty()) measure_typical_entries();
  const Eigen::VectorXd sizes = direction.cast<double>().cwiseAbs();
  double common = 0;
  for (Index column = 0; column < model_.columns; ++column) {
    common = std::max(common, kCancelledEntries * sizes[column] * typical_[column]);
  }
  for (const Index column : model_.design.centred_columns) {
    common += sizes[column] * std::abs(centre_of(model_, column));
  }
  Eigen::VectorXd terms = Eigen::VectorXd::Constant(model_.first_penalty, common);
  for (Index row = 0; row < model_.first_penalty; ++row) {
    for_each_entry(model_, row, [&](Index column, double value) {
      terms[row] += sizes[column] * std::abs(value);
    });
  }
  return kRoundedEntry * terms;
}

double DataRounding::of_observation(Index row, const Vector& direction) const {
  double size = 0;
  double largest = 0;
  for_each_entry(model_, row, [&](Index column, double value) {
    if (value == 0) return;
    const double rate = std::abs(rounded(direction[column]));
    size += (1 + std::abs(value)) * rate;
    largest = std::max(largest, rate);
  });
  for (const Index column : model_.design.centred_columns) {
    size += std::abs(centre_of(model_, column) * rounded(direction[column]));
  }
  return kRoundedEntry * (size + kCancelledEntries * largest);
}

double DataRounding::of_penalty_or_constraint(Index row, const Vector& direction) const {
  return model_.plan.has_fine_scales || model_.entries(row) < 2 ? 0 : of_own_terms(row, direction);
}

double DataRounding::of_own_terms(Index row, const Vector& direction) const {
  double terms = 0;
  for_each_entry(model_, row, [&](Index column, double value) {
    terms += std::abs(value * rounded(direction[column]));
  });
  return kRoundedEntry * terms;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
