#include "qp/factored_face.hpp"

#include <utility>

#include "base/precision_failure.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {
namespace {

Vector with_padding(const Vector& vector) {
  Vector out = Vector::Zero(padded(count(vector)));
  out.head(vector.size()) = vector;
  return out;
}

}  // namespace

FactoredFace::FactoredFace(const Model& problem, const WeightedColumns& data,
                           std::vector<Status> sides, WorkingSet rows)
    : FaceRows(problem, std::move(sides), std::move(rows)), observations(data), rounding_(model) {
  directions_.reserve(1, 1);
}

Vector FactoredFace::combine(const Vector& amounts) const {
  const Index size = working.dimension();
  Vector coordinates(padded(size));
  directions_.multiply(0, size, size, amounts.data(), coordinates.data());
  return coordinates.head(size);
}

Vector FactoredFace::project(const Vector& slopes) const {
  const Index size = working.dimension();
  Vector amounts(size);
  directions_.multiply_transposed(size, size, with_padding(slopes).data(), amounts.data());
  return amounts;
}

Vector FactoredFace::reduced_correlations(const Vector& vector) {
  if (!working.is_diagonal()) return working.reduce(observations.correlations(vector));
  Vector slopes(working.dimension());
  for (Index k = 0; k < count(slopes); ++k) {
    slopes[k] = observations.correlation(working.free_columns()[k], vector);
  }
  return slopes;
}

Vector FactoredFace::reduced_curvature(const Edge& edge) {
  if (curvature_.rows.size() == 0) return reduced_correlations(edge.fitted);
  Vector slopes = reduced_correlations(curvature_.rows.cwiseProduct(edge.fitted));
  if (curvature_.columns.size() > 0) {
    slopes += working.reduce(curvature_.columns.cwiseProduct(edge.direction));
  }
  return slopes;
}

Real FactoredFace::length_of(const Edge& edge) const {
  using std::sqrt;
  if (curvature_.rows.size() == 0) return edge.fitted.norm();
  Real squares = curvature_.rows.dot(edge.fitted.cwiseAbs2());
  if (curvature_.columns.size() > 0) squares += curvature_.columns.dot(edge.direction.cwiseAbs2());
  return sqrt(squares);
}

Edge FactoredFace::edge(Index row) {
  Edge edge;
  edge.row = row;
  edge.direction = working.direction(row);
  edge.column = model.is_artificial(row) ? row - model.first_artificial : model.unit_column(row);
  if (edge.column < 0) edge.direction.cwiseAbs().maxCoeff(&edge.column);
  orthogonalise(edge);
  return edge;
}

void FactoredFace::orthogonalise(Edge& edge) {
  constexpr int kMostRounds = kIsExtended ? 6 : 3;
  edge.fitted = observations.times(edge.direction);
  Real length = length_of(edge);
  for (int round = 0; round < kMostRounds; ++round) {
    edge.direction -= working.extend(combine(project(reduced_curvature(edge))));
    edge.fitted = observations.times(edge.direction);
    const Real before = std::exchange(length, length_of(edge));
    if (length >= kDelicateEdge * before) break;
    edge.is_delicate = true;
  }
  const double steepest = curvature_.rows.size() == 0 ? 1 : largest_magnitude(curvature_.rows);
  const double unit =
      std::sqrt(steepest) * observations.norms.maxCoeff() * largest_magnitude(edge.direction);
  const double relative_length = length == 0 ? 0 : rounded(length) / unit;
  edge.is_flat = is_flat(edge, relative_length);
  if (edge.is_flat) {
    constexpr double kMagnification = 1e3;  // of the noise in the fitted values, by the face
    edge.uncertainty =
        at_least_data_rounding(model, std::min(kMagnification * relative_length, kOrdinaryRate));
    return;
  }
  if (!(relative_length >= kTolerance.shortest_edge)) {
    throw PrecisionFailure(Cause::kNearlyRepeatedColumns,
                           "columns of X are distinct, but too close to tell apart");
  }
  edge.direction /= length;
  edge.fitted /= length;
}

// `relative_length` is the norm of the edge's fitted values, divided by the largest column norm
// times the direction's largest entry.
bool FactoredFace::is_flat(const Edge& edge, double relative_length) {
  if (relative_length <= kSquaresNoise / 8) return true;
  // Nearly tied points of a trend magnify the noise, and no wider precision can have a second look.
  if (kPrecision == kWidest && relative_length < kTolerance.shortest_edge) return true;
  if (relative_length > 2 * rounding_.of_any_direction()) return false;
  return (edge.fitted.cast<double>().array().abs() <=
          rounding_.of_observations(edge.direction).array() *
              observations.root_weight.cast<double>().array())
      .all();
}

void FactoredFace::append(const Edge& edge, Status side) {
  const Index size = working.dimension();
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
void FactoredFace::remove(Index row, const Vector& slopes, const Vector& left,
                          const Vector& right) {
  const Index last = working.dimension() - 1;
  directions_.subtract_outer(last + 1, last, with_padding(left).data(), right.data());
  Index coordinate = 0;
  slopes.cwiseAbs().maxCoeff(&coordinate);
  for (Index k = 0; k < last; ++k) directions_(coordinate, k) = directions_(last, k);
  working.bind(row, coordinate);
  set_status(row, kBasic);
}

Vector FactoredFace::drop_direction(Index row) {
  const Index last = working.dimension() - 1;
  const Vector slopes = working.reduce_row(row);
  Vector amounts = project(slopes).normalized();
  const Vector normal = combine(amounts);
  Vector direction = working.extend(normal);
  // A Householder reflection turns `normal` into the last direction.
  const Real sign = std::copysign(1.0, rounded(amounts[last]));
  amounts /= 1 + abs(amounts[last]);
  remove(row, slopes, normal + sign * directions_.corner(last + 1, last + 1).col(last), amounts);
  return direction;
}

void FactoredFace::exchange_direction(const Edge& flat_edge, Status side, Index entering) {
  append(flat_edge, side);
  const Index last = working.dimension() - 1;
  const Vector slopes = working.reduce_row(entering);
  const Vector rates = project(slopes);
  remove(entering, slopes, directions_.corner(last + 1, last + 1).col(last), rates / rates[last]);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
