#pragma once

#include <vector>

#include "lp/simplex/residuals.hpp"
#include "quantilepath/results.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Turns theta into the user's coefficients, such that users need no tolerance: one that is on a
// bound, or zero, is exactly so, and those that a tight difference joins are exactly equal.
class Coefficients {
 public:
  explicit Coefficients(const Model& model);

  [[nodiscard]] const std::vector<double>& values() const { return values_; }
  [[nodiscard]] const std::vector<Index>& changed() const { return changed_; }

  void note_change(Index column) {
    if (column < count(values_) && state_[column] == kCurrent) {
      state_[column] = kChanged;
      changed_.push_back(column);
    }
  }
  void note_all_changed();
  // Recomputes the changed coefficients, which stay listed in `changed` until `clear`. Without
  // `residuals`, it works out from theta which rows are tight.
  void update(const Vector& theta, double tie, const Residuals* residuals);
  void clear() { changed_.clear(); }

  // Writes all coefficients of a path's vertex, which has been rebuilt after `log_size` entries of
  // its log, such that they go with the recorded intercept.
  void write_rebuilt(const Vector& theta, const PathRecord& record, Offset log_size, double* out);

 private:
  enum State : std::uint8_t { kCurrent, kChanged, kInGroup };
  // What a penalty or constraint row does when it is tight: it pins one coefficient to a value, or
  // joins two so that they are equal.
  enum Role : std::uint8_t { kNone, kPins, kJoins };

  [[nodiscard]] bool is_loose(Index column, const Vector& theta) const;
  void settle_group(Index first, const Vector& theta, double tie, const Residuals* residuals);

  const Model& model_;
  std::vector<double> values_;
  std::vector<State> state_;
  std::vector<Role> roles_;
  std::vector<Index> changed_, group_;
  bool has_bounds_ = false;
  bool has_centers_ = false;
  bool has_differences_ = false;
};

// The intercept in the user's units. `coef` must be up to date in the centred columns.
double intercept_of(const Model& model, const Vector& theta, const std::vector<double>& coef,
                    double tie);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
