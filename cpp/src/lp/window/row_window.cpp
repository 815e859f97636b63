#include "lp/window/row_window.hpp"

#include <algorithm>

#include "base/precision_failure.hpp"

namespace quantilepath::detail::standard {
namespace {

constexpr Index kFewestRows = 16;

}  // namespace

RowWindow::RowWindow(const Model& model, TableauBasis& basis, RowStates& states,
                     Candidates& candidates, Monitor& monitor)
    : model_(model),
      basis_(basis),
      states_(states),
      candidates_(candidates),
      monitor_(monitor),
      norm_(model.first_penalty),
      is_involved_(model.columns) {
  for (Index row = 0; row < model.first_penalty; ++row) {
    for_each_entry(model, row, [&](Index /*column*/, double value) {
      norm_[row] += static_cast<float>(value * value);
    });
    norm_[row] = std::sqrt(norm_[row]) + std::numeric_limits<float>::min();
  }
}

void RowWindow::measure(const Direction& /*direction*/) {
  for (Index slot = 0; slot < candidates_.screened; ++slot)
    candidates_.rate[slot] = basis_.rate_of(std::max(candidates_.row[slot], 0));
}

bool RowWindow::try_step(const Direction& /*direction*/, Real step) {
  if (std::abs(step) >= kUnbounded)
    throw PrecisionFailure(Cause::kUnblockedStep, "no row of the window stops a step");
  return true;
}

void RowWindow::add(Index row, Real slack) {
  if (vacant_.empty()) {
    vacant_.push_back(candidates_.screened++);
    candidates_.reserve(candidates_.screened);
  }
  candidates_.set(vacant_.back(), row, states_.status[row], slack, 0);
  vacant_.pop_back();
}

// A row's residual moves in proportion to its norm. Degenerate rows, and those that the last window
// missed, are always taken.
std::vector<Index> RowWindow::nearest_rows() {
  std::vector<std::pair<double, Index>> ranking;
  Index wanted = kFewestRows + static_cast<Index>(size_);
  std::sort(missed_.begin(), missed_.end());
  for (Index row = 0; row < model_.first_penalty; ++row) {
    if (!is_nonbasic(states_.status[row]) || model_.weight[row] == 0) continue;
    const bool is_needed = !RowStates::is_real(states_.slack[row]) ||
                           std::binary_search(missed_.begin(), missed_.end(), row);
    const double distance =
        states_.slack[row] / norm_[row] * (basis_.tracks_row(row) ? kTrackedDiscount : 1);
    ranking.emplace_back(is_needed ? 0 : distance, row);
    wanted += is_needed ? 1 : 0;
  }
  missed_.clear();
  // Leaving out only a few rows would save less than their check costs.
  if (count(ranking) < wanted + basis_.first_optional() / 4) wanted = count(ranking);
  std::nth_element(ranking.begin(), ranking.begin() + wanted, ranking.end());
  std::vector<Index> nearest;
  left_out_.clear();
  for (Index rank = 0; rank < count(ranking); ++rank)
    (rank < wanted ? nearest : left_out_).push_back(ranking[rank].second);
  std::sort(nearest.begin(), nearest.end());
  std::sort(left_out_.begin(), left_out_.end());
  return nearest;
}

void RowWindow::renew(const Vector& theta, Index length, double least_rows) {
  size_ = std::max(size_, least_rows);
  for (Index slot = 0; has_current_slacks_ && slot < candidates_.screened; ++slot) {
    if (candidates_.row[slot] >= 0) states_.slack[candidates_.row[slot]] = candidates_.slack[slot];
  }
  has_current_slacks_ = true;
  const std::vector<Index> rows = nearest_rows();
  basis_.track_rows(rows);
  candidates_.screened = 0;
  vacant_.clear();
  for (const Index row : rows) add(row, states_.slack[row]);

  for (const Index column : involved_) is_involved_[column] = 0;
  involved_.clear();
  first_value_.clear();
  std::vector<Index> columns = basis_.free_columns();
  std::sort(columns.begin(), columns.end());
  for (const Index column : columns) involve(column, theta);
  trail_.start(count(involved_), length + 1);
}

void RowWindow::involve(Index column, const Vector& theta) {
  if (std::exchange(is_involved_[column], 1) != 0) return;
  involved_.push_back(column);
  first_value_.push_back(theta[column]);
}

void RowWindow::append_to_trail(const Vector& theta, double parameter) {
  double* moves = trail_.append(parameter, count(involved_));
  for (Index k = 0; k < count(involved_); ++k) moves[k] = theta[involved_[k]] - first_value_[k];
}

// A fixed column that the step frees is the last one of its direction.
void RowWindow::note_vertex(const Vector& theta, const Direction& direction, double parameter) {
  if (left_out_.empty()) return;
  involve(direction.columns[direction.size - 1], theta);
  append_to_trail(theta, parameter);
}

Trail::Excess RowWindow::excess_of(Index row) const {
  return {{-states_.slack[row], 0}, {-kUnbounded, 0}, -sign_of(states_.status[row])};
}

// The rows outside the window that the trail's checkpoints cannot prove to have kept their sides.
// `slacks` gets those of all the rows outside, at the end of the trail.
std::vector<Index> RowWindow::rows_in_doubt(std::vector<double>& slacks) {
  constexpr Index kTileHeight = 48;
  const Index columns = count(involved_);
  const Vector total = trail_.last();
  const Trail::Checkpoints checkpoints = trail_.checkpoints();
  std::vector<Index> rows = left_out_;
  monitor_.split(count(rows), kTileHeight, [&](Index first, Index height) {
    RowReader reader(model_);
    Eigen::MatrixXf tile(columns, height);
    Vector entries(columns);
    for (Index k = 0; k < height; ++k) {
      const Index row = rows[first + k];
      reader.read(row, involved_.data(), columns,
                  [out = entries.data()](Index at, double value) { out[at] = value; });
      tile.col(k) = entries.cast<float>();
      slacks[first + k] = states_.slack[row] - sign_of(states_.status[row]) * entries.dot(total);
    }
    const Eigen::MatrixXf products = tile.transpose() * checkpoints.points;
    for (Index k = 0; k < height; ++k) {
      Index& row = rows[first + k];
      if (checkpoints.prove_clear(excess_of(row), products, k, tile.col(k).norm())) row = -1;
    }
  });
  rows.erase(std::remove(rows.begin(), rows.end(), -1), rows.end());
  return rows;
}

std::optional<Index> RowWindow::verify(const Vector& theta, double parameter) {
  if (trail_.size() == 0) return std::nullopt;
  append_to_trail(theta, parameter);
  std::vector<double> slacks(left_out_.size());
  const std::vector<Index> close_rows = rows_in_doubt(slacks);
  std::vector<Trail::Excess> close_excesses;
  close_excesses.reserve(close_rows.size());
  for (const Index row : close_rows) close_excesses.push_back(excess_of(row));

  const auto read = [&](Index first, Matrix& out) {
    RowReader reader(model_);
    for (Index k = 0; k < out.rows(); ++k) {
      reader.read(close_rows[first + k], involved_.data(), count(involved_),
                  [&](Index at, double value) { out(k, at) = value; });
    }
  };
  // A row that has come within the tie tolerance counts as missed, so that a window sees its tie.
  const Trail::Violation violation = trail_.first_violation(
      close_excesses, read, [this](double /*parameter*/) { return -states_.tie; }, monitor_);
  trail_.clear();
  size_ = next_window_size(size_, !violation.limits.empty(), 0);
  for (const Index limit : violation.limits) missed_.push_back(close_rows[limit]);
  if (!violation.limits.empty()) return std::max(violation.point - 1, 0);
  for (Index k = 0; k < count(left_out_); ++k) states_.slack[left_out_[k]] = slacks[k];
  return std::nullopt;
}

}  // namespace quantilepath::detail::standard
