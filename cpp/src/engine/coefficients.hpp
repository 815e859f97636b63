#pragma once

#include <vector>

#include "numeric/rows.hpp"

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
  // Recomputes the changed ones; they stay listed until `clear`.
  void update(const Vector& theta, double tie, bool has_ties);
  void clear() { changed_.clear(); }

 private:
  enum State : std::uint8_t { kCurrent, kChanged, kInGroup };

  void settle_group(Index first, const Vector& theta, double tie);
  [[nodiscard]] Index partner(Index row, Index column) const;

  const Model& model_;
  std::vector<double> values_;
  std::vector<State> state_;
  std::vector<Index> changed_, group_;
  bool has_unit_rows_ = false;
  bool has_differences_ = false;
};

double intercept_of(const Model& model, const Vector& theta, double tie);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
