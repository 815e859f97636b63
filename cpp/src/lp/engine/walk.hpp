#pragma once

#include "lp/engine/boundary.hpp"
#include "lp/engine/coefficients.hpp"
#include "lp/engine/degrees_of_freedom.hpp"
#include "lp/engine/engine.hpp"
#include "lp/engine/held_out_loss.hpp"
#include "lp/simplex/column_screen.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Follows a path by the parametric simplex method of Gass and Saaty (in tau, that of Koenker and
// d'Orey): it lowers the parameter until a basic multiplier meets its bound, pivots there, and goes
// on. At each checkpoint the vertex is recomputed from the data and verified.
class Walk {
 public:
  // The simplex must be at the optimum for the recorder's parameter, or restored to its basis.
  Walk(Simplex& simplex, ColumnScreen& screen, Recorder& recorder, Recorder::Mark& verified);

  // Returns whether the path is complete.
  bool run(Pause pause, bool is_restored);

 private:
  void repair();
  bool leap_past(Real parameter, const Leaving& leaving, const Step& step);
  [[nodiscard]] Real breakpoint_of(const Leaving& leaving) const;
  std::optional<Step> first_block(Real parameter, const Leaving& leaving, bool takes_any_pivot);
  void pivot_or_checkpoint(Real parameter, const Leaving& leaving);
  void pivot_at(Real parameter, const Leaving& leaving);
  void set_parameter(Real parameter);
  void require_no_jump(Real gain) const;
  void close_segment();
  Returned returned();
  [[nodiscard]] bool is_checkpoint_due() const;
  [[nodiscard]] bool is_fleeting(Real next) const;
  bool verify_columns();
  void checkpoint();
  bool is_optimal();
  void mark_verified();
  void recompute_and_verify(std::optional<Affine<Real>> tracked);

  Simplex& simplex_;
  ColumnScreen& screen_;
  Recorder& recorder_;
  Recorder::Mark& verified_;
  DegreesOfFreedom degrees_of_freedom_;
  Coefficients coefficients_;
  Boundary boundary_;
  std::unique_ptr<HeldOutLoss> held_out_;  // null unless the recorder asks for it

  Real parameter_;
  std::vector<Recorder::Mark> block_;  // a mark before each pivot that is not yet verified
  Real verified_loss_ = 0;
  Real verified_parameter_ = 0;  // zero until the walk reaches a finite one
  Offset idle_rounds_ = 0;       // since the parameter last fell
  bool is_cut_short_ = false;    // by the limit on df
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
