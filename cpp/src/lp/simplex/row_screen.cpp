#include "lp/simplex/row_screen.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

constexpr Index kFewestScreened = 384;  // with fewer rows, all are in the working set
constexpr double kSmallestSet = 64;
constexpr Index kLevelRatio = 4;
// A step is local if it adds under 1 / kLocalRatio of the usual working set. The set is rebuilt
// once such steps have made it kLocalRatio times as large as wanted.
constexpr double kLocalRatio = 3;
constexpr double kWideLifetime = 12;  // steps that cost about as much as packing the rows again
constexpr double kUnboundedRadius = 1e100;
constexpr Index kSampledKeys = 128;
// Without degeneracy, a level lasts about one step for every so many of its rows.
constexpr Index kRowsPerStep = 8;

}  // namespace

RowScreen::RowScreen(const Model& model, RowStates& states, Candidates& candidates)
    : model_(model),
      states_(states),
      candidates_(candidates),
      reader_(model),
      metric_(model),
      levels_(1),
      depth_of_row_(model.screened_rows),
      is_packed_(model.screened_rows),
      usual_size_(4 * kSmallestSet) {
  if (!model.plan.packs_rows)
    by_column_.transpose(model.design.sparse, 0, model.screened_rows, 0, model.columns);
  levels_[0].rows.reserve(model.screened_rows);
  for (Index row = 0; row < model.screened_rows; ++row) {
    if (model.weight[row] > 0) levels_[0].rows.push_back(row);
  }
}

void RowScreen::reset() {
  if (depth_ > 0) std::fill(depth_of_row_.begin(), depth_of_row_.end(), 0);
  depth_ = 0;
  has_missed_rows_ = false;
  is_stale_ = true;
}

void RowScreen::measure(const Direction& direction) {
  if (model_.screened_rows == 0) return;
  is_local_ = !is_stale_ && !model_.plan.packs_rows && gather_local_rows(direction);
  if (is_local_) return measure_sparse_rows(direction);
  if (count(levels_[0].rows) >= kFewestScreened) admit_columns(direction);
  moving_ = direction.size;
  if (is_stale_) {
    wanted_ = static_cast<Index>(usual_size_);
    rebuild(wanted_);
  } else if (lifetime_ > (wanted_ > usual_size_ ? kWideLifetime : 6 * target_lifetime()) &&
             wanted_ > kSmallestSet && count(levels_[0].rows) >= kFewestScreened) {
    // The working set has lasted much longer than it takes to repay a rebuild, so a smaller one
    // will do.
    usual_size_ = std::max(kSmallestSet, usual_size_ * (wanted_ > usual_size_ ? 1 : 0.6));
    wanted_ = static_cast<Index>(usual_size_);
    rebuild(wanted_);
  }
  if (!model_.plan.packs_rows) return measure_sparse_rows(direction);
  match_columns(direction);
  packed_.multiply(0, candidates_.screened, direction.size, direction.values.data(),
                   candidates_.rate.data());
}

// A rare column moves far, and would use up any ball. If the direction moves few rows, they all
// join the working set instead, and the step does not count against the radii.
bool RowScreen::gather_local_rows(const Direction& direction) {
  const SparseMatrix& rows = by_column_;
  Offset entries = 0;
  for (Index k = 0; k < direction.size; ++k) {
    entries += rows.end(direction.columns[k]) - rows.begin(direction.columns[k]);
  }
  if (kLocalRatio * static_cast<double>(entries) > usual_size_) return false;
  if (candidates_.screened > kLocalRatio * (wanted_ + moving_)) {
    wanted_ = static_cast<Index>(usual_size_);
    rebuild(wanted_);
  }
  for (Index k = 0; k < direction.size; ++k) {
    const Index column = direction.columns[k];
    for (Offset at = rows.begin(column); at < rows.end(column); ++at) {
      const Index row = rows.indices[at];
      if (depth_of_row_[row] == depth_ || model_.weight[row] == 0) continue;
      Real moved = 0;
      while (depth_of_row_[row] < depth_) {
        Level& level = levels_[++depth_of_row_[row]];
        moved += dot(model_, row, level.moved);
        level.rows.push_back(row);
      }
      move_slack(row, moved, states_.tie_after(abs(moved)));
      add(row, states_.slack[row]);
    }
  }
  return true;
}

void RowScreen::move_slack(Index row, Real fitted, double tie) {
  const Real slack = states_.slack[row] - fitted * static_cast<double>(states_.status[row]);
  states_.slack[row] = slack > tie ? slack : states_.perturbation();
  has_missed_rows_ |= slack < -tie && optimism_ > 0;
}

void RowScreen::measure_sparse_rows(const Direction& direction) {
  trial_.setZero(model_.columns);
  for (Index k = 0; k < direction.size; ++k) trial_[direction.columns[k]] = direction.values[k];
  for (Index candidate = 0; candidate < candidates_.screened; ++candidate) {
    if (candidates_.row[candidate] >= 0)
      candidates_.rate[candidate] = dot(model_, candidates_.row[candidate], trial_);
  }
}

// The number of steps for which looking at the working set costs as much as renewing it.
double RowScreen::target_lifetime() const {
  if (!model_.plan.packs_rows) return 2 * kLevelRatio;
  return kLevelRatio * (60 + 2.0 * moving_) / (2 + moving_ / 4.0);
}

bool RowScreen::try_step(const Direction& direction, Real step) {
  if (is_local_) return true;
  if (depth_ > 0) {
    Level& level = levels_[depth_];
    trial_ = level.moved;
    for (Index k = 0; k < direction.size; ++k) {
      trial_[direction.columns[k]] += step * direction.values[k];
    }
    const bool needs_proof = RowStates::is_real(abs(step)) || !is_trusted(level);
    if (needs_proof && !(metric_.length(trial_) < level.radius * stretch())) {
      if (wanted_ <= usual_size_) {
        const double factor = std::sqrt(target_lifetime() / (lifetime_ + 1));
        usual_size_ = std::clamp(usual_size_ * std::clamp(factor, 0.8, 1.25), kSmallestSet,
                                 static_cast<double>(model_.screened_rows));
      }
      wanted_ = lifetime_ == 0 ? kLevelRatio * std::min(wanted_, model_.screened_rows / 4)
                               : static_cast<Index>(usual_size_);
      rebuild(wanted_);
      return false;
    }
    level.moved.swap(trial_);
  }
  ++lifetime_;
  ++steps_;
  return true;
}

void RowScreen::rebuild(Index wanted) {
  if (!is_stale_) store_candidates();
  is_stale_ = false;
  lifetime_ = 0;
  // Basic rows are in every level, but take no slot among the candidates.
  const Index size = wanted + moving_;
  if (depth_ > 0) pop_level();
  while (depth_ > 0) {
    const Level& level = levels_[depth_];
    const double wanted_fraction = static_cast<double>(size) / count(level.rows);
    if (wanted_fraction <= 0.5 &&
        (is_trusted(level) || room_left(depth_) > 0.7 * wanted_fraction * larger(level.radius, 0)))
      break;
    pop_level();
  }
  if (count(levels_[0].rows) >= kFewestScreened) {
    for (Index pool = count(levels_[depth_].rows); pool / 2 >= size;) {
      const bool is_last = pool / (2 * kLevelRatio) < size;
      pool = is_last ? size : pool / kLevelRatio;
      push_level(pool);
    }
  }
  refill_candidates();
}

Real RowScreen::room_left(Index depth) {
  if (depth == 0) return kUnboundedRadius;
  return levels_[depth].radius - metric_.length(levels_[depth].moved) / stretch();
}

void RowScreen::push_level(Index wanted) {
  if (count(levels_) == depth_ + 1) levels_.emplace_back();
  const std::vector<Index>& pool = levels_[depth_].rows;
  Level& level = levels_[depth_ + 1];

  sample_.clear();
  for (Index at = 0; at < count(pool); at += count(pool) / kSampledKeys + 1) {
    sample_.push_back(states_.slack[pool[at]] / metric_.reach(pool[at]));
  }
  const auto cut = sample_.begin() + std::min<Offset>(Offset{wanted} * count(sample_) / count(pool),
                                                      count(sample_) - 1);
  std::nth_element(sample_.begin(), cut, sample_.end());
  const Real radius = *cut;

  level.rows.resize(pool.size());
  Index kept = 0;
  for (const Index row : pool) {
    level.rows[kept] = row;
    kept += states_.slack[row] <= radius * metric_.reach(row) ? 1 : 0;
  }
  level.rows.resize(kept);
  level.radius = smaller(radius, room_left(depth_));
  level.moved.setZero(model_.columns);
  level.trusted_until = steps_ + kept / kRowsPerStep;
  ++depth_;
  for (const Index row : level.rows) depth_of_row_[row] = static_cast<std::uint8_t>(depth_);
}

void RowScreen::pop_level() {
  const Level& level = levels_[depth_];
  Level& parent = levels_[depth_ - 1];
  const double size = largest_magnitude(level.moved);
  if (size > 0) {
    const double tie = states_.tie_after(size);
    metric_.prepare(level.moved);
    for (const Index row : parent.rows) {
      if (depth_of_row_[row] < depth_) move_slack(row, metric_.product(row, level.moved), tie);
    }
    if (depth_ > 1) parent.moved += level.moved;
  }
  --depth_;
  for (const Index row : level.rows) depth_of_row_[row] = static_cast<std::uint8_t>(depth_);
}

void RowScreen::store_candidates() {
  for (Index slot = 0; slot < candidates_.screened; ++slot) {
    if (candidates_.row[slot] >= 0) states_.slack[candidates_.row[slot]] = candidates_.slack[slot];
  }
}

// Most of the working set stays from one rebuild to the next, and keeps its slots.
void RowScreen::refill_candidates() {
  vacant_.clear();
  for (Index slot = candidates_.screened - 1; slot >= 0; --slot) {
    const Index row = candidates_.row[slot];
    if (row >= 0 && depth_of_row_[row] == depth_ && states_.status[row] != kBasic) {
      candidates_.sign[slot] = states_.status[row];
      candidates_.slack[slot] = states_.slack[row];
    } else {
      candidates_.vacate(slot);
      release(slot, row);
    }
  }
  const std::vector<Index>& rows = levels_[depth_].rows;
  candidates_.reserve(count(rows));
  packed_.reserve(count(rows), count(packed_columns_));
  for (const Index row : rows) {
    if (is_packed_[row] == 0 && states_.status[row] != kBasic) add(row, states_.slack[row]);
  }
  for (; !vacant_.empty(); vacant_.pop_back()) {
    while (candidates_.screened > 0 && candidates_.row[candidates_.screened - 1] < 0)
      --candidates_.screened;
    const Index slot = vacant_.back();
    if (slot >= candidates_.screened) continue;
    const Index last = --candidates_.screened;
    candidates_.row[slot] = candidates_.row[last];
    candidates_.sign[slot] = candidates_.sign[last];
    candidates_.slack[slot] = candidates_.slack[last];
    for (Index k = 0; k < count(packed_columns_); ++k) packed_(slot, k) = packed_(last, k);
  }
}

void RowScreen::release(Index slot, Index row) {
  if (row >= 0) is_packed_[row] = 0;
  vacant_.push_back(slot);
}

void RowScreen::add(Index row, Real slack) {
  if (vacant_.empty()) {
    vacant_.push_back(candidates_.screened++);
    candidates_.reserve(candidates_.screened);
    packed_.reserve(candidates_.screened, count(packed_columns_));
  }
  const Index slot = vacant_.back();
  vacant_.pop_back();
  candidates_.row[slot] = row;
  candidates_.sign[slot] = states_.status[row];
  candidates_.slack[slot] = slack;
  is_packed_[row] = 1;
  if (model_.plan.packs_rows) pack(slot, 0, count(packed_columns_));
}

void RowScreen::pack(Index slot, Index first, Index columns) {
  reader_.read(candidates_.row[slot], packed_columns_.data() + first, columns,
               [entries = packed_.column(first) + slot, stride = packed_.stride()](
                   Index k, double value) { entries[k * stride] = value; });
}

// Packs the direction's columns in its order. An exchange changes at most two of them.
void RowScreen::match_columns(const Direction& direction) {
  const Index held = count(packed_columns_);
  const auto wanted = direction.columns.begin();
  if (held == direction.size && std::equal(wanted, wanted + held, packed_columns_.begin())) return;
  packed_.reserve(candidates_.screened, direction.size);
  packed_columns_.resize(std::max(held, direction.size), -1);
  // A run of new columns, as at the start, is read row by row.
  for (Index k = 0, run = 1; k < direction.size; k += std::max(run, 1)) {
    const bool was_last = k < held - 1 && packed_columns_[held - 1] == wanted[k];
    for (run = 0; k + run < direction.size && packed_columns_[k + run] != wanted[k + run]; ++run) {
      packed_columns_[k + run] = wanted[k + run];
    }
    if (run == 1 && was_last) {
      std::copy_n(packed_.column(held - 1), candidates_.screened, packed_.column(k));
      continue;
    }
    if (run == 1 && model_.dense_rows > 0 && wanted[k] < model_.shape.features) {
      pack_dense_column(k);
      continue;
    }
    for (Index candidate = 0; run > 0 && candidate < candidates_.screened; ++candidate) {
      if (candidates_.row[candidate] >= 0) pack(candidate, k, run);
    }
  }
  packed_columns_.resize(direction.size);
}

// What `pack` does for all slots in one column, without the cost of a call for each entry.
void RowScreen::pack_dense_column(Index k) {
  const Index column = packed_columns_[k];
  const double scale = model_.design.column_scale[column];
  Real* entries = packed_.column(k);
  for (Index slot = 0; slot < candidates_.screened; ++slot) {
    const Index row = candidates_.row[slot];
    if (row >= 0) entries[slot] = model_.design.dense.entry(row, column) * scale;
  }
}

void RowScreen::admit_columns(const Direction& direction) {
  if (metric_.covers_all()) return;
  std::vector<Index> columns;
  for (Index k = 0; k < direction.size; ++k) {
    if (!metric_.covers(direction.columns[k])) columns.push_back(direction.columns[k]);
  }
  if (columns.empty()) return;
  // A column that only its artificial row holds is about to move too, so it is admitted in the same
  // pass.
  for (Index column = 0; column < model_.columns; ++column) {
    if (states_.status[model_.first_artificial + column] == kBasic && !metric_.covers(column)) {
      columns.push_back(column);
    }
  }

  metric_.admit(columns);
  shrink_radii();
}

// The reaches have grown, so the rows outside each level are nearer than they were.
void RowScreen::shrink_radii() {
  for (Index depth = 1; depth <= depth_; ++depth) {
    Real radius = room_left(depth - 1);
    for (const Index row : levels_[depth - 1].rows) {
      if (depth_of_row_[row] < depth && states_.slack[row] < radius * metric_.reach(row)) {
        radius = states_.slack[row] / metric_.reach(row);
      }
    }
    levels_[depth].radius = radius;
  }
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
