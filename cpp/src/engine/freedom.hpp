#pragma once

#include <memory>

#include "basis/frame.hpp"
#include "simplex/simplex.hpp"
#include "spline/spline_freedom.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The degrees of freedom of a vertex: the columns, less the flat directions and the rank of the
// tight penalties and constraints.
//
// If the basic ones span the others, as they do for continuous y, that is the number of basic
// observations. Otherwise their rank is kept in a frame, which holds as many of them as are
// independent. Third and higher differences make frames ill-conditioned, so with those the vertex's
// own basis is asked each time, as it is for a first vertex with few degrees.
class Freedom {
 public:
  explicit Freedom(Simplex& simplex);

  Index degrees();
  // Call this at a vertex whose degrees are not wanted, before leaving it.
  void watch();

 private:
  [[nodiscard]] bool is_tied(Index row) const {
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
  bool can_frame_ = true;
  Random random_;
  std::unique_ptr<SplineFreedom> spline_;
  std::unique_ptr<Frame> frame_;
  std::vector<std::uint8_t> is_tight_;  // as far as the frame has been told
  std::vector<Index> changed_, touched_;
  std::vector<Real> product_;
  Index rank_ = 0;
  Index dependent_ = 0;  // tight rows that the frame does not hold
  Index flat_ = 0;
  Index tie_rank_ = 0;
  Offset ranked_at_ = -1;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
