#pragma once

#include "lp/simplex/multipliers.hpp"
#include "lp/spline/blocks.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The multipliers of a trend filter. An update to a whole block of differences waits, as a
// polynomial. The block is scored by an upper bound until that bound is the best score, and only
// then is it updated.
class SplineMultipliers final : public Multipliers {
 public:
  SplineMultipliers(const Model& model, Index positions);

  void reset(double constant_scale, double slope_scale) override;
  void swap(Index first, Index second) override;
  void price(Pricing pricing, Real parameter, Index tracked) override;
  [[nodiscard]] std::optional<Leaving> best() override;
  void subtract(const Expansion& expansion, const Affine<Real>& change) override;
  void rescore(const Expansion& expansion) override;
  void catch_up(Index position) override;

 private:
  struct Block {
    Index family = 0;
    Affine<Polynomial> waiting{Polynomial::Zero(), Polynomial::Zero()};
    bool is_waiting = false;
    bool is_changed = false;  // other than by what waits
    bool is_touched = false;
    // The parameter at the last exact scoring, the block's least margin then, and a bound on that
    // margin's slope.
    Real parameter = 0;
    Real margin = 0;
    Real slope = 0;
  };

  // The blocks of one sequence of rows, which are numbered on from those of the sequences before.
  struct Family {
    Blocks blocks;
    Index first_block;
    bool is_shape;
  };

  void add_family(const Model& model, const Sequence& sequence);
  void subtract_spline(const Family& family, const Spline& spline, const Affine<Real>& change);
  void touch(Index block);
  void apply_waiting(Index block);
  void score_exactly(Index block);
  [[nodiscard]] Real score_bound(Index block) const;

  Index first_;  // the first position that is in a block
  const TrendLayout& layout_;
  std::vector<Family> families_;
  std::vector<Block> state_;
  std::vector<Index> touched_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
