#include "simplex/general_residuals.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

GeneralResiduals::GeneralResiduals(const Model& model)
    : Residuals(model),
      screen_(model, states, lanes_),
      reader_(model),
      products_(model.first_anchor - model.screened_rows, Real{0}),
      touched_(model.by_column.entries() + 1) {}

void GeneralResiduals::fill_lanes(const Edge& edge) {
  screen_.measure(edge.direction);
  scatter(edge.direction);
  if (kIsExtended) drop_rounded_rates(edge);
  rank_lanes(0, edge.orientation, edge.least_rate);
}

// Extended precision resolves rates that only the rounding of the data has caused. They would tell
// collinear columns apart, and let a redundant constraint block.
void GeneralResiduals::drop_rounded_rates(const Edge& edge) {
  const Direction& direction = edge.direction;
  for (Index lane = edge.may_be_flat ? 0 : lanes_.screened; lane < lanes_.size; ++lane) {
    const Index row = lanes_.row[lane];
    const bool is_redundant = model_.is_constraint(row) && !model_.has_fine_scales;
    if (!is_redundant && !edge.may_be_flat) continue;
    double terms = direction.largest;
    if (model_.has_fine_scales && model_.is_structural(row)) {  // its entries are graded
      terms = 0;
      reader_.read(row, direction.columns.data(), direction.size, [&](Index k, double value) {
        terms += std::abs(value * rounded(direction.values[k]));
      });
    }
    const double share = is_redundant ? kRoundedData : kDataRounding;
    if (abs(lanes_.rate[lane]) < share * terms) lanes_.rate[lane] = 0;
  }
}

// Written without branches on the data, which are unpredictable here.
void GeneralResiduals::scatter(const Direction& direction) {
  const SparseMatrix& columns = model_.by_column;
  const Index first_row = model_.screened_rows;
  Real* products = products_.data();
  Index* touched = touched_.data();
  Index size = 0;
  for (Index k = 0; k < direction.size; ++k) {
    const Index column = direction.columns[k];
    const Real value = direction.values[k];
    const Offset end = columns.end(column);
    for (Offset at = columns.begin(column); at < end; ++at) {
      const Index index = columns.indices[at] - first_row;
      touched[size] = index;
      size += products[index] == 0 ? 1 : 0;
      products[index] += value * columns.values[at];
    }
  }

  // A row whose terms have cancelled is not moved, and may be listed twice.
  lanes_.reserve(lanes_.screened + size + 1);
  Index lane = lanes_.screened;
  for (Index at = 0; at < size; ++at) {
    const Index row = touched[at] + first_row;
    const Real product = std::exchange(products[touched[at]], Real{0});
    lanes_.row[lane] = row;
    lanes_.rate[lane] = product;
    lane += static_cast<Index>(product != 0) & states.status[row];
  }
  lanes_.size = lane;
  for (lane = lanes_.screened; lane < lanes_.size; ++lane) {
    lanes_.sign[lane] = states.status[lanes_.row[lane]];
    lanes_.slack[lane] = states.slack[lanes_.row[lane]];
  }
}

bool GeneralResiduals::try_step(const Edge& edge, Real length) {
  if (screen_.try_step(edge.direction, edge.orientation * length)) return true;
  fill_lanes(edge);
  return false;
}

void GeneralResiduals::move_slacks(const Edge& /*edge*/, const Step& step, Index leaving) {
  if (entering_lane_ < lanes_.screened) screen_.release(entering_lane_, step.entering);
  lower_slacks(0, step.length);
  for (Index lane = lanes_.screened; lane < lanes_.size; ++lane) {
    if (lane != entering_lane_) store(lanes_.row[lane], lanes_.slack[lane], 1);
  }
  if (model_.is_anchor(leaving)) return;
  const Real opened =
      step.length > states.tie_after(step.length) ? step.length : states.infinitesimal();
  leaving < model_.screened_rows ? screen_.add(leaving, opened) : store_leaving(leaving, opened, 1);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
