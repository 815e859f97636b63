#include "problem/shared_axes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "base/tolerances.hpp"

namespace quantilepath::detail {
namespace {

using Points = std::vector<double>;

// The columns that divided differences chain together, in the order of their points.
struct Axis {
  std::vector<Index> columns;
  Points given, exact;
};

double span(const Points& points) { return points.back() - points.front(); }

// The rounding error of the points, as a fraction of their span.
double blur(const Points& points) {
  return kRoundedEntry * std::max(-points.front(), points.back()) / span(points);
}

// Empty if some difference joins two chains, as on a surface.
std::vector<Axis> find_axes(const Design& design) {
  std::vector<Axis> axes;
  std::vector<Index> axis_of(design.shape.features, -1);
  for (Index row = design.first_penalty; row < design.first_artificial; ++row) {
    const RowOverPoints difference = design.over_points(row);
    if (difference.size < 3 || !difference.is_divided_difference()) continue;
    Index axis = -1;
    for (Index entry = 0; entry < difference.size; ++entry) {
      axis = std::max(axis, axis_of[difference.columns[entry]]);
    }
    if (axis < 0) {
      axis = count(axes);
      axes.emplace_back();
    }
    for (Index entry = 0; entry < difference.size; ++entry) {
      const Index column = difference.columns[entry];
      const Index before = std::exchange(axis_of[column], axis);
      if (before >= 0 && before != axis) return {};
      if (before < 0) axes[axis].columns.push_back(column);
    }
  }
  for (Axis& axis : axes) {
    std::sort(axis.columns.begin(), axis.columns.end(),
              [&](Index a, Index b) { return design.points[a] < design.points[b]; });
    for (const Index column : axis.columns) axis.given.push_back(design.points[column]);
  }
  return axes;
}

// Whether the points could be replaced by an affine image of `of`, within their own rounding.
bool is_affine_image(const Points& points, const Points& of) {
  if (points.size() != of.size()) return false;
  const double allowed = 2 * blur(points);
  for (Index at = 1; at < count(points); ++at) {
    const double miss = (points[at] - points[0]) / span(points) - (of[at] - of[0]) / span(of);
    if (!(std::abs(miss) <= allowed && of[at] > of[at - 1])) return false;
  }
  return true;
}

// The whole numbers of which the points are an affine image, if there are any.
std::optional<Points> on_lattice(const Points& points) {
  // Any points lie near a lattice whose step is not far above their rounding.
  constexpr double kLeastStepInBlurs = 1e8;
  double step = std::numeric_limits<double>::infinity();
  for (Index at = 1; at < count(points); ++at) step = std::min(step, points[at] - points[at - 1]);
  if (!(step > kLeastStepInBlurs * blur(points) * span(points))) return std::nullopt;
  Points whole(points.size());
  for (Index at = 1; at < count(points); ++at) {
    whole[at] = whole[at - 1] + std::round((points[at] - points[at - 1]) / step);
  }
  if (!is_affine_image(points, whole)) return std::nullopt;
  return whole;
}

double entry_of(const Design& design, Index row, Index column) {
  if (row < design.dense_rows) return design.dense.entry(row, column);
  const Index* columns = design.sparse.indices.data();
  const Offset at =
      std::lower_bound(columns + design.begin(row), columns + design.end(row), column) - columns;
  return at < design.end(row) && columns[at] == column ? design.sparse.values[at] : 0;
}

// For each point of the axis, an observation that reads it, or -1.
std::vector<Index> readers_of(const Design& design, const Axis& axis) {
  std::vector<Index> reader(design.columns, -1);
  for (Index row = 0; row < design.first_penalty; ++row) {
    if (row < design.dense_rows) {
      for (const Index column : axis.columns) {
        if (reader[column] < 0 && design.dense.entry(row, column) != 0) reader[column] = row;
      }
      continue;
    }
    for (Offset at = design.begin(row); at < design.end(row); ++at) {
      reader[design.sparse.indices[at]] = row;
    }
  }
  std::vector<Index> readers;
  readers.reserve(axis.columns.size());
  for (const Index column : axis.columns) readers.push_back(reader[column]);
  return readers;
}

// The entries of a column of X of which the points are an affine image, if there is such a column.
std::optional<Points> on_covariate(const Design& design, const Axis& axis) {
  const std::vector<Index> readers = readers_of(design, axis);
  if (*std::min_element(readers.begin(), readers.end()) < 0) return std::nullopt;
  const Index middle = count(readers) / 2;
  const Points probes{axis.given.front(), axis.given[middle], axis.given.back()};
  const std::vector<Index> probed{readers.front(), readers[middle], readers.back()};
  for (Index column = 0; column < design.shape.features; ++column) {
    const bool is_rising =
        entry_of(design, probed[0], column) < entry_of(design, probed[2], column);
    const auto read = [&](const std::vector<Index>& rows) {
      Points entries;
      entries.reserve(rows.size());
      for (const Index row : rows)
        entries.push_back((is_rising ? 1 : -1) * entry_of(design, row, column));
      return entries;
    };
    if (!is_affine_image(probes, read(probed))) continue;
    if (Points entries = read(readers); is_affine_image(axis.given, entries)) return entries;
  }
  return std::nullopt;
}

Points mirrored(const Points& points) {
  Points image(points.rbegin(), points.rend());
  for (double& point : image) point = -point;
  return image;
}

// The axes before `index` must have their exact points already.
Points exact_points(const Design& design, const std::vector<Axis>& axes, Index index) {
  const Points& given = axes[index].given;
  for (Index earlier = 0; earlier < index; ++earlier) {
    const Axis& other = axes[earlier];
    if (other.given.size() != given.size()) continue;
    if (is_affine_image(given, other.given)) return other.exact;
    if (is_affine_image(given, mirrored(other.given))) return mirrored(other.exact);
  }
  if (const std::optional<Points> whole = on_lattice(given)) return *whole;
  return on_covariate(design, axes[index]).value_or(given);
}

}  // namespace

std::vector<double> reconciled_points(const Design& design) {
  Points points = design.points;
  if (!design.has_given_points || design.reads_single_columns) return points;
  std::vector<Axis> axes = find_axes(design);
  // The more accurate points stand for the less accurate ones.
  std::sort(axes.begin(), axes.end(),
            [](const Axis& a, const Axis& b) { return blur(a.given) < blur(b.given); });
  for (Index index = 0; index < count(axes); ++index) {
    Axis& axis = axes[index];
    axis.exact = exact_points(design, axes, index);
    for (Index at = 0; at < count(axis.columns); ++at) points[axis.columns[at]] = axis.exact[at];
  }
  return points;
}

}  // namespace quantilepath::detail
