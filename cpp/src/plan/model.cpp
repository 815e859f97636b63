#include "plan/model.hpp"

namespace quantilepath::detail {

Model::Model(const Problem& problem, Purpose purpose, Monitor monitor, double lambda,
             const Overrides& overrides)
    : Programme(problem, purpose, monitor), plan(choose_plan(*this, purpose, lambda, overrides)) {
  require(ridge.empty() || purpose == Purpose::kSquares,
          "this call takes no ridge; a path with one comes from ridge::fit_path");
  monitor.look();
  index_by_column();
}

Model::Model(Programme programme, Plan its_plan)
    : Programme(std::move(programme)), plan(std::move(its_plan)) {
  index_by_column();
}

void Model::index_by_column() {
  screened_rows = plan.screens_rows ? first_penalty : 0;
  const Index first = screened_rows - dense_rows;
  const Index last = first_artificial - dense_rows;
  by_column.transpose(design.sparse, first, last, screened_rows, columns);
  if (plan.tails.empty()) return;
  Compressed<Tail> transposed;
  transposed.transpose({design.sparse.starts, design.sparse.indices, plan.tails}, first, last,
                       screened_rows, columns);
  tails_by_column = std::move(transposed.values);
}

Model without_row_screen(Model model) {
  Plan plan = std::move(model.plan);
  plan.screens_rows = false;
  return {std::move(static_cast<Programme&>(model)), std::move(plan)};
}

}  // namespace quantilepath::detail
