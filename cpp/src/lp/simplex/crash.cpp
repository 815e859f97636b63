// The crash: from any theta to a first basis, made of the rows that it fits exactly and of
// artificial rows for the rest.
#include "lp/simplex/simplex.hpp"
#include "rows/row_chunk.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

// Puts each observation on the side of its residual. Those with none take random sides that about
// balance, and are returned if `lists_tight_rows`.
std::vector<Index> place_observations(const Model& model, const Vector& theta, const Vector& tilt,
                                      bool lists_tight_rows, RowStates& states) {
  std::vector<Index> tight;
  const auto chance_of_lower = [&](Index row) {
    return tilt.size() == 0 ? model.level(row) : 0.5 + rounded(dot(model, row, tilt));
  };
  for (RowChunk chunk(model, 1, theta); chunk.advance();) {
    Status* status = &states.status[chunk.row(0)];
    for (Index k = 0; k < chunk.size(); ++k) {
      const Real residual = chunk.residuals()[k];
      bool is_upper = residual > 0;
      if (!(abs(residual) > states.tie)) {
        is_upper = states.random.uniform() > chance_of_lower(chunk.row(k));
        if (lists_tight_rows && chunk.weights()[k] > 0) tight.push_back(chunk.row(k));
      }
      status[k] =
          static_cast<Status>(chunk.weights()[k] > 0 ? 2 * static_cast<int>(is_upper) - 1 : kIdle);
    }
  }
  return tight;
}

// Likewise, and adds those with no residual to `tight`.
void place_penalties_and_constraints(const Model& model, const Costs& costs, const Vector& theta,
                                     RowStates& states, std::vector<Index>& tight) {
  for (Index row = model.first_penalty; row < model.first_artificial; ++row) {
    const Affine<double> width = costs.of<double>(model, row).width();
    if (width.constant == 0 && width.slope == 0) continue;
    const Real residual = model.target[row] - dot(model, row, theta);
    const bool is_tight = abs(residual) <= states.tie;
    if (is_tight) tight.push_back(row);
    if (model.is_constraint(row)) {
      const bool is_violated =
          !is_tight && residual > feasibility_tolerance(model, row, theta, states);
      states.status[row] = is_violated ? kUpper : kLower;
    } else {
      const Status side = residual > 0 ? kUpper : kLower;
      states.status[row] = is_tight ? kSuperbasic : side;
    }
  }
}

void make_tight_rows_superbasic(const Model& model, const Start& start, const Vector& theta,
                                RowStates& states) {
  states.superbasic = start.multipliers;
  for (Index row = 0; row < count(start.multipliers); ++row) {
    // Constraints that leave no room between them, as the halves of an equality, can have any
    // multipliers that cancel. Huge ones would drown the rest in rounding.
    if (model.is_constraint(row) && start.multipliers[row] > model.first_penalty) continue;
    if (start.multipliers[row] != 0 &&
        abs(model.target[row] - dot(model, row, theta)) <= states.wrong_side()) {
      states.status[row] = kSuperbasic;
    }
  }
}

bool is_multiple(const Model& model, Index row, double ratio, Index other) {
  bool is_alike = model.entries(row) == model.entries(other);
  for (Offset at = model.begin(row), from = model.begin(other); is_alike && at < model.end(row);
       ++at, ++from) {
    is_alike = model.design.sparse.indices[at] == model.design.sparse.indices[from] &&
               std::abs(model.design.sparse.values[at] - ratio * model.design.sparse.values[from]) <
                   kSameRow;
  }
  return is_alike;
}

// A penalty that repeats a constraint, as the lasso does with a sign constraint, is linear where
// that constraint holds. Returns its side there, or kSuperbasic for any other penalty.
Status constrained_side(const Model& model, Index row) {
  const SparseMatrix& rows = model.by_column;
  const Index column = model.design.sparse.indices[model.begin(row)];
  for (Offset at = rows.end(column) - 1; model.is_constraint(rows.indices[at]); --at) {
    const double ratio = rows.values[at] / model.design.sparse.values[model.begin(row)];
    if (model.target[rows.indices[at]] == ratio * model.target[row] &&
        is_multiple(model, rows.indices[at], ratio, row)) {
      return ratio > 0 ? kLower : kUpper;
    }
  }
  return kSuperbasic;
}

// By column, the entries of the widest penalty row over it that is wider than a first difference.
// Empty if there is no such row.
std::vector<Index> widths_of_higher_differences(const Model& model) {
  std::vector<Index> widths;
  for (Index row = model.first_penalty; row < model.first_constraint; ++row) {
    if (model.entries(row) <= 2) continue;
    widths.resize(model.columns);
    for_each_entry(model, row, [&](Index column, double) {
      widths[column] = std::max(widths[column], model.entries(row));
    });
  }
  return widths;
}

// The tight rows that are worth a place in the basis. A constraint with fewer entries than the
// width at its first column is not.
std::vector<Index> basis_candidates(const Model& model, std::vector<Index> tight,
                                    const std::vector<Index>& widths, RowStates& states) {
  const auto is_passed_over = [&](Index row) {
    if (model.is_constraint(row)) {
      return !widths.empty() && model.entries(row) > 0 &&
             model.entries(row) < widths[model.design.sparse.indices[model.begin(row)]];
    }
    // A penalty row that already has a side can stay out of the basis at no cost in pivots.
    return !model.is_observation(row) && states.status[row] != kSuperbasic;
  };
  for (const Index row : tight) {
    if (states.status[row] == kSuperbasic) states.status[row] = constrained_side(model, row);
  }
  tight.erase(std::remove_if(tight.begin(), tight.end(), is_passed_over), tight.end());
  return tight;
}

// Before a fused piece can move, each of its basic lasso rows must leave by a pivot of its own,
// while superbasic ones are all crossed in one step. So a lasso row stays out of the basis if its
// bound is too small to balance the multiplier of one observation.
void drop_light_unit_rows(const Model& model, const Costs& costs, double parameter,
                          std::vector<Index>& tight) {
  if (!model.design.reads_single_columns || model.design.difference_order == 0) return;
  const double pull = model.mean_weight * costs.observation.width().at(parameter) / 2;
  const auto is_light = [&](Index row) {
    return model.unit_column(row) >= 0 && costs.of<double>(model, row).upper.at(parameter) < pull;
  };
  tight.erase(std::remove_if(tight.begin(), tight.end(), is_light), tight.end());
}

}  // namespace

void Simplex::start_at(const Start& start, const Costs& costs) {
  monitor_.look();
  theta_ = to_reals(start.theta);
  if (!start.basis.empty()) {
    basis_->crash(start.basis);
    refine();
  }
  set_tie_tolerance(largest_magnitude(theta_));
  RowStates& states = residuals_->states;
  // A warm start is a vertex only to double precision, whatever the precision of the solver.
  const bool is_rounded_vertex = kIsExtended && start.is_warm && !model_.plan.has_fine_scales;
  if (is_rounded_vertex) states.tie = kRoundedData * (1 + theta_magnitude_);
  states.status.assign(model_.rows, kIdle);
  const bool is_sparse = model_.plan.is_sparse();
  const bool takes_observations =
      start.is_warm && (is_sparse || model_.plan.basis == BasisKind::kDense);
  std::vector<Index> tight =
      place_observations(model_, theta_, to_reals(start.tilt), takes_observations, states);
  place_penalties_and_constraints(model_, costs, theta_, states, tight);

  if (start.basis.empty()) {
    // At a constant start, both the higher differences and the shape constraints are tight. Most of
    // the differences are still tight at the optimum, so they are the better basis.
    const std::vector<Index> widths =
        is_sparse && !start.is_warm ? widths_of_higher_differences(model_) : std::vector<Index>();
    tight = basis_candidates(model_, std::move(tight), widths, states);
    drop_light_unit_rows(model_, costs, rounded(parameter_), tight);
    basis_->crash(tight);
    if (!widths.empty()) estimate_edge_lengths();
  }
  make_tight_rows_superbasic(model_, start, theta_, states);
  for (const Index row : basis_->rows()) {
    if (row != kVacant) states.status[row] = kBasic;
  }
}

// Steepest-edge pricing starts with weights of 1, but the edges of higher differences are far
// longer. The expansion of a vector of random signs holds its product with each edge, and the mean
// square of that product is the edge's squared length.
void Simplex::estimate_edge_lengths() {
  constexpr int kProbes = 4;
  Vector squares = Vector::Zero(model_.columns);
  combination_.resize(model_.columns);
  for (int probe = 0; probe < kProbes; ++probe) {
    for (Index column = 0; column < model_.columns; ++column) {
      const double sign = residuals_->states.random.uniform() < 0.5 ? 1 : -1;
      combination_[column] = {model_.first_artificial + column, sign};
    }
    basis_->solve_transposed_for(combination_, overlap_);
    for_each_position(overlap_,
                      [&](Index at) { squares[at] += overlap_.values[at] * overlap_.values[at]; });
  }
  multipliers_->set_edge_lengths((squares / Real{kProbes}).cwiseMax(Real{1}));
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
