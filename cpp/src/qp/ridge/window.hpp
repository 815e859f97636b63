#pragma once

#include <vector>

#include "base/monitor.hpp"
#include "qp/ridge/iterate.hpp"
#include "qp/ridge/slacks.hpp"
#include "qp/ridge/trail.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {

// The loose rows and the fixed columns that a window looks at.
struct Watch {
  std::vector<Index> rows;  // no unit rows; those of the face's columns are always watched
  std::vector<Index> columns;
};

// What changed from one knot of a window to the next.
struct Stride {
  double loss = 0;
  double l1_penalty = 0;
  Index df = 0;
};

// A stretch of the homotopy, walked on a small dense copy of the rows and columns that are likely
// to take part. It moves the iterate, which is then to be recomputed. The caller checks the others.
class Window {
 public:
  enum End : std::uint8_t {
    kFull,     // it has made its pivots
    kArrived,  // it has gone the whole distance
    kOpen,     // no watched row ends the present line
    kFlatRay,  // no watched row ends a jump along `ray`
  };

  Window(Iterate& iterate, const Watch& watch, Index most_pivots);

  // `distance` may be infinite.
  End run(Real distance, Monitor& monitor);

  Trail coefficients, multipliers;
  std::vector<Stride> strides;  // one for each knot but the first
  Real travelled = 0;
  Index pivots = 0;
  bool has_moved = false;  // whether theta has changed by more than perturbations
  Vector shift;            // its change until then, by member of `coefficients`
  Vector ray;

 private:
  // The kinds of slack: of the loose rows' residuals, and of the working rows' multipliers.
  enum Kind : std::uint8_t {
    kLoose,
    kLooseUnit,
    kRowLower,
    kRowUpper,
    kColumnLower,
    kColumnUpper,
    kKinds
  };
  struct Event {
    Kind kind = kKinds;
    Index at = -1;
    Real step = 0;
  };
  struct LooseRow {
    Index row;
    Index member;  // of `multipliers`, or -1
  };
  struct UnitRow {
    Index row, column;
    double closing;  // the fall of its slack as its coefficient rises
  };
  enum class Outcome : std::uint8_t { kDone, kDismissed, kUnblocked };

  void watch_rows(const std::vector<Index>& rows);
  void watch_multipliers();
  void add_loose_row(LooseRow loose, const Real* entries, Real slack);
  void add_unit_row(Index row, Real slack);
  void add_working_row(Index row, Index member, Real lower_slack, Real upper_slack);
  void set_column_slacks(Index row, Real lower_slack, Real upper_slack);

  void refresh_motion();
  void tidy_motion();
  void price_residuals(Vector& direction);
  void price_multipliers();
  [[nodiscard]] bool moves_an_observation(double rate) const;
  void hold_repeated_columns();
  Event first_event(Kind end);
  void move_theta(Real step, const Vector& direction);
  void advance(Real step);
  void record();
  [[nodiscard]] Index present_df() const;

  Outcome bind(const Event& event);
  Outcome release(Event event);
  Outcome jump(const Event& event, const Edge& edge, double sign);
  Vector entries_of(const Event& event, Vector& direction);
  // Returns the slope of the bound from which the row's multiplier starts.
  Real join(const Event& event, const Vector& entries, const Response& response);
  void leave(const Event& event, const Edge& edge, double sign, Real slack);
  void set_status(Index row, Status side, const Real* entries);
  void swap_columns(Index first, Index second);
  void hand_back();

  Iterate& iterate_;
  const Data& data_;
  const Model& model_;
  Projector& face_;
  const Real first_t_;
  const Index most_pivots_;

  std::vector<Slacks> slacks_;  // by `Kind`; those of the columns are in the order of the face
  Vector perturbations_;
  Index draws_ = 0;

  std::vector<LooseRow> loose_rows_;
  Panel loose_entries_;  // a row for each loose row
  Vector loose_sides_, loose_least_rates_;
  bool watches_penalties_ = false;  // whether a loose row has been other than an observation
  std::vector<UnitRow> unit_rows_;
  std::vector<Index> row_members_;      // by working row
  Vector lower_slopes_, upper_slopes_;  // of their boxes

  // These are in the order of the face.
  std::vector<Index> column_members_;
  Vector loss_pull_, penalty_pull_, force_, force_noise_;
  Motion motion_;
  Vector cancelling_rate_;  // the rate of `Iterate::cancelling_force` in this motion
  bool is_fresh_ = false;   // whether the motion has had no update since it was solved for
  double largest_rate_ = 0;
  double largest_multiplier_rate_ = 0;
  double longest_move_ = 0;
  Stride stride_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
