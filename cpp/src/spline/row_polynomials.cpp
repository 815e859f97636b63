#include "spline/row_polynomials.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

const double* points_of(const Model& model, Index row) {
  return &model.trend->points[model.sparse.indices[model.begin(row)]];
}

// The monic polynomial that vanishes at a jump row's inner points.
Polynomial inner_roots(const Model& model, Index row, double centre) {
  const double* points = &model.trend->points[row - model.first_penalty];
  Polynomial p{1, 0, 0, 0};
  for (Index inner = 1; inner <= model.trend->order; ++inner) {
    p = Polynomial{0, p[0], p[1], p[2]} - p * (Real{points[inner]} - centre);
  }
  return p;
}

// The divided differences of the powers of x - centre. That of x^(degree + j) is the sum of all
// products of j of the points.
Polynomial differences_of_powers(const Model& model, const TrendLayout::Station& station,
                                 double centre) {
  const double* points = points_of(model, station.row);
  Polynomial sums = Polynomial::Zero();
  sums[station.degree] = 1;
  for (Index point = 0; point <= station.degree; ++point) {
    const Real x = Real{points[point]} - centre;
    for (Index power = station.degree + 1; power < sums.size(); ++power) {
      sums[power] += x * sums[power - 1];
    }
  }
  return sums;
}

}  // namespace

Polynomial difference_weights(const Model& model, Index key, double centre) {
  const TrendLayout& layout = *model.trend;
  if (!layout.is_jump(key)) return differences_of_powers(model, layout.stations[key], centre);
  // The sum is that of z_j a_j applied to the inner roots' polynomial. By the binomial theorem, the
  // spline's coefficients are the same sums over the powers, in reverse order.
  const Polynomial roots = inner_roots(model, layout.stations[key].row, centre);
  Polynomial weights = Polynomial::Zero();
  for (Index power = 0; power <= layout.order; ++power) {
    weights[layout.order - power] = roots[power] / knot_factor(layout.order, power);
  }
  return weights;
}

Polynomial knot_polynomial(const Model& model, Index key) {
  const TrendLayout& layout = *model.trend;
  const TrendLayout::Station& station = layout.stations[key];
  if (layout.is_jump(key)) return inner_roots(model, station.row, station.centre);
  Polynomial p = Polynomial::Zero();
  p[layout.order - station.degree] = 1;
  if (station.degree == 0) return p;
  const Polynomial sums = differences_of_powers(model, station, station.centre);
  for (Index power = station.degree + 1; power <= layout.order; ++power) {
    p[layout.order - power] =
        sums[power] * knot_factor(layout.order, power) / knot_factor(layout.order, station.degree);
  }
  return p;
}

std::vector<Real> structural_units(const Model& model) {
  std::vector<Real> units;
  units.reserve(model.first_anchor - model.first_penalty);
  for (Index row = model.first_penalty; row < model.first_anchor; ++row) {
    const double* points = points_of(model, row);
    const Index last = model.entries(row) - 1;
    Real& unit = units.emplace_back(model.sparse.values[model.end(row) - 1]);
    // A jump is the divided difference times the row's whole span.
    for (Index other = last > model.trend->order ? 1 : 0; other < last; ++other) {
      unit *= Real{points[last]} - points[other];
    }
  }
  return units;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
