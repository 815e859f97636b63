#include "cone/subproblem.hpp"

#include "rows/rows.hpp"

namespace quantilepath::detail::cone {
namespace {

// Each column's place in `chosen`, or -1.
std::vector<Index> places_in(const std::vector<Index>& chosen, Index columns) {
  std::vector<Index> places(columns, -1);
  for (Index place = 0; place < count(chosen); ++place) places[chosen[place]] = place;
  return places;
}

}  // namespace

PackedRows::PackedRows(const Model& model, const std::vector<Index>& its_rows,
                       const std::vector<Index>& its_columns) {
  const auto first_sparse = std::lower_bound(its_rows.begin(), its_rows.end(), model.dense_rows);
  dense.resize(first_sparse - its_rows.begin(), count(its_columns));
  standard::RowReader reader(model);
  for (Index row = 0; row < dense_rows(); ++row) {
    reader.read(its_rows[row], its_columns.data(), columns(),
                [&](Index place, double value) { dense(row, place) = value; });
  }
  const std::vector<Index> places = places_in(its_columns, model.columns);
  for (auto row = first_sparse; row != its_rows.end(); ++row) {
    standard::for_each_entry(model, *row, [&](Index column, double value) {
      if (places[column] >= 0) sparse.push(places[column], value);
    });
    sparse.end_line();
  }
}

Vector PackedRows::entries_of(Index row) const {
  if (row < dense_rows()) return dense.row(row);
  Vector entries = Vector::Zero(columns());
  for (Offset at = sparse.begin(row - dense_rows()); at < sparse.end(row - dense_rows()); ++at) {
    entries[sparse.indices[at]] = sparse.values[at];
  }
  return entries;
}

Array PackedRows::times(const Vector& theta) const {
  Array products(rows());
  products.matrix().head(dense_rows()).noalias() = dense * theta;
  for (Index line = 0; line < sparse.lines(); ++line) {
    double sum = 0;
    for (Offset at = sparse.begin(line); at < sparse.end(line); ++at) {
      sum += sparse.values[at] * theta[sparse.indices[at]];
    }
    products[dense_rows() + line] = sum;
  }
  return products;
}

void PackedRows::add_rows(const Array& factors, Vector& sum) const {
  sum.noalias() += dense.transpose() * factors.matrix().head(dense_rows());
  for (Index line = 0; line < sparse.lines(); ++line) {
    const double factor = factors[dense_rows() + line];
    for (Offset at = sparse.begin(line); at < sparse.end(line); ++at) {
      sum[sparse.indices[at]] += factor * sparse.values[at];
    }
  }
}

Subproblem::Subproblem(const Model& model, const Conditions& whole, std::vector<Index> its_rows,
                       std::vector<Index> its_columns, const Point& point, const Vector& pull)
    : PackedRows(model, its_rows, its_columns),
      row_list(std::move(its_rows)),
      column_list(std::move(its_columns)),
      fixed_pull(pull(column_list)) {
  first_sparse_row = dense_rows();
  observations = static_cast<Index>(
      std::lower_bound(row_list.begin(), row_list.end(), whole.observations) - row_list.begin());
  sparse_rows = &sparse;
  targets = whole.targets(row_list);
  boxes = {whole.boxes.lower(row_list), whole.boxes.upper(row_list)};
  ridge = whole.ridge(column_list);
  column_units = whole.column_units(column_list);
  row_units = whole.row_units(row_list);
  linear_size = whole.linear_size;
  typical_weight = whole.typical_weight;
  least_multiplier = whole.least_multiplier;

  Array others = point.multipliers.head(whole.observations).abs();
  for (Index row = 0; row < observations; ++row) others[row_list[row]] = 0;
  if (others.sum() > 0) {
    linear_size += others.sum();
    add_rows(-point.multipliers(row_list), fixed_pull);
  } else {
    // This avoids the rounding of a difference, which matters where the multipliers are tiny.
    for (Index column = 0; column < columns(); ++column) {
      fixed_pull[column] = model.linear.empty() ? 0 : -model.linear[column_list[column]];
    }
  }

  const std::vector<Index> places = places_in(column_list, model.columns);
  for (Index group = 0; group < whole.groups.lines(); ++group) {
    for (Offset at = whole.groups.begin(group); at < whole.groups.end(group); ++at) {
      const Index place = places[whole.groups.indices[at]];
      if (place < 0) continue;
      groups.push(place, whole.groups.values[at]);
      member_list.push_back(at);
    }
    if (groups.entries() > groups.starts.back()) groups.end_line();
  }
}

Point Subproblem::part_of(const Point& whole) const {
  return {whole.theta(column_list), whole.multipliers(row_list), whole.directions(member_list)};
}

void Subproblem::store(const Point& part, Point& whole) const {
  whole.theta(column_list) = part.theta;
  whole.multipliers(row_list) = part.multipliers;
  whole.directions(member_list) = part.directions;
}

Vector Subproblem::imbalance(const Point& point) const {
  Vector sum = fixed_pull - (ridge * point.theta.array()).matrix();
  add_rows(point.multipliers, sum);
  subtract_members(point.directions, sum);
  return sum;
}

}  // namespace quantilepath::detail::cone
