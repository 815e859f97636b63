#include "lp/spline/row_polynomials.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

const double* points_of(const Model& model, Index row) {
  return &model.plan.trend->points[first_point(model, row)];
}

// The monic polynomial that vanishes at these points.
Polynomial with_roots(const double* roots, Index degree, double centre) {
  Polynomial p{1, 0, 0, 0};
  for (Index at = 0; at < degree; ++at) {
    p = Polynomial{0, p[0], p[1], p[2]} - p * (Real{roots[at]} - centre);
  }
  return p;
}

// The monic polynomial that vanishes at a row's inner points, all but its first and last. A
// penalty's are found without reading the row.
Polynomial inner_roots(const Model& model, Index row, double centre) {
  const TrendLayout& layout = *model.plan.trend;
  return row < model.first_constraint
             ? with_roots(&layout.points[row - model.first_penalty + 1], layout.order, centre)
             : with_roots(points_of(model, row) + 1, model.entries(row) - 2, centre);
}

}  // namespace

// The divided difference of x^(degree + j) is the sum of all products of j of the points.
Polynomial difference_weights(const Model& model, Index row, double centre) {
  const double* points = points_of(model, row);
  const Index degree = model.entries(row) - 1;
  Real first = 0;
  Real second = 0;
  Real third = 0;
  for (Index point = 0; point <= degree; ++point) {
    const Real x = Real{points[point]} - centre;
    first += x;
    second += x * first;
    third += x * second;
  }
  if (degree == 0) return {1, first, second, third};
  if (degree == 1) return {0, 1, first, second};
  return degree == 2 ? Polynomial{0, 0, 1, first} : Polynomial{0, 0, 0, 1};
}

// By the binomial theorem, the spline's coefficients are the sums for the powers, in reverse order.
Polynomial sum_weights(const Model& model, Index row, double centre) {
  const Polynomial roots = inner_roots(model, row, centre);
  switch (model.plan.trend->order) {
    case 0:
      return roots;
    case 1:
      return {-roots[1], roots[0], 0, 0};
    case 2:
      return {roots[2], -roots[1] / 2, roots[0], 0};
    default:
      return {-roots[3], roots[2] / 3, -roots[1] / 3, roots[0]};
  }
}

Polynomial knot_polynomial(const Model& model, Index key) {
  const TrendLayout& layout = *model.plan.trend;
  const TrendLayout::Station& station = layout.stations[key];
  if (layout.is_jump(key)) return inner_roots(model, station.row, station.centre);
  Polynomial p = Polynomial::Zero();
  p[layout.order - station.degree] = 1;
  if (station.degree == 0) return p;
  const Polynomial sums = difference_weights(model, station.row, station.centre);
  for (Index power = station.degree + 1; power <= layout.order; ++power) {
    p[layout.order - power] =
        sums[power] * knot_factor(layout.order, power) / knot_factor(layout.order, station.degree);
  }
  return p;
}

Real sum_unit(const Model& model, Index row) {
  const double* points = points_of(model, row);
  const Index last = model.entries(row) - 1;
  Real unit = model.design.sparse.values[model.end(row) - 1];
  for (Index inner = 1; inner < last; ++inner) unit *= Real{points[last]} - points[inner];
  return unit;
}

std::vector<Real> penalty_and_constraint_units(const Model& model) {
  std::vector<Real> units;
  units.reserve(model.first_artificial - model.first_penalty);
  for (Index row = model.first_penalty; row < model.first_artificial; ++row) {
    const Index degree = model.entries(row) - 1;
    Real& unit = units.emplace_back(sum_unit(model, row));
    if (degree > 0 && degree <= model.plan.trend->order) {
      unit *= Real{points_of(model, row)[degree]} - points_of(model, row)[0];
    }
  }
  return units;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
