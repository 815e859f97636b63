#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <vector>

#include "problem/costs.hpp"
#include "quantilepath/results.hpp"

namespace quantilepath::detail {

// A record keeps the coefficients of its first segments, until this many have changed.
inline constexpr Index kMostStoredChanges = 1 << 20;

struct PathRange {
  double start = kInfiniteParameter;
  double end = 0;
  double end_ratio = 0;  // the path also ends at this fraction of the first breakpoint
  double max_df = std::numeric_limits<double>::infinity();
};

// Writes a path's record as the parameter falls, and can take back what was not verified.
// Parameters are in the model's units here, and in the user's in the record.
class Recorder {
 public:
  // A point of the walk to come back to.
  struct Mark {
    double parameter = 0;
    double end = 0;
    double last_breakpoint = 0;
    double moved = 0;       // how far theta has moved since the last segment was written
    Offset open_since = 0;  // the size of the log when the current segment began
    Offset log_size = 0;
    Offset last_log_end = 0;
    Index segments = 0;
  };

  struct Vertex {
    Affine<double> objective;  // without the linear term
    double linear = 0;
    double intercept = 0;
    Index df = 0;
    Precision precision = kStandard;
    double held_out_loss = 0;
  };

  Recorder(const Objective& objective, const PathRange& range, const Model& model);

  PathRecord record;
  std::function<void()> between_pivots;  // if set, the walk calls it before each step
  // If there are weights, by observation, the walk notes their check loss at each segment.
  std::vector<double> held_out_weights, held_out_loss;

  [[nodiscard]] double parameter() const { return now_.parameter; }
  [[nodiscard]] double end() const { return std::max(now_.end, handed_over_); }
  void set_parameter(double parameter) { now_.parameter = parameter; }
  void end_at(double parameter) { now_.end = parameter; }
  // Another walk takes the parameters below this one. Going back to a mark does not undo that.
  void hand_over_below(double parameter) { handed_over_ = parameter; }

  void log(Index row, Status status);
  // Notes that theta is about to move by this much. Its segment must have been closed.
  void note_move(double distance);
  // Begins the next segment, once the pivot of that move has been logged.
  void open_segment() { now_.open_since = count(record.log_row); }

  // Whether closing the current vertex's segment at the current parameter starts a new entry.
  [[nodiscard]] bool is_new_segment() const;
  [[nodiscard]] bool exceeds_max_df(Index df) const;
  void add_segment(const Vertex& vertex);
  // Closes a segment that is not new: it has no length, or it prolongs the last one.
  void merge_segment(Precision precision);

  // Whether the next segment's changed coefficients are wanted, before `add_segment`.
  [[nodiscard]] bool keeps_coefficients() const;
  void add_coefficient(Index column, double value) {
    record.change_column.push_back(column);
    record.change_value.push_back(value);
  }
  void end_coefficients() { record.change_end.push_back(count(record.change_column)); }

  [[nodiscard]] Mark mark() const;
  void return_to(const Mark& mark);

 private:
  [[nodiscard]] bool has_moved() const;
  [[nodiscard]] bool has_length() const;

  Objective objective_;
  PathRange range_;
  const Model& model_;
  Mark now_;
  double handed_over_ = 0;
};

// Drops all later segments, but nothing of the log.
void keep_segments(PathRecord& record, Index segments);
// The segment whose pivots end at `log_size` entries of the log.
Offset segment_at(const PathRecord& record, Offset log_size);
// Applies the log's entries from `first` up to `last`.
void apply_log(const PathRecord& record, Offset first, Offset last, std::vector<Status>& status);
std::vector<Status> status_after(const PathRecord& record, Offset log_size);

}  // namespace quantilepath::detail
