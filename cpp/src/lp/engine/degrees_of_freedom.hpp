#pragma once

#include <memory>

#include "lp/basis/rank_tracker.hpp"
#include "lp/simplex/simplex.hpp"
#include "lp/spline/spline_degrees.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The degrees of freedom of a vertex: the columns, less the flat directions and the rank of the
// tight penalties and constraints.
//
// If the basic ones span the others, as they do for continuous y, that is the number of basic
// observations. Otherwise their rank is kept in a rank tracker, which holds as many of them as are
// independent. Third and higher differences make rank trackers ill-conditioned, so with those the
// vertex's own basis is asked each time, as it is for a first vertex with few degrees.
class DegreesOfFreedom {
 public:
  explicit DegreesOfFreedom(Simplex& simplex);

  Index degrees();
  // Call this at a vertex whose degrees are not wanted, before leaving it.
  void watch();

 private:
  [[nodiscard]] bool is_degenerate(Index row) const {
    return simplex_.states().status[row] != kBasic && simplex_.residuals().is_tight(row);
  }

  Index degrees_of_trend();
  Index rank_of_ties();
  void build();
  void follow_changes();
  void remove(Index row);

  Simplex& simplex_;
  const Model& model_;
  double noise_;
  Expansion expansion_;
  bool ties_are_spanned_ = true;
  bool can_track_rank_ = true;
  Random random_;
  std::unique_ptr<SplineDegrees> spline_;
  std::unique_ptr<RankTracker> rank_tracker_;
  std::vector<std::uint8_t> is_tight_;  // as far as the rank tracker has been told
  std::vector<Index> changed_, touched_;
  std::vector<Real> product_;
  Index rank_ = 0;
  Index dependent_ = 0;  // tight rows that the rank tracker does not hold
  Index flat_ = 0;
  Index tie_rank_ = 0;
  Offset ranked_at_ = -1;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
