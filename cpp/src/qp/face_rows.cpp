#include "qp/face_rows.hpp"

#include <algorithm>
#include <utility>

#include "linalg/echelon.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

FaceRows::FaceRows(const Model& problem, std::vector<Status> sides, WorkingSet rows)
    : model(problem), status(std::move(sides)), working(std::move(rows)) {
  working.mark(status);
  for (Index row = model.first_penalty; row < end_of_terms(model); ++row) {
    if (status[row] != kBasic) loose.push_back(row);
  }
  pull = pull_of(model, status);
}

std::vector<Index> FaceRows::artificial_rows() const {
  std::vector<Index> rows;
  for (const Index row : working.rows()) {
    if (model.is_artificial(row)) rows.push_back(row);
  }
  std::sort(rows.begin(), rows.end());
  if (model.has_intercept) std::rotate(rows.begin(), rows.end() - 1, rows.end());
  return rows;
}

bool FaceRows::can_move(Index row) {
  if (probe_.size() == 0) {
    Random random;
    Vector coordinates(working.dimension());
    for (Real& value : coordinates) value = 1 + random.uniform();
    probe_ = working.extend(coordinates);
    probe_error_.resize(0);
  }
  const Real rate = abs(dot(model, row, probe_));
  if (rate == 0 || working.is_diagonal()) return rate > 0;
  // A constraint that repeats others but for rounding must not join them.
  const double tolerance =
      model.is_constraint(row) ? at_least_data_rounding(model, kSquaresTie) : kSquaresTie;
  const double size = RowSizes(model, probe_).of_product(row);
  if (rate <= tolerance * size || rate > kOrdinaryRate * size) return rate > tolerance * size;
  if (probe_error_.size() == 0) probe_error_ = working.likely_error(probe_);
  return rate > abs(dot(model, row, probe_error_));
}

Block FaceRows::ratio_test(const Vector& point, const Vector& direction, double longest,
                           double least_rate, bool is_within_face) {
  const RowSizes sizes(model, point);
  const RowSizes rates(model, direction);
  // A row that depends on the working ones, with large weights, magnifies their rounding errors.
  Vector error;
  const auto is_above_error = [&](Index row, Real rate) {
    if (working.is_diagonal()) return true;
    if (error.size() == 0) error = working.likely_error(direction);
    return abs(rate) > abs(dot(model, row, error));
  };
  Block block{-1, longest};
  for (const Index row : loose) {
    const Status side = status[row];
    const Real rate = dot(model, row, direction);
    if (side != kIdle && side * rate < 0) continue;
    if (abs(rate) <= least_rate * rates.of_product(row)) continue;
    const Real residual = residual_of(model, row, point);
    const bool is_tight = side == kIdle || sizes.is_tied(row, residual);
    const Real step = is_tight ? 0 : larger(residual / rate, 0);
    if (step < block.step && (is_within_face ? can_move(row) : is_above_error(row, rate)))
      block = {row, step};
  }
  return block;
}

Block FaceRows::first_block(const Vector& point, const Vector& direction, double longest,
                            double least_rate) {
  return ratio_test(point, direction, longest, least_rate, true);
}

Block FaceRows::first_block_outside(const Vector& point, const Vector& direction,
                                    double uncertainty) {
  return ratio_test(point, direction, kInfinity, std::max(kSquaresTie, uncertainty), false);
}

void FaceRows::set_status(Index row, Status side) {
  probe_.resize(0);
  if (model.is_artificial(row)) return;
  if (is_nonbasic(status[row])) add_row(model, row, -status[row] * price(model, row), pull);
  status[row] = side;
  const auto place = std::lower_bound(loose.begin(), loose.end(), row);
  side == kBasic ? loose.erase(place) : loose.insert(place, row);
  add_row(model, row, side * price(model, row), pull);
}

std::vector<Index> FaceRows::tied_rows(const Vector& point) const {
  const RowSizes sizes(model, point);
  std::vector<Index> tight;
  for (const Index row : loose) {
    if (sizes.looks_tied(row, residual_of(model, row, point))) tight.push_back(row);
  }
  return tight;
}

Index FaceRows::degrees_of_freedom(Vector point) {
  flush_to_zero(model, point);
  std::vector<Index> tight;
  for (const Index row : tied_rows(point)) {
    if (can_move(row)) tight.push_back(row);
  }
  if (tight.size() <= 1) return working.dimension() - count(tight);
  constexpr double kDependent = 1e-11;
  Echelon echelon;
  for (const Index row : tight) echelon.add(working.reduce_row(row).normalized(), kDependent);
  return working.dimension() - echelon.rank();
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
