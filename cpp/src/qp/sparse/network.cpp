#include "qp/sparse/network.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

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
  const auto place_of = [this](Index row) {
    const Index* columns = &model.design.sparse.indices[model.begin(row)];
    return model.entries(row) == 2
               ? std::tuple(columns[0], columns[1], 0.0)
               : std::tuple(columns[0], ground, model.target[row] / tail_entry(model, row));
  };
  for (Index row = model.first_penalty; row < end_of_terms(model); ++row) {
    if (model.entries(row) > 0) rows_.push_back(row);
  }
  std::stable_sort(rows_.begin(), rows_.end(),
                   [&](Index a, Index b) { return place_of(a) < place_of(b); });
  arcs.reserve(rows_.size());
  for (Index at = 0; at < count(rows_); ++at) {
    const Index row = rows_[at];
    if (at == 0 || place_of(row) != place_of(rows_[at - 1])) {
      const auto [tail, head, level] = place_of(row);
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
