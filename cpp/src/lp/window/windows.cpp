#include "lp/window/windows.hpp"

#include "lp/engine/walk.hpp"
#include "lp/simplex/general_residuals.hpp"
#include "lp/window/row_window.hpp"

namespace quantilepath::detail {
namespace standard {
namespace {

// The column screen, with a window on the observations too. Sparse observations have none, since
// few of them move with each column.
class Window final : public ColumnScreen {
 public:
  Window(Simplex& simplex, TableauBasis& basis, RowWindow* rows)
      : ColumnScreen(simplex), basis_(basis), rows_(rows) {}

  void price(Pricing pricing, Real parameter) override {
    const Sizes suited = sizes();
    if (rows_ == nullptr) {
      basis_.track_rows({});
    } else {
      rows_->renew(simplex_.theta(), suited.block,
                   window_among(simplex_.model().first_penalty, suited.block));
    }
    ColumnScreen::price(pricing, parameter);
    parameter_ = parameter;
    pivots_left_ = suited.block;
  }

  [[nodiscard]] bool is_active() const override { return true; }
  [[nodiscard]] bool is_block_full() const override { return pivots_left_ == 0; }

  void note_breakpoint(Real parameter, Index entering) override {
    if (ColumnScreen::is_active()) ColumnScreen::note_breakpoint(parameter, entering);
    if (rows_ != nullptr) rows_->note_vertex(simplex_.theta(), simplex_.direction(), parameter);
    parameter_ = parameter;
    --pivots_left_;
  }

  std::optional<Index> verify() override {
    const std::optional<Index> column = ColumnScreen::verify();
    const std::optional<Index> row =
        rows_ == nullptr ? std::nullopt : rows_->verify(simplex_.theta(), parameter_);
    if (row && column) return std::min(row, column);
    return row ? row : column;
  }

 private:
  // The more observations there are to check, the longer that is put off.
  [[nodiscard]] Sizes sizes() const override {
    const Model& model = simplex_.model();
    const double checked = rows_ == nullptr ? 0 : model.first_penalty;
    constexpr double kShortestBlock = 64;
    constexpr double kLongestBlock = 768;
    const double block =
        std::clamp(0.7 * basis_.first_optional() + 0.03 * checked, kShortestBlock, kLongestBlock);
    return {static_cast<Index>(block), window_among(model.columns, block), 1};
  }

  // Multipliers and residuals move like random walks, so the window grows as the root of the block.
  // The more there are to choose among, the more a miss costs, and the wider the margin.
  [[nodiscard]] double window_among(double all, double block) const {
    const double general = std::max(basis_.first_optional(), 1);
    return std::sqrt(block * general) * (0.6 + 0.25 * std::log1p(all / general));
  }

  TableauBasis& basis_;
  RowWindow* rows_;
  double parameter_ = 0;
  Index pivots_left_ = 0;
};

void walk(const Model& model, const Objective& objective, Monitor& monitor, Recorder& recorder,
          Recorder::Mark& verified) {
  auto owned_basis = std::make_unique<TableauBasis>(model, monitor);
  TableauBasis& basis = *owned_basis;
  RowWindow* rows = nullptr;
  const auto make_window = [&](RowStates& states, Candidates& candidates) {
    auto window = std::make_unique<RowWindow>(model, basis, states, candidates, monitor);
    rows = window.get();
    return window;
  };
  const bool has_row_window = model.plan.packs_rows && model.plan.screens_rows;
  auto residuals = has_row_window ? std::make_unique<GeneralResiduals>(model, make_window)
                                  : std::make_unique<GeneralResiduals>(model);
  Simplex simplex(model,
                  {std::move(owned_basis), std::move(residuals),
                   std::make_unique<Multipliers>(model.columns, 0)},
                  monitor);
  Window window(simplex, basis, rows);
  simplex.restore(status_after(recorder.record, verified.log_size));
  simplex.set_costs(objective.costs, verified.parameter);
  Walk(simplex, window, recorder, verified).run({}, true);
}

}  // namespace
}  // namespace standard

void walk_in_windows(const Model& model, const Objective& objective, Monitor& monitor,
                     Recorder& recorder, Recorder::Mark& verified) {
  standard::walk(model, objective, monitor, recorder, verified);
}

}  // namespace quantilepath::detail
