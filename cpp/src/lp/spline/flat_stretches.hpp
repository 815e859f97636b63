#pragma once

#include <vector>

#include "lp/spline/events.hpp"
#include "lp/spline/row_polynomials.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Keeps the inside of a long run of basic shape constraints out of the events.
//
// Along such a run the fit is flat or straight, yet each point has a constraint that holds it and a
// degenerate knot, with a jump of zero, that frees it again. Those two cancel: the basis spans the
// same rows with that knot's difference in place of the constraint. So both events are left out,
// and the constraint is called *sealed*. Its multiplier is a sum over the earlier rows, as a jump
// row's is.
//
// With q = order + 1 - degree, difference i - q combines constraints i - q to i. The sum is right
// for those if every difference that covers them is nonbasic, so constraint i is sealed once i - 2q
// to i + q are basic.
class FlatStretches {
 public:
  // The keys whose events have changed, if first <= last.
  struct Change {
    Index first, last;

    void include(Index key) {
      first = std::min(first, key);
      last = std::max(last, key);
    }
  };

  // `rows` is the basis, by position.
  FlatStretches(const Model& model, const std::vector<Index>& rows, Events& events);

  // Call this when the events have been rebuilt, with nothing sealed.
  void forget() { std::fill(is_sealed_.begin(), is_sealed_.end(), 0); }
  void seal_all();
  void unseal_all();
  // Call the first after a row has entered the basis, and the second before one leaves.
  void seal_around(Index row, Change& change);
  void unseal_around(Index row, Change& change);

  // Whether a sealed constraint's difference covers this constraint, whose multiplier is then a sum
  // over the earlier rows too.
  [[nodiscard]] bool precedes_sealed(Index row) const;

 private:
  [[nodiscard]] Index reach(Index row) const { return layout_.order + 2 - model_.entries(row); }
  [[nodiscard]] bool is_shape(Index row) const {
    return layout_.has_shape && model_.is_constraint(row) && model_.entries(row) > 1 &&
           reach(row) > 0;
  }
  [[nodiscard]] bool is_sealed(Index row) const {
    return is_sealed_[row - model_.first_constraint] != 0;
  }
  // Whether `other` is basic, and the same constraint as `row` but so many points further on.
  [[nodiscard]] bool continues(Index row, Index other) const;
  void try_to_seal(Index row, Change& change);
  void toggle(Index row, Change& change);

  const Model& model_;
  const TrendLayout& layout_;
  const std::vector<Index>& rows_;
  Events& events_;
  std::vector<std::uint8_t> is_sealed_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
