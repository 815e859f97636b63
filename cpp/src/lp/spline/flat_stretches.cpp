#include "lp/spline/flat_stretches.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

FlatStretches::FlatStretches(const Model& model, const std::vector<Index>& rows, Events& events)
    : model_(model),
      layout_(*model.plan.trend),
      rows_(rows),
      events_(events),
      is_sealed_(layout_.has_shape ? model.first_artificial - model.first_constraint : 0) {}

bool FlatStretches::continues(Index row, Index other) const {
  return model_.is_constraint(other) && rows_[layout_.position_of_row[other]] == other &&
         model_.entries(other) == model_.entries(row) && model_.target[other] == 0 &&
         first_point(model_, other) - first_point(model_, row) == other - row;
}

void FlatStretches::toggle(Index row, Change& change) {
  is_sealed_[row - model_.first_constraint] ^= 1;
  const Index difference = model_.first_penalty + first_point(model_, row) - reach(row);
  for (const Index key : {layout_.key_of_row[row], layout_.key_of_row[difference]}) {
    events_.toggle(key);
    change.include(key);
  }
}

void FlatStretches::try_to_seal(Index row, Change& change) {
  if (!is_shape(row) || is_sealed(row)) return;
  for (Index other = row - 2 * reach(row); other <= row + reach(row); ++other) {
    if (!continues(row, other)) return;
  }
  toggle(row, change);
}

void FlatStretches::seal_all() {
  Change unused{};
  for (Index at = 0; at < count(is_sealed_); ++at)
    try_to_seal(model_.first_constraint + at, unused);
}

void FlatStretches::unseal_all() {
  Change unused{};
  for (Index at = 0; at < count(is_sealed_); ++at) {
    if (is_sealed_[at] != 0) toggle(model_.first_constraint + at, unused);
  }
}

void FlatStretches::seal_around(Index row, Change& change) {
  if (!is_shape(row)) return;
  for (Index other = row - reach(row); other <= row + 2 * reach(row); ++other) {
    try_to_seal(other, change);
  }
}

void FlatStretches::unseal_around(Index row, Change& change) {
  if (!is_shape(row)) return;
  for (Index other = row - reach(row); other <= row + 2 * reach(row); ++other) {
    if (model_.is_constraint(other) && is_sealed(other)) toggle(other, change);
  }
}

bool FlatStretches::precedes_sealed(Index row) const {
  if (!is_shape(row)) return false;
  for (Index other = row + 1; other <= row + reach(row) && continues(row, other); ++other) {
    if (is_sealed(other)) return true;
  }
  return false;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
