#include "lp/window/window_replay.hpp"

#include <algorithm>

#include "base/precision_failure.hpp"
#include "lp/engine/coefficients.hpp"
#include "lp/window/tableau_basis.hpp"

namespace quantilepath::detail {
namespace standard {
namespace {

// A pivot logs two entries: the row that leaves, then the row that enters.
constexpr Offset kWindowEntries = 1024;
constexpr Offset kMostSteppedEntries = 128;

class WindowReplay final : public Replay {
 public:
  WindowReplay(const Model& model, const PathRecord& record, Monitor& monitor)
      : model_(model),
        record_(record),
        monitor_(monitor),
        ordinary_(solver().make_replay(model, record, monitor)),
        status_(status_after(record, 0)),
        direction_(model.columns),
        expansion_(model.columns),
        coefficients_(model) {}

  void coefficients(Offset log_size, double* out) override {
    const bool is_next = basis_ && log_size - applied_ <= kMostSteppedEntries;
    if (!(is_next && step_to(log_size)) && !jump_to(log_size))
      return ordinary_->coefficients(log_size, out);
    if (!fits_basic_rows()) basis_->refine(theta_);
    coefficients_.write_rebuilt(theta_, record_, log_size, out);
  }

 private:
  void advance_to(Offset log_size) {
    apply_log(record_, applied_, log_size, status_);
    applied_ = log_size;
  }

  // Takes the basis at `log_size` in one exchange. Returns false if it is small, or so far from the
  // last one that a factorisation is quicker.
  bool jump_to(Offset log_size) {
    const std::vector<Status> before = status_;
    advance_to(log_size);
    window_end_ = applied_;
    const std::vector<Index> rows = basic_rows(status_);
    const auto is_new = [&](Index row) { return before[row] != kBasic; };
    const auto is_general = [this](Index row) { return model_.unit_column(row) < 0; };
    const auto general = std::count_if(rows.begin(), rows.end(), is_general);
    constexpr Offset kRowsPerChange = 5;
    if (std::exchange(is_first_, false) || general < model_.plan.window_rows ||
        std::count_if(rows.begin(), rows.end(), is_new) * kRowsPerChange > general) {
      basis_.reset();
      return false;
    }
    if (!basis_) {
      basis_ = std::make_unique<TableauBasis>(model_, monitor_);
      basis_->restore(status_);
      theta_.setZero(model_.columns);
      basis_->refine(theta_);
      return true;
    }
    basis_->restore(status_);
    std::vector<Index> positions;
    for (Index position = 0; position < model_.columns; ++position) {
      if (is_new(basis_->rows()[position])) positions.push_back(position);
    }
    // A column that has gone from one bound to another need not be tracked.
    if (positions.empty() || positions.back() < basis_->tracked()) {
      basis_->move_onto(positions, theta_);
    } else {
      basis_->refine(theta_);
    }
    basis_->track({}, swaps_);
    basis_->track_rows({});
    return true;
  }

  // The log tells which rows the next pivots need, so this window is no guess.
  void open_window(Offset first) {
    window_end_ = std::min<Offset>(first + kWindowEntries, count(record_.log_row));
    std::vector<char> is_needed(model_.rows);
    std::vector<Index> rows;
    for (Offset at = first - 1; at < window_end_; ++at) {
      const Index row = record_.log_row[at];
      if (std::exchange(is_needed[row], 1) == 0 && model_.unit_column(row) < 0) rows.push_back(row);
    }
    std::vector<Index> positions;
    for (Index position = basis_->first_optional(); position < model_.columns; ++position) {
      if (is_needed[basis_->rows()[position]] != 0) positions.push_back(position);
    }
    basis_->track(positions, swaps_);
    basis_->track_rows(rows);
    basis_->refine(theta_);
  }

  // Repeats the pivots up to `log_size`. Returns false at one that is too small to be repeated
  // accurately; it may even be zero, where the log jumps from one basis to another.
  bool step_to(Offset log_size) {
    for (Offset at = applied_; at < log_size; ++at) {
      if (record_.log_status[at] != kBasic) continue;
      if (at >= window_end_) open_window(at);
      const Index entering = record_.log_row[at];
      const auto rows = basis_->rows().begin();
      const auto position = static_cast<Index>(
          std::find(rows, rows + basis_->tracked(), record_.log_row[at - 1]) - rows);
      if (position == basis_->tracked()) return false;
      basis_->solve_for_edge(position, direction_);
      basis_->solve_transposed_for({{entering, 1}}, expansion_);
      const double pivot = expansion_.values[position];
      if (!(std::abs(pivot) > kTolerance.smallest_degenerate_pivot * direction_.largest))
        return false;
      const double length = (model_.target_of(entering) - dot(model_, entering, theta_)) / pivot;
      for (Index k = 0; k < direction_.size; ++k)
        theta_[direction_.columns[k]] += length * direction_.values[k];
      if (const Index column = model_.unit_column(entering); column >= 0)
        theta_[column] = pinned_value(model_, entering);
      basis_->exchange(position, entering, direction_, expansion_);
      advance_to(at + 1);
    }
    return true;
  }

  // Rounding errors in theta show in nearly every general row, so a few of them serve as probes.
  bool fits_basic_rows() {
    constexpr int kProbes = 2;
    constexpr double kTies = 0.05;
    for (int probe = 0; probe < kProbes; ++probe) {
      const Index row = basis_->rows()[++probes_ % std::max(basis_->first_optional(), 1)];
      if (!(std::abs(model_.target_of(row) - dot(model_, row, theta_)) <= kTies * kTolerance.tie)) {
        return false;
      }
    }
    return true;
  }

  const Model& model_;
  const PathRecord& record_;
  Monitor& monitor_;
  std::unique_ptr<Replay> ordinary_;
  std::unique_ptr<TableauBasis> basis_;  // at `applied_`, if there is one
  std::vector<Status> status_;
  Offset applied_ = 0;
  Offset window_end_ = 0;
  Offset probes_ = 0;
  bool is_first_ = true;
  Direction direction_;
  Expansion expansion_;
  Swaps swaps_;
  Vector theta_;
  Coefficients coefficients_;
};

}  // namespace
}  // namespace standard

std::unique_ptr<Replay> make_window_replay(const Model& model, const PathRecord& record,
                                           Monitor& monitor) {
  return std::make_unique<standard::WindowReplay>(model, record, monitor);
}

}  // namespace quantilepath::detail
