#include "lp/spline/spline_degrees.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

SplineDegrees::SplineDegrees(const Model& model)
    : layout_(*model.plan.trend),
      events_(count(layout_.stations)),
      sweep_(model, events_, Side::kFit, Sweep::Purpose::kCount) {}

Index SplineDegrees::dimension(const Residuals& residuals, const std::vector<Index>& changed) {
  const auto is_tight = [&residuals](Index row) { return residuals.is_tight(row); };
  const auto is_event = [&](Index key) {
    const Sequence& jumps = layout_.jump_rows;
    if (!layout_.is_jump(key)) return is_tight(layout_.stations[key].row);
    return std::none_of(jumps.rows.begin() + jumps.before[key],
                        jumps.rows.begin() + jumps.before[key + 1], is_tight);
  };
  toggled_.clear();
  for (const Index row : changed) {
    const Index key = layout_.key_of_row[row];
    if (is_event(key) == events_.has(key)) continue;
    events_.toggle(key);
    sweep_.forget(key);
    toggled_.push_back(key);
  }
  // An update may only stop at an event that it has swept before, so new ones go together until an
  // old one lies between them.
  std::sort(toggled_.begin(), toggled_.end());
  for (Index first = 0, last = 0; first < count(toggled_); first = ++last) {
    constexpr Index kNear = 256;  // keys
    while (last + 1 < count(toggled_) &&
           toggled_[last + 1] <= std::max(events_.after(toggled_[last]), toggled_[last] + kNear)) {
      ++last;
    }
    sweep_.update(toggled_[first], toggled_[last]);
  }
  return sweep_.dimension();
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
