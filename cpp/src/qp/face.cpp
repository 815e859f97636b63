#include "qp/face.hpp"

#include <stdexcept>
#include <string>
#include <utility>

#include "base/precision_failure.hpp"
#include "linalg/echelon.hpp"
#include "quantilepath/least_squares.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {
namespace {

Vector with_padding(const Vector& vector) {
  Vector out = Vector::Zero(padded(count(vector)));
  out.head(vector.size()) = vector;
  return out;
}

}  // namespace

Face::Face(const Model& problem, const WeightedColumns& data, const Vector& start,
           std::vector<Status> sides, WorkingSet rows)
    : model(problem),
      observations(data),
      status(std::move(sides)),
      working(std::move(rows)),
      theta{start, Vector::Zero(model.columns)},
      rounding_(model) {
  working.mark(status);
  for (Index row = model.first_penalty; row < end_of_terms(model); ++row) {
    if (status[row] != kBasic) loose.push_back(row);
  }
  directions_.reserve(1, 1);
  refine();
}

Vector Face::combine(const Vector& amounts) const {
  const Index size = working.dimension();
  Vector coordinates(padded(size));
  directions_.multiply(0, size, size, amounts.data(), coordinates.data());
  return coordinates.head(size);
}

Vector Face::project(const Vector& slopes) const {
  const Index size = working.dimension();
  Vector amounts(size);
  directions_.multiply_transposed(size, size, with_padding(slopes).data(), amounts.data());
  return amounts;
}

Vector Face::reduced_correlations(const Vector& vector) {
  if (!working.is_diagonal()) return working.reduce(observations.correlations(vector));
  Vector slopes(working.dimension());
  for (Index k = 0; k < count(slopes); ++k) {
    slopes[k] = observations.correlation(working.free_columns()[k], vector);
  }
  return slopes;
}

Edge Face::edge(Index row) {
  constexpr int kMostRounds = kIsExtended ? 6 : 3;
  Edge edge;
  edge.row = row;
  edge.direction = working.direction(row);
  edge.column = model.is_artificial(row) ? row - model.first_artificial : model.unit_column(row);
  if (edge.column < 0) edge.direction.cwiseAbs().maxCoeff(&edge.column);
  edge.fitted = observations.times(edge.direction);
  Real length = edge.fitted.norm();
  for (int round = 0; round < kMostRounds; ++round) {
    edge.direction -= working.extend(combine(project(reduced_correlations(edge.fitted))));
    edge.fitted = observations.times(edge.direction);
    const Real before = std::exchange(length, edge.fitted.norm());
    if (length >= kDelicateEdge * before) break;
    edge.is_delicate = true;
  }
  const double unit = observations.norms.maxCoeff() * largest_magnitude(edge.direction);
  const double relative_length = length == 0 ? 0 : rounded(length) / unit;
  edge.is_flat = is_flat(edge, relative_length);
  if (edge.is_flat) {
    constexpr double kMagnification = 1e3;  // of the noise in the fitted values, by the face
    edge.uncertainty =
        at_least_data_rounding(model, std::min(kMagnification * relative_length, kOrdinaryRate));
    return edge;
  }
  if (!(relative_length >= kTolerance.shortest_edge)) {
    throw PrecisionFailure(Cause::kNearlyRepeatedColumns,
                           "columns of X are distinct, but too close to tell apart");
  }
  edge.direction /= length;
  edge.fitted /= length;
  return edge;
}

// `relative_length` is the norm of the edge's fitted values, divided by the largest column norm
// times the direction's largest entry.
bool Face::is_flat(const Edge& edge, double relative_length) {
  if (relative_length <= kSquaresNoise / 8) return true;
  if (relative_length > 2 * rounding_.of_any_direction()) return false;
  return (edge.fitted.cast<double>().array().abs() <=
          rounding_.of_observations(edge.direction).array() *
              observations.root_weight.cast<double>().array())
      .all();
}

bool Face::descends(const Edge& edge, Status side) const {
  return !edge.is_flat && -side * edge.fitted.dot(residual.base) >
                              kSquaresNoise * observations.term_size(theta.base);
}

bool Face::can_move(Index row) {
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
  // A row that depends on the working ones, with large weights, magnifies their rounding errors.
  if (probe_error_.size() == 0) probe_error_ = working.likely_error(probe_);
  return rate > abs(dot(model, row, probe_error_));
}

void Face::set_status(Index row, Status side) {
  probe_.resize(0);
  is_fresh_ = false;
  if (model.is_artificial(row)) return;
  if (is_nonbasic(status[row])) add_row(model, row, -status[row] * price(model, row), pull);
  status[row] = side;
  const auto place = std::lower_bound(loose.begin(), loose.end(), row);
  side == kBasic ? loose.erase(place) : loose.insert(place, row);
  add_row(model, row, side * price(model, row), pull);
}

void Face::move(const Vector& direction, const Vector& fitted, Real base_step, Real slope_step) {
  theta.base += base_step * direction;
  theta.slope += slope_step * direction;
  residual.base -= base_step * fitted;
  residual.slope -= slope_step * fitted;
}

void Face::append(const Edge& edge, Status side) {
  const Index size = working.dimension();
  if (size >= least_squares::kLargestDf) {
    throw std::invalid_argument(
        "a least-squares path may reach df = " + std::to_string(least_squares::kLargestDf) +
        " at most; stop it sooner, with max_df or lambda_min");
  }
  // A column that a unit row held is zero in every direction so far.
  const Vector entries = model.unit_column(edge.row) >= 0
                             ? Vector::Zero(size)
                             : project(working.reduce_row(model.first_artificial + edge.column));
  directions_.reserve(size + 1, size + 1);
  for (Index k = 0; k < size; ++k) directions_(size, k) = entries[k];
  working.release(edge.row, edge.column);
  for (Index k = 0; k <= size; ++k) {
    directions_(k, size) = edge.direction[working.free_columns()[k]];
  }
  set_status(edge.row, side);
}

// Subtracts left right' from J, after which only its last direction moves `row`, and drops that.
void Face::remove(Index row, const Vector& slopes, const Vector& left, const Vector& right) {
  const Index last = working.dimension() - 1;
  directions_.subtract_outer(last + 1, last, with_padding(left).data(), right.data());
  Index coordinate = 0;
  slopes.cwiseAbs().maxCoeff(&coordinate);
  for (Index k = 0; k < last; ++k) directions_(coordinate, k) = directions_(last, k);
  working.bind(row, coordinate);
  set_status(row, kBasic);
}

void Face::release(const Edge& edge, Status side) {
  append(edge, side);
  move(edge.direction, edge.fitted, edge.fitted.dot(residual.base),
       edge.fitted.dot(residual.slope) + edge.direction.dot(pull));
}

void Face::bind(Index row) {
  const Index last = working.dimension() - 1;
  const Vector slopes = working.reduce_row(row);
  Vector amounts = project(slopes).normalized();
  const Vector normal = combine(amounts);
  const Vector direction = working.extend(normal);
  const Real rate = dot(model, row, direction);
  move(direction, observations.times(direction), residual_of(model, row, theta.base) / rate,
       -dot(model, row, theta.slope) / rate);
  meet_unit_row(model, row, 1, theta.base);
  meet_unit_row(model, row, 0, theta.slope);
  // A Householder reflection turns `normal` into the last direction.
  const Real sign = std::copysign(1.0, rounded(amounts[last]));
  amounts /= 1 + abs(amounts[last]);
  remove(row, slopes, normal + sign * directions_.corner(last + 1, last + 1).col(last), amounts);
}

void Face::swap(const Edge& flat_edge, Status side, Index entering) {
  append(flat_edge, side);
  const Index last = working.dimension() - 1;
  const Vector slopes = working.reduce_row(entering);
  const Vector rates = project(slopes);
  remove(entering, slopes, directions_.corner(last + 1, last + 1).col(last), rates / rates[last]);
}

void Face::refine() {
  pull = pull_of(model, status);
  const auto improve = [this](Vector& point, Vector& errors, double target_factor) {
    working.settle(point, target_factor);
    errors = Real{target_factor} * observations.response - observations.times(point);
    const Vector slopes =
        reduced_correlations(errors) + Real{1 - target_factor} * working.reduce(pull);
    const Vector step = working.extend(combine(project(slopes)));
    point += step;
    errors -= observations.times(step);
  };
  improve(theta.base, residual.base, 1);
  flush_to_zero(model, theta.base);
  improve(theta.slope, residual.slope, 0);
  is_fresh_ = true;
}

Line Face::multipliers() {
  return {working.solve_transposed_for(-observations.correlations(residual.base)),
          working.solve_transposed_for(-observations.correlations(residual.slope) - pull)};
}

double Face::multiplier_noise() const {
  return kSquaresNoise * (observations.response_norm + residual.base.cast<double>().norm()) *
         observations.norms.mean();
}

std::vector<Index> Face::tied_rows(const Vector& point) const {
  const RowSizes sizes(model, point);
  std::vector<Index> tight;
  for (const Index row : loose) {
    if (sizes.looks_tied(row, residual_of(model, row, point))) tight.push_back(row);
  }
  return tight;
}

Index Face::degrees_of_freedom(Vector point) {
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
