#include "qp/sparse/network.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {
namespace {

// A row's residual is this times the gap of its arc.
double tail_entry(const Model& model, Index row) {
  return model.design.sparse.values[model.begin(row)];
}

}  // namespace

bool is_squares_network(const Model& model) {
  if (!is_series(model) || !model.design.is_network) return false;
  for (Index row = model.first_penalty; row < end_of_terms(model); ++row) {
    if (model.entries(row) != 1 && model.target[row] != 0) return false;
  }
  return true;
}

Network::Network(const Model& its_model)
    : Series(its_model), model(its_model), ground(model.columns) {
  // Sorting brings the rows of one arc together.
  using Place = std::tuple<Index, Index, double>;  // the tail, the head and the level
  std::vector<std::pair<Place, Index>> places;
  places.reserve(end_of_terms(model) - model.first_penalty);
  for (Index row = model.first_penalty; row < end_of_terms(model); ++row) {
    if (model.entries(row) == 0) continue;
    const Index* columns = &model.design.sparse.indices[model.begin(row)];
    const Index head = model.entries(row) == 2 ? columns[1] : ground;
    places.emplace_back(Place{columns[0], head, model.target[row] / tail_entry(model, row)}, row);
  }
  if (!std::is_sorted(places.begin(), places.end())) std::sort(places.begin(), places.end());
  arcs.reserve(places.size());
  for (Index at = 0; at < count(places); ++at) {
    const Index row = rows_.emplace_back(places[at].second);
    if (at == 0 || places[at].first != places[at - 1].first) {
      const auto [tail, head, level] = places[at].first;
      arcs.push_back({tail, head, head == ground ? pinned_value(model, row) - origin : Real{0}});
      first_row_.push_back(at);
    }
    Arc& arc = arcs.back();
    const double entry = tail_entry(model, row);
    arc.price += Real{price(model, row)} * std::abs(entry);
    arc.allows_upper &= has_bound(model, row, entry > 0 ? kUpper : kLower);
    arc.allows_lower &= has_bound(model, row, entry > 0 ? kLower : kUpper);
  }
  first_row_.push_back(count(rows_));
  link_nodes();
}

void Network::link_nodes() {
  first_link_.assign(ground + 3, 0);
  for (const Arc& arc : arcs) {
    ++first_link_[arc.tail + 2];
    if (arc.head != ground) ++first_link_[arc.head + 2];
  }
  std::partial_sum(first_link_.begin(), first_link_.end(), first_link_.begin());
  links_.resize(first_link_.back());
  for (Index at = 0; at < count(arcs); ++at) {
    const Arc& arc = arcs[at];
    links_[first_link_[arc.tail + 1]++] = {at, arc.head};
    if (arc.head != ground) links_[first_link_[arc.head + 1]++] = {at, arc.tail};
  }
}

// The penalties take what they can, in proportion to their prices, and a constraint takes the rest.
void Network::write_rows(Index arc, Status side, Real flow, Real lambda, PrimalDual& point) const {
  const Real limit = lambda * arcs[arc].price;
  const Real priced = larger(-limit, smaller(flow, limit));
  Real rest = flow - priced;
  for (Index at = first_row_[arc]; at < first_row_[arc + 1]; ++at) {
    const Index row = rows_[at];
    const double entry = tail_entry(model, row);
    Real& multiplier = point.multipliers[row - model.first_penalty];
    point.status[row] = is_nonbasic(side) && entry < 0 ? opposite(side) : side;
    if (row < model.first_constraint) {
      multiplier = priced / arcs[arc].price * std::copysign(price(model, row), entry);
    } else if (row >= model.first_equality || rest * entry > 0) {
      multiplier = std::exchange(rest, 0) / entry;
    }
  }
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
