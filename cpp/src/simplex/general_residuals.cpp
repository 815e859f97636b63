#include "simplex/general_residuals.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

GeneralResiduals::GeneralResiduals(const Model& model)
    : Residuals(model),
      screen_(model, states, lanes_),
      lane_of_row_(model.first_anchor - model.screened_rows, -1) {}

void GeneralResiduals::fill_lanes(const Edge& edge) {
  screen_.measure(edge.direction);
  scatter(edge.direction);
  rank_lanes(0, edge.orientation, edge.least_rate);
}

void GeneralResiduals::scatter(const Direction& direction) {
  const SparseMatrix& columns = model_.by_column;
  const Status* status = states.status.data();
  Index* lane_of_row = lane_of_row_.data();
  const Index first_row = model_.screened_rows;
  lanes_.reserve(lanes_.screened + count(lane_of_row_));
  Index* rows = lanes_.row.data();
  Real* rate = lanes_.rate.data();
  Index size = lanes_.screened;
  for (Index k = 0; k < direction.size; ++k) {
    const Index column = direction.columns[k];
    const Real value = direction.values[k];
    for (Offset at = columns.begin(column); at < columns.end(column); ++at) {
      const Index row = columns.indices[at];
      if (!is_nonbasic(status[row])) continue;
      Index& lane = lane_of_row[row - first_row];
      if (lane < 0) {
        lane = size++;
        rows[lane] = row;
        rate[lane] = value * columns.values[at];
      } else {
        rate[lane] += value * columns.values[at];
      }
    }
  }
  for (Index lane = lanes_.screened; lane < size; ++lane) {
    lane_of_row[rows[lane] - first_row] = -1;
    lanes_.sign[lane] = status[rows[lane]];
    lanes_.slack[lane] = states.slack[rows[lane]];
  }
  lanes_.size = size;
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
