#include "qp/ridge/start.hpp"

#include <algorithm>

#include "quantilepath/errors.hpp"
#include "rows/data_rounding.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {
namespace {

class Crash {
 public:
  explicit Crash(Iterate& iterate)
      : iterate_(iterate),
        data_(*iterate.data),
        model_(iterate.model()),
        face_(iterate.face),
        rounding_(model_),
        reader_(model_) {}

  // Frees a column without a ridge, and puts the row at the least cost along its edge in its place.
  void free_flat_column(Index column) {
    face_.swap_columns(face_.position(column), face_.free());
    const Edge edge = face_.edge_of_column();
    const Vector direction = face_.scatter(edge.direction);
    const Vector rates = real_rates(direction);
    const Real fall =
        direction.dot(iterate_.penalty_pull + iterate_.t * (iterate_.loss_pull - data_.linear));
    const double downhill = fall < 0 ? -1 : 1;
    Index row = slide(direction, rates, downhill, abs(fall));
    if (row < 0) row = slide(direction, rates, -downhill, 0);
    if (row < 0) return alias(column, direction);

    iterate_.holder[column] = -1;
    face_.release_column(edge);
    Vector moved = edge.direction;
    const Index fixed = model_.unit_column(row);
    if (fixed >= 0) {
      std::swap(moved[face_.position(fixed)], moved[face_.free() - 1]);
      face_.swap_columns(face_.position(fixed), face_.free() - 1);
    }
    Vector entries = face_.read(row, reader_);
    if (fixed >= 0) entries /= Real{entries[face_.free() - 1]};
    const Response response{moved, face_.expand(entries), {}};
    if (fixed >= 0) {
      face_.bind_column(response);
      iterate_.holder[fixed] = row;
      iterate_.theta[fixed] = pinned_value(model_, row);
    } else {
      face_.bind_row(row, entries, response);
    }
    mark_working(row);
  }

  // A row that is nearly dependent stays loose, and joins later if it has to.
  void bind_if_independent(Index row) {
    constexpr double kLeastRest = 1e-4;
    const Vector entries = face_.read(row, reader_);
    const Response response = face_.respond(entries);
    if (response.is_dependent ||
        largest_magnitude(response.rest.head(face_.free())) <
            kLeastRest * (largest_magnitude(entries) + largest_magnitude(response.weights))) {
      return;
    }
    face_.bind_row(row, entries, response);
    mark_working(row);
  }

 private:
  void mark_working(Index row) {
    iterate_.set_status(row, kBasic);
    iterate_.perturbation[row] = 0;
  }

  // The rate of each row along a direction, with zero for whatever may be rounding.
  Vector real_rates(const Vector& direction) {
    Vector rates = data_.products(direction);
    const double least = data_.least_rate * largest_magnitude(direction);
    auto fitted = rates.head(model_.first_penalty);
    for (Index row = 0; row < count(rates); ++row) {
      if (!is_nonbasic(iterate_.status[row]) || abs(rates[row]) <= least) rates[row] = 0;
    }
    if (largest_magnitude(fitted) <= kOrdinaryRate * largest_magnitude(direction) &&
        (fitted.cast<double>().array().abs() <= rounding_.of_observations(direction).array())
            .all()) {
      fitted.setZero();
    }
    return rates;
  }

  // Goes along sign * direction, past the rows that it meets, while the cost still falls. Returns
  // the row at which it stopped, or -1 if it meets none.
  Index slide(const Vector& direction, const Vector& rates, double sign, Real fall) {
    std::vector<std::pair<Real, Index>> meetings;
    for (Index row = 0; row < count(rates); ++row) {
      const Real closing = sign * sign_of(iterate_.status[row]) * rates[row];
      if (closing > 0) meetings.emplace_back(-iterate_.slack(row) / closing, row);
    }
    if (meetings.empty()) return -1;
    std::make_heap(meetings.begin(), meetings.end());
    for (;; meetings.pop_back()) {
      std::pop_heap(meetings.begin(), meetings.end());
      const Index row = meetings.back().second;
      fall -= abs(rates[row]) *
              (data_.bound(row, kUpper, iterate_.t) - data_.bound(row, kLower, iterate_.t));
      if (!(fall > 0) || meetings.size() == 1) break;
      iterate_.set_status(row, opposite(iterate_.status[row]));
    }
    const Real step = -sign * meetings.back().first;
    if (abs(step) > kSmallestReal) {
      iterate_.theta += step * direction;
      iterate_.residual -= step * rates;
      iterate_.find_ties();
    }
    return meetings.back().second;
  }

  void alias(Index column, const Vector& direction) {
    const Real fall = abs(data_.linear.dot(direction));
    if (fall > kLeastFall * data_.linear.cwiseAbs().dot(direction.cwiseAbs())) throw Unbounded();
    iterate_.theta -= Real{iterate_.theta[column]} * direction;
    iterate_.theta[column] = 0;
  }

  Iterate& iterate_;
  const Data& data_;
  const Model& model_;
  Projector& face_;
  DataRounding rounding_;
  RowReader reader_;
};

}  // namespace

Iterate first_iterate(const Data& data, const Vector& point, Real t, bool is_guess,
                      const std::vector<std::int64_t>& aliased, Monitor& monitor) {
  const Model& model = data.model;
  Iterate iterate(data, point, t);
  std::vector<Index> flat_columns;
  for (Index column = 0; column < model.columns; ++column) {
    if (iterate.is_aliased(column) && std::count(aliased.begin(), aliased.end(), column) == 0)
      flat_columns.push_back(column);
  }
  // The intercept goes first, so that it is never the one left aliased.
  if (model.has_intercept)
    std::rotate(flat_columns.begin(), flat_columns.end() - 1, flat_columns.end());
  iterate.face.cover(flat_columns);

  Crash crash(iterate);
  for (const Index column : flat_columns) {
    monitor.look();
    crash.free_flat_column(column);
  }
  const Index first = is_guess ? 0 : model.first_penalty;
  for (Index row = model.first_artificial - 1; row >= first && iterate.face.dimension() > 0;
       --row) {
    if (!iterate.is_tied(row) || model.unit_column(row) >= 0) continue;
    monitor.look();
    crash.bind_if_independent(row);
  }
  return iterate;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
