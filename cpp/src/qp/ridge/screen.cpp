#include "qp/ridge/screen.hpp"

#include <algorithm>

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {
namespace {

using Ranked = std::vector<std::pair<double, Index>>;

// The numbers of rows and of columns that are watched grow after a miss, and shrink slowly.
constexpr double kFirstQuotaPerPivot = 2;
constexpr double kQuotaGrowth = 1.25;
constexpr double kQuotaDecay = 0.993;
constexpr double kLeastQuota = 48;

void keep_least(Ranked& ranked, double quota) {
  if (quota >= count(ranked)) return;
  std::nth_element(ranked.begin(), ranked.begin() + static_cast<Index>(quota), ranked.end());
  ranked.resize(static_cast<Index>(quota));
}

double unit_entry(const Model& model, Index row) {
  return model.design.sparse.values[model.begin(row)];
}

void for_each_residual(const Iterate& iterate, const Vector& direction,
                       const std::function<void(const Margin&, Real)>& visit) {
  const Vector rates = iterate.data->products(direction);
  const double size = largest_magnitude(direction);
  for (Index row = 0; row < count(rates); ++row) {
    if (!is_nonbasic(iterate.status[row]) ||
        abs(rates[row]) <= iterate.data->least_rate_of(row) * size)
      continue;
    visit(iterate.margin(row, iterate.status[row], 0), sign_of(iterate.status[row]) * rates[row]);
  }
}

}  // namespace

Vector for_each_margin(const Iterate& iterate,
                       const std::function<void(const Margin&, Real)>& visit) {
  const Model& model = iterate.model();
  const Projector& face = iterate.face;
  Vector force = iterate.force_rate();
  const Vector noise = iterate.force_rate_noise();
  const Motion motion = iterate.motion(face.gather(force), face.gather(noise));
  const auto visit_box = [&](Index row, Real value, Real rate) {
    for (const Status side : {kLower, kUpper}) {
      const Real slope =
          model.is_observation(row) ? iterate.pace * iterate.data->bound(row, side) : 0;
      visit(iterate.margin(row, side, value), sign_of(side) * (rate - slope));
    }
  };
  for (Index at = 0; at < count(face.rows()); ++at) {
    visit_box(face.rows()[at], iterate.multipliers[at], motion.multipliers[at]);
    add_row(model, face.rows()[at], motion.multipliers[at], force);
  }
  for (Index column = 0; column < model.columns; ++column) {
    const Index row = iterate.holder[column];
    if (row < 0 || iterate.is_aliased(column) || abs(force[column]) <= noise[column]) continue;
    visit_box(row, iterate.unit_multiplier(column), -force[column] / unit_entry(model, row));
  }
  Vector direction = face.scatter(motion.theta);
  for_each_residual(iterate, direction, visit);
  return direction;
}

Screen::Screen(const Data& data, Index pivots)
    : data_(data),
      model_(data.model),
      row_quota_(kFirstQuotaPerPivot * pivots),
      column_quota_(row_quota_),
      is_asked_(model_.first_artificial),
      is_watched_(model_.first_artificial) {}

Watch Screen::choose(const Iterate& iterate) {
  Watch watch;
  std::fill(is_watched_.begin(), is_watched_.end(), false);
  std::vector<bool> can_move(model_.columns, true);
  Ranked ranked;
  for (Index column = 0; column < model_.columns; ++column) {
    const Index row = iterate.holder[column];
    can_move[column] = row < 0;
    if (row < 0 || iterate.is_aliased(column)) continue;
    const Real value = iterate.unit_multiplier(column);
    const Real slack = smaller(data_.bound(row, kUpper) - value, value - data_.bound(row, kLower));
    const double reach = data_.column_norms[column] + kPerturbation;
    ranked.emplace_back(is_asked_[row] ? -kUnbounded : rounded(slack) / reach, column);
  }
  const auto with_asked = [&ranked](double quota) {
    const auto is_asked = [](const auto& item) { return item.first == -kUnbounded; };
    return quota + static_cast<double>(std::count_if(ranked.begin(), ranked.end(), is_asked));
  };
  keep_least(ranked, with_asked(column_quota_));
  for (const auto& [slack, column] : ranked) {
    watch.columns.push_back(column);
    can_move[column] = is_watched_[iterate.holder[column]] = true;
  }

  ranked.clear();
  const Index* indices = model_.design.sparse.indices.data();
  for (Index row = 0; row < model_.first_artificial; ++row) {
    const Index column = model_.unit_column(row);
    if (!is_nonbasic(iterate.status[row]) || column >= 0) {
      if (column < 0 || can_move[column]) is_watched_[row] = true;
      continue;
    }
    if (row >= model_.dense_rows &&
        std::none_of(indices + model_.begin(row), indices + model_.end(row),
                     [&](Index entry) { return can_move[entry]; })) {
      continue;
    }
    // A window needs all the tied penalties and constraints to count df.
    const bool is_needed = is_asked_[row] || (!model_.is_observation(row) && iterate.is_tied(row));
    ranked.emplace_back(
        is_needed ? -kUnbounded : rounded(iterate.slack(row)) / data_.row_norms[row], row);
  }
  keep_least(ranked, with_asked(row_quota_));
  for (const auto& [slack, row] : ranked) {
    watch.rows.push_back(row);
    is_watched_[row] = true;
  }
  std::sort(watch.rows.begin(), watch.rows.end());
  std::sort(watch.columns.begin(), watch.columns.end());
  return watch;
}

// read(suspects, count, block) fills a row of the block for each of those suspects.
template <class Read>
void Screen::check_knots(const std::vector<Suspect>& suspects, const Chord& chord, Read read) {
  constexpr Index kBlock = 2 * kPack;
  if (suspects.empty() || chord.deviations.empty()) return;
  const Index members = count(chord.deviations[0]);
  Panel block;
  block.reserve(kBlock, members);
  std::array<Real, kBlock> products{};
  for (Index first = 0; first < count(suspects); first += kBlock) {
    const Suspect* some = &suspects[first];
    const Index size = std::min(kBlock, count(suspects) - first);
    read(some, size, block);
    std::array<double, kBlock> least{};
    for (Index knot = 0; knot < count(chord.shares); ++knot) {
      block.multiply(0, size, members, chord.deviations[knot].data(), products.data());
      for (Index k = 0; k < size; ++k) {
        const double on_chord = some[k].first + chord.shares[knot] * (some[k].last - some[k].first);
        least[k] = std::min(least[k], on_chord + some[k].factor * rounded(products[k]));
      }
    }
    for (Index k = 0; k < size; ++k) {
      if (least[k] < -some[k].tolerance) misses_.emplace_back(some[k].first, some[k].row);
    }
  }
}

void Screen::check_rows(const Iterate& before, const Iterate& after, const Window& window) {
  if (!window.has_moved) return;
  const Chord chord(window.coefficients, false);
  std::vector<Suspect> suspects;
  for (Index row = 0; row < model_.first_artificial; ++row) {
    if (is_watched_[row] || !is_nonbasic(after.status[row]) || model_.unit_column(row) >= 0)
      continue;
    const Margin end = after.margin(row, after.status[row], 0);
    const Suspect suspect{row, rounded(before.slack(row)), rounded(end.slack), -sign_of(end.side),
                          data_.largest_error * end.size};
    if (suspect.last < -suspect.tolerance) {
      misses_.emplace_back(suspect.first, row);
    } else if (std::min(suspect.first, suspect.last) < data_.row_norms[row] * chord.radius) {
      suspects.push_back(suspect);
    }
  }
  RowReader reader(model_);
  const std::vector<Index>& columns = window.coefficients.members;
  check_knots(suspects, chord, [&](const Suspect* some, Index size, Panel& block) {
    for (Index k = 0; k < size; ++k) {
      reader.read(some[k].row, columns.data(), count(columns),
                  [&](Index member, Real value) { block(k, member) = value; });
    }
  });
}

void Screen::check_columns(const Iterate& before, const Iterate& after, const Window& window) {
  if (window.travelled == 0) return;
  const Chord chord(window.multipliers, true);
  std::vector<Suspect> suspects;
  for (Index column = 0; column < model_.columns; ++column) {
    const Index row = after.holder[column];
    if (row < 0 || after.is_aliased(column) || is_watched_[row]) continue;
    const double entry = unit_entry(model_, row);
    const double reach = data_.column_norms[column] * chord.radius / std::abs(entry);
    const Real first = before.unit_multiplier(column);
    const Real last = after.unit_multiplier(column);
    for (const Status side : {kLower, kUpper}) {
      const Margin end = after.margin(row, side, last);
      const Suspect suspect{row, rounded(end.slack + sign_of(side) * (last - first)),
                            rounded(end.slack), sign_of(side) / entry,
                            data_.largest_error * end.size};
      if (suspect.last < -suspect.tolerance) {
        misses_.emplace_back(suspect.first, row);
      } else if (std::min(suspect.first, suspect.last) < reach) {
        suspects.push_back(suspect);
      }
    }
  }
  RowReader reader(model_);
  const std::vector<Index>& rows = window.multipliers.members;
  std::vector<Index> columns;
  check_knots(suspects, chord, [&](const Suspect* some, Index size, Panel& block) {
    columns.resize(size);
    for (Index k = 0; k < size; ++k) columns[k] = model_.unit_column(some[k].row);
    for (Index member = 0; member < count(rows); ++member) {
      reader.read(rows[member], columns.data(), size,
                  [&](Index k, Real value) { block(k, member) = value; });
    }
  });
}

// One long step can miss very many rows, of which only the nearest would have taken part.
void Screen::ask_for_misses(double& quota) {
  keep_least(misses_, quota);
  for (const auto& [slack, row] : misses_) is_asked_[row] = true;
  if (!misses_.empty()) quota *= kQuotaGrowth;
}

bool Screen::confirms(const Iterate& before, const Iterate& after, const Window& window) {
  misses_.clear();
  check_rows(before, after, window);
  ask_for_misses(row_quota_);
  if (!misses_.empty()) return false;
  check_columns(before, after, window);
  ask_for_misses(column_quota_);
  return misses_.empty();
}

bool Screen::look_ahead(const Iterate& iterate, const Vector& ray) {
  misses_.clear();
  const auto note = [this](const Margin& margin, Real fall) {
    if (is_watched_[margin.row] || !(fall > 0) || margin.slack > kInfiniteParameter) return;
    misses_.emplace_back(rounded(margin.slack / fall), margin.row);
  };
  if (ray.size() > 0) {
    for_each_residual(iterate, ray, note);
  } else {
    for_each_margin(iterate, note);
  }
  ask_for_misses(row_quota_);
  return !misses_.empty();
}

void Screen::move_on() {
  std::fill(is_asked_.begin(), is_asked_.end(), false);
  for (double* quota : {&row_quota_, &column_quota_}) {
    *quota = std::clamp<double>(*quota * kQuotaDecay, kLeastQuota, kLeastQuota + model_.rows);
  }
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
