#include "qp/ridge/projector.hpp"

#include <utility>

#include "base/precision_failure.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {
namespace {

// A result that has cancelled to this fraction of its terms is refined before it is judged.
constexpr double kDoubtful = 1e-5;

}  // namespace

Projector::Projector(const Data& data, const std::vector<Index>& free_columns)
    : data_(&data),
      columns_(free_columns),
      position_(data.model.columns, -1),
      free_(count(free_columns)) {
  cover({});
}

Vector Projector::gather(const Vector& full) const {
  Vector local = zeros();
  for (Index at = 0; at < count(columns_); ++at) local[at] = full[columns_[at]];
  return local;
}

Vector Projector::scatter(const Vector& local) const {
  Vector full = Vector::Zero(data_->model.columns);
  for (Index at = 0; at < count(columns_); ++at) full[columns_[at]] = local[at];
  return full;
}

Vector Projector::read(Index row, RowReader& reader) const {
  Vector local = zeros();
  reader.read(row, columns_.data(), count(columns_),
              [&](Index at, Real value) { local[at] = value; });
  return local;
}

void Projector::cover(const std::vector<Index>& fixed_columns) {
  for (const Index column : columns_) position_[column] = -1;
  columns_.resize(free_);
  columns_.insert(columns_.end(), fixed_columns.begin(), fixed_columns.end());
  const Index width = count(columns_);
  for (Index at = 0; at < width; ++at) position_[columns_[at]] = at;
  curvature_ = gather(data_->curvature);
  entries_.reserve(std::max(width, 1), count(rows_));
  inverse_.reserve(std::max(free_, 1), count(rows_));
  RowReader reader(data_->model);
  for (Index at = 0; at < count(rows_); ++at) {
    Real* entries = entries_.column(at);
    reader.read(rows_[at], fixed_columns.data(), count(fixed_columns),
                [&](Index k, Real value) { entries[free_ + k] = value; });
    zero_padding(entries, width);
  }
}

void Projector::swap_columns(Index first, Index second) {
  if (first == second) return;
  std::swap(columns_[first], columns_[second]);
  std::swap(position_[columns_[first]], position_[columns_[second]]);
  std::swap(curvature_[first], curvature_[second]);
  for (Index at = 0; at < count(rows_); ++at) {
    std::swap(entries_(first, at), entries_(second, at));
    if (first < free_) std::swap(inverse_(first, at), inverse_(second, at));
  }
}

Vector Projector::combine(const Vector& weights, Index first) const {
  Vector out = zeros();
  entries_.multiply(first, count(columns_), count(rows_), weights.data(), out.data());
  return out;
}

Vector Projector::extend(const Vector& changes) const {
  Vector out = zeros();
  inverse_.multiply(0, free_, count(rows_), changes.data(), out.data());
  return out;
}

Vector Projector::expand(const Vector& force) const {
  Vector out(count(rows_));
  inverse_.multiply_transposed(free_, count(rows_), force.data(), out.data());
  return out;
}

Vector Projector::apply(const Vector& direction, Index columns) const {
  Vector out(count(rows_));
  entries_.multiply_transposed(columns, count(rows_), direction.data(), out.data());
  return out;
}

// The rest is zero in the columns without a ridge, and G direction = 0 fills in their entries.
// Projecting on both sides of inv(Q) also cancels the errors of N to first order.
Response Projector::respond_once(const Vector& force) const {
  Response response{zeros(), expand(force), {}};
  response.rest = force - combine(response.weights);
  if (dimension() == 0) return response;
  for (Index at = 0; at < free_; ++at) {
    response.direction[at] = curvature_[at] > 0 ? response.rest[at] / curvature_[at] : 0;
  }
  response.direction -= extend(apply(response.direction, free_));
  return response;
}

Response Projector::respond(const Vector& force, bool refines) const {
  Response response = respond_once(force);
  const double size = largest_magnitude(force.head(free_)) + largest_magnitude(response.weights);
  if (refines || largest_magnitude(response.rest.head(free_)) <= kDoubtful * size) {
    const Vector bent = curvature_.cwiseProduct(response.direction);
    const Response step = respond_once(response.rest - bent);
    response.direction += step.direction;
    response.weights += step.weights;
    response.rest = step.rest + bent;
  }
  response.is_dependent =
      dimension() == 0 || largest_magnitude(response.rest.head(free_)) <= data_->least_rate * size;
  return response;
}

Edge Projector::edge_of_row(Index at) const {
  Edge edge{zeros(), {}, 0};
  std::copy_n(inverse_.column(at), free_, edge.direction.data());
  finish(edge, free_, at);
  return edge;
}

Edge Projector::edge_of_column() const {
  Vector changes(count(rows_));
  for (Index at = 0; at < count(rows_); ++at) changes[at] = -entries_(free_, at);
  Edge edge{extend(changes), {}, 0};
  edge.direction[free_] = 1;
  finish(edge, free_ + 1, -1);
  return edge;
}

void Projector::finish(Edge& edge, Index columns, Index raised_row) const {
  Vector& direction = edge.direction;
  const auto curved_share = [&] {
    double largest = 0;
    for (Index at = 0; at < columns; ++at) {
      largest = std::max(largest, curvature_[at] > 0 ? std::abs(rounded(direction[at])) : 0);
    }
    return largest / largest_magnitude(direction);
  };
  double share = curved_share();
  if (share > 0 && share < kDoubtful) {
    Vector misses = apply(direction, columns);
    if (raised_row >= 0) misses[raised_row] -= 1;
    direction -= extend(misses);
    direction -= respond_once(curvature_.cwiseProduct(direction)).direction;
    share = curved_share();
  }
  if (share <= data_->least_rate && (columns == free_ || curvature_[free_] == 0)) {
    for (Index at = 0; at < columns; ++at) direction[at] = curvature_[at] > 0 ? 0 : direction[at];
    return;
  }
  const Vector bent = curvature_.cwiseProduct(direction);
  edge.curvature = bent.dot(direction);
  edge.weights = expand(bent);
}

// The edge now lies in the face, so the columns of N must have no curvature along it.
void Projector::straighten(const Edge& edge) {
  if (edge.curvature == 0) return;
  const Vector shares = edge.weights / edge.curvature;
  inverse_.subtract_outer(free_, count(rows_), edge.direction.data(), shares.data());
}

void Projector::release_row(Index at, const Edge& edge) {
  straighten(edge);
  const Index last = count(rows_) - 1;
  if (at != last) {
    std::copy_n(entries_.column(last), padded(count(columns_)), entries_.column(at));
    std::copy_n(inverse_.column(last), padded(free_), inverse_.column(at));
  }
  rows_[at] = rows_[last];
  rows_.pop_back();
}

void Projector::release_column(const Edge& edge) {
  inverse_.reserve(++free_, count(rows_));
  straighten(edge);
}

void Projector::bind_row(Index row, const Vector& entries, const Response& response) {
  const Index size = count(rows_);
  const Vector column = response.direction / entries.dot(response.direction);
  inverse_.subtract_outer(free_, size, column.data(), response.weights.data());
  entries_.reserve(count(columns_), size + 1);
  inverse_.reserve(free_, size + 1);
  std::copy_n(entries.data(), entries.size(), entries_.column(size));
  std::fill_n(inverse_.column(size), inverse_.stride(), Real{0});
  std::copy_n(column.data(), free_, inverse_.column(size));
  rows_.push_back(row);
}

void Projector::bind_column(const Response& response) {
  const Vector column = response.direction / response.direction[free_ - 1];
  inverse_.subtract_outer(free_, count(rows_), column.data(), response.weights.data());
  --free_;
  for (Index at = 0; at < count(rows_); ++at) inverse_(free_, at) = 0;
}

void Projector::rebuild() {
  std::vector<Index> waiting = std::exchange(rows_, {});
  const Index wanted = free_;
  const auto is_curved = [this](Index column) { return data_->curvature[column] > 0; };
  free_ = static_cast<Index>(std::partition(columns_.begin(), columns_.begin() + free_, is_curved) -
                             columns_.begin());
  cover({columns_.begin() + free_, columns_.end()});
  RowReader reader(data_->model);
  const auto fail = [] {
    throw PrecisionFailure(Cause::kSingularBasis, "the working set is singular");
  };

  // Each column without a ridge comes with the row that its edge moves most.
  while (free_ < wanted) {
    const Edge edge = edge_of_column();
    const Vector rates = data_->products(waiting, scatter(edge.direction));
    Index best = 0;
    if (waiting.empty() || !(rates.cwiseAbs().maxCoeff(&best) > 0)) fail();
    const Vector entries = read(waiting[best], reader);
    release_column(edge);
    bind_row(waiting[best], entries, {edge.direction, expand(entries), {}});
    waiting.erase(waiting.begin() + best);
  }
  for (const Index row : waiting) {
    const Vector entries = read(row, reader);
    const Response response = respond(entries);
    if (response.is_dependent) fail();
    bind_row(row, entries, response);
  }
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
