#pragma once

#include <optional>
#include <vector>

#include "cone/central_path.hpp"

namespace quantilepath::detail::cone {

// A point of the whole problem, with what a pass over all rows has found there.
struct Surveyed {
  Point point;
  Array residuals;  // without rounding
  Vector pull;      // the sum of z a over the rows, less c
  Vector imbalance;
  // For each group, the length that its direction would need to balance the columns that are left
  // out, relative to the room that it has in its ball.
  Array pressures;
};

struct Optimum : Surveyed {
  Flags is_tight;
  Duality duality;
};

// Solves the problem at one lambda on a few rows and columns, and adds those that turn out to
// matter.
class WorkingSets {
 public:
  WorkingSets(const ConeProblem& problem, const Conditions& whole, Monitor& monitor);

  // `guess` may lack multipliers. The result is empty if no optimum can be proved.
  std::optional<Optimum> solve(Point guess, Approach approach);

  [[nodiscard]] Offset factorisations() const { return factorisations_; }

 private:
  [[nodiscard]] Surveyed survey(Point point) const;
  void balance_unit_rows(Surveyed& at) const;
  void balance_groups(Surveyed& at) const;
  void add_column(Index column);
  void add_group(Index group);
  void add_support(const Vector& theta);
  bool add_unbalanced_columns(const Surveyed& at, bool adds_near_groups);
  bool add_misplaced_rows(const Surveyed& at);
  void add_near_rows(const Surveyed& at, const Approach& approach);
  [[nodiscard]] std::vector<Index> working_rows() const;
  void aim_directions(Point& point) const;
  [[nodiscard]] Flags tight_rows(const Surveyed& at) const;
  std::optional<Optimum> solve_part(const Surveyed& start, const Approach& approach);

  const ConeProblem& problem_;
  const Model& model_;
  const Conditions& whole_;
  Monitor& monitor_;
  Flags has_column_, has_observation_;  // the working sets
  Flags is_aliased_;
  Offset factorisations_ = 0;
};

// The positions of the flags that are set.
std::vector<Index> positions_of(const Flags& flags);

}  // namespace quantilepath::detail::cone
