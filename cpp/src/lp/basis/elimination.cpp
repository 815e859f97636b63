#include "lp/basis/elimination.hpp"

#include <limits>

#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

// A pivot's least size, relative to the largest entry in its row.
constexpr double kPivotThreshold = 0.3;
constexpr int kCandidatesSearched = 3;

}  // namespace

void Elimination::run(const std::vector<Index>& candidates) {
  load(candidates);
  while (remaining_ > 0) {
    Choice choice = first_with_count_[1] < 0 ? choose_lone_column() : Choice{};
    if (choice.candidate < 0) choice = choose_by_fill();
    if (choice.candidate < 0) continue;
    const bool can_be_spared = remaining_ > model_.columns - count(pivot) &&
                               model_.is_observation(candidates[choice.candidate]);
    can_be_spared&& is_better_spared(choice) ? retire(choice.candidate) : eliminate(choice);
  }
  for (Index column = 0; column < model_.columns; ++column) {
    if (step_of_column[column] >= 0) continue;
    step_of_column[column] = count(pivot);
    pivot_column.push_back(column);
    pivot_candidate.push_back(-1);
    pivot.emplace_back(1);
    lower.end_line();
    upper.end_line();
  }
  for (Index& index : lower.indices) index = step_of_column[index];
}

void Elimination::load(const std::vector<Index>& candidates) {
  const Index columns = model_.columns;
  pivot_column.clear();
  pivot_candidate.clear();
  pivot.clear();
  lower.clear();
  upper.clear();
  step_of_column.assign(columns, -1);
  place_.assign(columns, -1);
  largest_observed_.assign(columns, Real{0});
  first_with_count_.assign(columns + 2, -1);
  holders_.resize(columns);
  for (auto& holders : holders_) holders.clear();
  remaining_ = count(candidates);
  candidates_.resize(remaining_);
  work = columns;
  for (Index index = remaining_ - 1; index >= 0; --index) {
    Candidate& candidate = candidates_[index];
    candidate.entries.clear();
    for_each_entry(model_, candidates[index], [&](Index column, Real value) {
      if (value == 0) return;
      candidate.entries.push_back({column, value});
      holders_[column].push_back(index);
      if (model_.is_observation(candidates[index]))
        largest_observed_[column] = larger(largest_observed_[column], abs(value));
    });
    candidate.settled = 0;
    candidate.active = count(candidate.entries);
    work += candidate.active;
    link(index);
  }
  holder_count_.resize(columns);
  lone_columns_.clear();
  for (Index column = 0; column < columns; ++column) {
    holder_count_[column] = count(holders_[column]);
    if (holder_count_[column] == 1) lone_columns_.push_back(column);
  }
}

void Elimination::link(Index index) {
  Candidate& candidate = candidates_[index];
  candidate.previous = -1;
  candidate.next = first_with_count_[candidate.active];
  if (candidate.next >= 0) candidates_[candidate.next].previous = index;
  first_with_count_[candidate.active] = index;
  smallest_count_ = std::min(smallest_count_, candidate.active);
}

void Elimination::unlink(Index index) {
  const Candidate& candidate = candidates_[index];
  if (candidate.next >= 0) candidates_[candidate.next].previous = candidate.previous;
  (candidate.previous >= 0 ? candidates_[candidate.previous].next
                           : first_with_count_[candidate.active]) = candidate.next;
}

void Elimination::settle(Candidate& candidate) const {
  auto& entries = candidate.entries;
  for (Index at = candidate.settled; candidate.settled + candidate.active < count(entries); ++at) {
    if (step_of_column[entries[at].column] >= 0) {
      std::swap(entries[at], entries[candidate.settled++]);
    }
  }
}

void Elimination::retire(Index index) {
  Candidate& candidate = candidates_[index];
  settle(candidate);
  unlink(index);
  candidate.active = -1;
  --remaining_;
  for (Index at = candidate.settled; at < count(candidate.entries); ++at) {
    const Index column = candidate.entries[at].column;
    if (--holder_count_[column] == 1) lone_columns_.push_back(column);
  }
}

// A singleton column, in which only one candidate has an entry, needs no arithmetic, so any pivot
// there is stable.
Elimination::Choice Elimination::choose_lone_column() {
  while (!lone_columns_.empty()) {
    const Index column = lone_columns_.back();
    lone_columns_.pop_back();
    if (step_of_column[column] >= 0 || holder_count_[column] != 1) continue;
    for (const Index index : holders_[column]) {
      if (candidates_[index].active < 0) continue;
      for (const Entry& entry : candidates_[index].entries) {
        if (entry.column == column && abs(entry.value) > kTolerance.singular) {
          return {index, column};
        }
      }
    }
  }
  return {};
}

// Markowitz's rule with threshold pivoting: among a few of the shortest rows, it takes the entry
// with the least (row count - 1) * (column count - 1).
Elimination::Choice Elimination::choose_by_fill() {
  while (first_with_count_[smallest_count_] < 0) ++smallest_count_;
  Choice best;
  Offset least_fill = std::numeric_limits<Offset>::max();
  Index index = first_with_count_[smallest_count_];
  for (int searched = 0; searched < kCandidatesSearched && index >= 0 && least_fill > 1;
       ++searched) {
    Candidate& candidate = candidates_[index];
    settle(candidate);
    Real largest = 0;
    for (Index at = candidate.settled; at < count(candidate.entries); ++at) {
      largest = larger(largest, abs(candidate.entries[at].value));
    }
    if (largest <= kTolerance.singular) {
      retire(index);
      return {};
    }
    for (Index at = candidate.settled; at < count(candidate.entries); ++at) {
      const Entry& entry = candidate.entries[at];
      const Offset fill = Offset{candidate.active - 1} * (holder_count_[entry.column] - 1);
      if (fill < least_fill && abs(entry.value) >= kPivotThreshold * largest) {
        least_fill = fill;
        best = {index, entry.column};
      }
    }
    index = candidate.next;
  }
  return best;
}

// Whether this observation should stay out of the basis. When more rows are tight than a basis
// needs, the order of elimination decides the basis and not only its factors. Two kinds of row are
// poor choices. With B-spline columns, the sparsest rows each extrapolate from those before, so
// errors grow exponentially along them, while a row near the peak of its column interpolates. And a
// row that must pivot in a dense column, while it still has a rare one, would fill in all others.
bool Elimination::is_better_spared(Choice choice) const {
  constexpr Index kPlenty = 6;  // of candidates in a column
  constexpr double kNearPeak = 0.8;
  constexpr Offset kFarDenser = 16;
  const Candidate& candidate = candidates_[choice.candidate];
  const Index holders = holder_count_[choice.column];
  const auto tells_against = [&](const Entry& entry) {
    if (step_of_column[entry.column] >= 0 || holder_count_[entry.column] <= kPlenty) return false;
    if (entry.column == choice.column)
      return abs(entry.value) < kNearPeak * largest_observed_[entry.column];
    return entry.value != 0 && kFarDenser * holder_count_[entry.column] < holders;
  };
  return std::any_of(candidate.entries.begin() + candidate.settled, candidate.entries.end(),
                     tells_against);
}

void Elimination::eliminate(Choice choice) {
  retire(choice.candidate);
  const Candidate& chosen = candidates_[choice.candidate];
  Real value = 0;
  for (Index at = 0; at < count(chosen.entries); ++at) {
    const Entry& entry = chosen.entries[at];
    if (entry.column == choice.column) {
      value = entry.value;
    } else if (entry.value != 0) {
      at < chosen.settled ? upper.push(step_of_column[entry.column], entry.value)
                          : lower.push(entry.column, entry.value);
    }
  }
  const Offset first_multiplier = lower.starts.back();
  for (Offset at = first_multiplier; at < lower.entries(); ++at) lower.values[at] /= value;
  lower.end_line();
  upper.end_line();
  step_of_column[choice.column] = count(pivot);
  pivot_column.push_back(choice.column);
  pivot_candidate.push_back(choice.candidate);
  pivot.push_back(value);

  for (const Index index : holders_[choice.column]) {
    if (candidates_[index].active < 0) continue;
    unlink(index);
    --candidates_[index].active;
    if (lower.entries() > first_multiplier) subtract_pivot_row(index, choice.column);
    link(index);
  }
}

void Elimination::subtract_pivot_row(Index index, Index column) {
  Candidate& candidate = candidates_[index];
  auto& entries = candidate.entries;
  Real factor = 0;
  for (Index at = candidate.settled; at < count(entries); ++at) {
    if (entries[at].column == column) factor = entries[at].value;
  }
  if (factor == 0) return;
  settle(candidate);
  for (Index at = candidate.settled; at < count(entries); ++at) place_[entries[at].column] = at;
  const Index step = lower.lines() - 1;
  for (Offset at = lower.begin(step); at < lower.end(step); ++at) {
    const Index other = lower.indices[at];
    const Real change = factor * lower.values[at];
    if (place_[other] >= 0) {
      Real& value = entries[place_[other]].value;
      value -= change;
      if (abs(value) <= kTolerance.drop * abs(change)) value = 0;
    } else {
      entries.push_back({other, -change});
      holders_[other].push_back(index);
      ++holder_count_[other];
      ++candidate.active;
    }
  }
  for (Index at = candidate.settled; at < count(entries); ++at) place_[entries[at].column] = -1;
  work += candidate.active / 4;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
