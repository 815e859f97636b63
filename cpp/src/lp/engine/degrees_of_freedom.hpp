#pragma once

#include <memory>

#include "lp/basis/rank_tracker.hpp"
#include "lp/simplex/simplex.hpp"
#include "lp/spline/spline_degrees.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The degrees of freedom of a vertex: df = columns - flat directions - rank(𝓐, 𝓑, equalities),
// where 𝓐 is the set of penalty rows at zero and 𝓑 the set of binding inequalities.
//
// If the basic rows among those span the others, as they do for continuous y, df is the number of
// basic observations, which is then |𝓔|. Otherwise the rank is kept in a rank tracker, which holds
// as many of the rows as are independent. Third and higher differences make a rank tracker
// ill-conditioned, so with those the rank is found from the vertex's own basis each time. So it is
// for a first vertex with few degrees.
class DegreesOfFreedom {
 public:
  explicit DegreesOfFreedom(Simplex& simplex);

  Index degrees();
  // Call this before leaving a vertex at which `degrees` was not called.
  void watch();

 private:
  [[nodiscard]] bool is_degenerate(Index row) const {
    return simplex_.states().status[row] != kBasic && simplex_.residuals().is_tight(row);
  }

  Index degrees_of_trend();
  Index rank_of_degenerate_rows();
  void build();
  void follow_changes();
  void remove(Index row);

  Simplex& simplex_;
  const Model& model_;
  double noise_;
  Expansion expansion_;
  bool basis_spans_degenerate_rows_ = true;
  bool can_track_rank_ = true;
  Random random_;
  std::unique_ptr<SplineDegrees> spline_;
  std::unique_ptr<RankTracker> rank_tracker_;
  std::vector<std::uint8_t> is_tight_;  // by row, as last told to the rank tracker
  std::vector<Index> changed_, touched_;
  std::vector<Real> product_;
  Index rank_ = 0;
  Index dependent_ = 0;  // tight rows that the rank tracker does not hold
  Index flat_directions_ = 0;
  Index degenerate_rank_ = 0;
  Offset ranked_at_ = -1;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
