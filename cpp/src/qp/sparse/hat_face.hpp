#pragma once

#include <memory>
#include <vector>

#include "qp/sparse/blocks.hpp"
#include "qp/sparse/local_face.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// Whether the model is a linear trend with one price for all changes of slope. Its only
// constraint, if any, is to be convex or to be concave.
bool is_even_linear_trend(const Model& model);

// The face of such a trend, in the basis of hat functions. The terms are the points. A point
// outside the working set is a kink, and the trend is linear on the piece between two kinks; the
// two ends count as kinks with the status kIdle. A kink's side is the sign by which the slope
// falls.
//
// The values at the kinks solve tridiagonal equations. Each kink keeps what elimination makes of
// the equations on either side of it, so a pivot is passed on only as far as it changes those.
// The multipliers are the residuals summed twice, and a search by branch and bound finds the first
// to meet its bound, without reading most of a long piece.
class HatFace final : public LocalFace {
 public:
  explicit HatFace(const Model& model);

  [[nodiscard]] PrimalDual solve(Real lambda) override;
  bool move_to(Real lambda, Monitor& monitor) override;
  bool start() override;
  void release(Index term) override;
  bool bind(Index term) override;
  [[nodiscard]] bool is_tight(Index term, Real lambda) const override;

 private:
  // The equation mass * value = moment.
  struct Equation {
    Real mass = 0;
    Affine moment;
  };
  struct Kink {
    Index previous = -1, next = -1;  // a point that has an event knows its previous kink too
    Equation from_left, from_right;
    Affine value;
    // These belong to the piece that begins here.
    LineSums sums;
    Real curvature = 0;
    Index leaving = -1;  // the point with the first event
    Status leaving_side = kUpper;
  };
  // What the search knows at a point. The multiplier is base + lambda * slope, and the two slacks
  // are price - slope and price + slope. They are kept apart, since one vanishes at each kink.
  struct Probe {
    Affine value;
    Real base, upper_slack, lower_slack;
    double noise;
  };

  [[nodiscard]] bool allows(Status side) const { return only_side_ != opposite(side); }
  void write_rows(Index point, Real multiplier, Real lambda, PrimalDual& out) const;

  [[nodiscard]] Real width(Index piece) const;
  [[nodiscard]] Real pull(Index piece) const;
  bool pass_right(Index piece);
  bool pass_left(Index piece);
  void find_value(Index kink);
  void find_values();
  void link_kinks();
  void update(Index first, Index last);
  template <class Visit>
  void for_each_value(Index piece, Real lambda, Visit visit) const;
  void find_multipliers(Index piece, Real lambda, std::vector<Real>& out) const;

  Index add_kinks(Index piece, Real lambda, std::vector<Real>& work);
  bool remove_kinks(Real lambda, std::vector<Real>& before);

  [[nodiscard]] Affine fall_of_slope(Index kink) const;
  [[nodiscard]] double size_of(Index piece) const;
  [[nodiscard]] double kink_noise(Index kink) const;
  void find_joining(Index kink);
  void find_leaving(Index piece);
  void search(Index block, const Probe& first, const Probe& last);
  [[nodiscard]] Real excess(const Probe& probe, Status side) const;
  [[nodiscard]] bool may_leave(const BlockTree::Block& block, const Probe& first, const Probe& last,
                               Status side) const;

  const Model& model_;
  const Series series_;
  const std::vector<double>& points_;
  const Index end_;         // the last point
  const double price_;      // of a unit change of slope
  const Status only_side_;  // that a kink may have; kIdle if it may have either
  double typical_size_;
  std::vector<Kink> kinks_;
  std::unique_ptr<BlockTree> blocks_;  // only a walk needs them

  // The state of a search within one piece.
  struct {
    Real lambda;
    Index point;
    Status side;
    double noise_per_mass;
  } found_{};
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
