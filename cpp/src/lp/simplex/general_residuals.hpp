#pragma once

#include <functional>
#include <memory>

#include "lp/simplex/observation_screen.hpp"
#include "lp/simplex/residuals.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The residuals of any model. The first slots of the candidates hold the row screen's working set.
// The rows that are not screened follow, found through the columns that the direction moves.
class GeneralResiduals final : public Residuals {
 public:
  using ScreenMaker = std::function<std::unique_ptr<ObservationScreen>(RowStates&, Candidates&)>;

  // The observations go through a RowScreen, unless another screen is given.
  explicit GeneralResiduals(const Model& model, const ScreenMaker& make_screen = {});

  void set_optimism(double optimism) override { screen_->set_optimism(optimism); }
  [[nodiscard]] bool has_missed_rows() const override { return screen_->has_missed_rows(); }

 private:
  void forget_candidates() override { screen_->reset(); }
  void fill_candidates(const Edge& edge) override;
  bool try_step(const Edge& edge, Real length) override;
  [[nodiscard]] bool holds_all_rows() const override { return screen_->holds_all_rows(); }
  void move_slacks(const Edge& edge, const Step& step, Index leaving) override;

  Offset scatter(const Direction& direction);
  void gather(const Edge& edge, Offset entries);
  void gather_unit_rows(const Edge& edge);
  void take_product(const Edge& edge, Index row);
  void add_candidate(const Edge& edge, Index row, Real product);
  void add_pack(Index row, const Pack& products);
  void drop_redundant_constraints(const Edge& edge);

  std::unique_ptr<ObservationScreen> screen_;
  // Each unscreened row's product with the direction. All are zero outside `fill_candidates`.
  std::vector<Real> products_;
  // Whether each unscreened row has one entry, as under a lasso. Its product is then no sum.
  bool are_all_unit_rows_ = true;
  // Whether a degenerate row is known to stop the step, which is then too short to change any real
  // slack.
  bool is_stopped_ = false;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
