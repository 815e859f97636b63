#include "plan/trend_layout.hpp"

#include <cmath>
#include <limits>
#include <tuple>

namespace quantilepath::detail {
namespace {

Index first_point(const Programme& programme, Index row) {
  return programme.design.sparse.indices[programme.begin(row)];
}
Index degree_of(const Programme& programme, Index row) { return programme.entries(row) - 1; }

// A row stands at the middle of its points. The pieces on either side of a jump agree on its inner
// points, so each value row then lies within the piece that holds its key.
Index middle_point(const Programme& programme, Index row, Index order) {
  const Index degree = degree_of(programme, row);
  return first_point(programme, row) + (degree > order ? degree + 1 : degree) / 2;
}

// Whether each observation reads one point with the entry 1, in the order of the points, and enough
// points have weight to fix a polynomial.
bool reads_points_in_order(const Programme& programme, Index order) {
  Index weighted_points = 0;
  Index last_weighted = -1;
  for (Index row = 0; row < programme.first_penalty; ++row) {
    if (programme.design.sparse.values[programme.begin(row)] != 1 ||
        programme.design.column_scale[first_point(programme, row)] != 1 ||
        (row > 0 && first_point(programme, row) < first_point(programme, row - 1))) {
      return false;
    }
    if (programme.weight[row] > 0 && first_point(programme, row) != last_weighted) {
      last_weighted = first_point(programme, row);
      ++weighted_points;
    }
  }
  return weighted_points > order;
}

bool is_difference_of_neighbours(const Programme& programme, Index row) {
  return programme.design.over_points(row).is_divided_difference() &&
         programme.design.sparse.indices[programme.end(row) - 1] ==
             first_point(programme, row) + degree_of(programme, row);
}

bool has_trend_penalty(const Programme& programme, Index order) {
  for (Index row = programme.first_penalty; row < programme.first_constraint; ++row) {
    if (degree_of(programme, row) != order + 1 || !is_difference_of_neighbours(programme, row) ||
        first_point(programme, row) != row - programme.first_penalty) {
      return false;
    }
  }
  return true;
}

// Sorts the constraints into runs, and finds the range of constant trends that meet them. Returns
// false if that is empty, or if the constraints do not suit a spline.
bool read_constraints(const Programme& programme, TrendLayout& layout) {
  constexpr Index kMostRuns = 12;  // every pivot visits each run
  layout.highest_constant = std::numeric_limits<double>::infinity();
  layout.lowest_constant = -layout.highest_constant;
  for (Index row = programme.first_constraint, previous = -1; row < programme.first_artificial;
       ++row) {
    const Index degree = degree_of(programme, row);
    const double target = programme.target[row];
    if (degree > layout.order + 1 || !is_difference_of_neighbours(programme, row) ||
        (degree > 0 && target > 0) || (degree > layout.order && target != 0)) {
      return false;
    }
    if (degree > layout.order) continue;
    const double entry = programme.design.sparse.values[programme.begin(row)];
    if (degree > 0) {
      layout.has_shape = true;
    } else if (entry > 0) {
      layout.lowest_constant = std::max(layout.lowest_constant, target / entry);
    } else {
      layout.highest_constant = std::min(layout.highest_constant, target / entry);
    }
    if (previous != row - 1 || degree_of(programme, previous) != degree ||
        first_point(programme, row) < first_point(programme, previous)) {
      layout.constraint_runs.emplace_back().degree = degree;
    }
    layout.constraint_runs.back().rows.push_back(previous = row);
  }
  // A row of odd degree has its true middle half a step after its middle point.
  std::sort(layout.constraint_runs.begin(), layout.constraint_runs.end(),
            [](const Sequence& a, const Sequence& b) {
              return std::tuple(a.degree % 2, a.degree, a.rows[0]) <
                     std::tuple(b.degree % 2, b.degree, b.rows[0]);
            });
  return layout.lowest_constant <= layout.highest_constant &&
         count(layout.constraint_runs) <= kMostRuns;
}

double gap_at(const std::vector<double>& points, Index point) {
  const auto after = [&points](Index at) { return points[at + 1] - points[at]; };
  return std::min(after(std::max(point - 1, 0)), after(std::min(point, count(points) - 2)));
}

// At each point the jump comes first, and then the value rows.
void assign_keys(const Programme& programme, TrendLayout& layout) {
  Sequence artificials{0, layout.artificials, {}};
  Sequence penalties{layout.order + 1, std::vector<Index>(programme.shape.penalties), {}};
  std::iota(penalties.rows.begin(), penalties.rows.end(), programme.first_penalty);
  std::vector<const Sequence*> sequences{&penalties, &layout.observations, &artificials};
  for (const Sequence& run : layout.constraint_runs) sequences.push_back(&run);

  layout.key_of_row.assign(programme.rows, 0);
  layout.stations.reserve(programme.first_artificial + artificials.rows.size() + 1);
  layout.stations.push_back({layout.points[0], -1, 0, gap_at(layout.points, 0)});
  std::vector<Index> taken(sequences.size());
  for (Index point = 0; point < programme.columns; ++point) {
    const double gap = gap_at(layout.points, point);
    for (Index at = 0; at < count(sequences); ++at) {
      const std::vector<Index>& rows = sequences[at]->rows;
      for (Index& next = taken[at];
           next < count(rows) && middle_point(programme, rows[next], layout.order) == point;
           ++next) {
        layout.key_of_row[rows[next]] = count(layout.stations);
        layout.stations.push_back(
            {layout.points[point], rows[next], degree_of(programme, rows[next]), gap});
      }
    }
  }

  layout.jump_rows.degree = penalties.degree;
  std::vector<Index>& jump_rows = layout.jump_rows.rows = penalties.rows;
  for (Index row = programme.first_constraint; row < programme.first_artificial; ++row) {
    if (degree_of(programme, row) <= layout.order) continue;
    layout.key_of_row[row] =
        layout.key_of_row[programme.first_penalty + first_point(programme, row)];
    jump_rows.push_back(row);
  }
}

void count_earlier_rows(const TrendLayout& layout, Sequence& sequence) {
  sequence.before.assign(layout.stations.size() + 1, 0);
  for (const Index row : sequence.rows) ++sequence.before[layout.key_of_row[row] + 1];
  std::partial_sum(sequence.before.begin(), sequence.before.end(), sequence.before.begin());
}

// A counting sort, which keeps each penalty before the constraints that repeat it.
void sort_by_key(const TrendLayout& layout, Sequence& sequence) {
  std::vector<Index> places = sequence.before;
  const std::vector<Index> rows = sequence.rows;
  for (const Index row : rows) sequence.rows[places[layout.key_of_row[row]]++] = row;
}

void assign_positions(const Programme& programme, TrendLayout& layout) {
  layout.position_of_row.assign(programme.rows, -1);
  Index position = 0;
  const auto place = [&](const std::vector<Index>& rows) {
    for (const Index row : rows) layout.position_of_row[row] = position++;
  };
  place(layout.observations.rows);
  place(layout.artificials);
  for (const Sequence& run : layout.constraint_runs) {
    if (run.degree == 0) place(run.rows);
  }
  const auto end_block = [&position] {
    constexpr Index kBlock = TrendLayout::kBlock;
    return position = (position + kBlock - 1) / kBlock * kBlock;
  };
  layout.first_summed_position = end_block();
  place(layout.jump_rows.rows);
  for (const Sequence& run : layout.constraint_runs) {
    end_block();
    if (run.degree > 0) place(run.rows);
  }
  layout.positions = end_block();
}

}  // namespace

std::unique_ptr<const TrendLayout> find_trend(const Programme& programme) {
  TrendLayout layout;
  layout.order = programme.columns - programme.shape.penalties - 1;
  if (programme.design.points.empty() || programme.has_intercept ||
      !programme.design.reads_single_columns || !programme.linear.empty() ||
      programme.shape.penalties == 0 || layout.order < 0 ||
      layout.order > TrendLayout::kHighestOrder ||
      !reads_points_in_order(programme, layout.order) ||
      !has_trend_penalty(programme, layout.order) || !read_constraints(programme, layout)) {
    return nullptr;
  }
  const double spacing =
      (programme.design.points.back() - programme.design.points.front()) / (programme.columns - 1);
  if (!(spacing > 0 && std::isfinite(spacing))) return nullptr;
  for (const double point : programme.design.points) {
    const double scaled = std::ldexp(point, -std::ilogb(spacing));
    if (!layout.points.empty() && !(scaled > layout.points.back())) return nullptr;
    layout.points.push_back(scaled);
  }

  layout.observations.rows.resize(programme.first_penalty);
  std::iota(layout.observations.rows.begin(), layout.observations.rows.end(), 0);
  for (Offset part = 0; part <= layout.order; ++part) {
    const Offset point = (2 * part + 1) * programme.columns / (2 * layout.order + 2);
    layout.artificials.push_back(programme.first_artificial + static_cast<Index>(point));
  }
  assign_keys(programme, layout);
  count_earlier_rows(layout, layout.observations);
  count_earlier_rows(layout, layout.jump_rows);
  if (programme.has_constraints()) sort_by_key(layout, layout.jump_rows);
  for (Sequence& run : layout.constraint_runs) count_earlier_rows(layout, run);
  assign_positions(programme, layout);
  return std::make_unique<const TrendLayout>(std::move(layout));
}

}  // namespace quantilepath::detail
