#pragma once

#include <memory>
#include <vector>

#include "base/buffer.hpp"
#include "problem/design.hpp"

namespace quantilepath::detail {

// One problem in the solver's units: a design, which others may share, with the targets and the
// costs of its rows. A typical response and the largest weight are both about 1.
class Programme : public RowLayout {
 public:
  Programme(const Problem& problem, Purpose purpose, Monitor& monitor);

  [[nodiscard]] const SharedDesign& shared_design() const { return shared_design_; }
  [[nodiscard]] Offset begin(Index row) const { return design.begin(row); }
  [[nodiscard]] Offset end(Index row) const { return design.end(row); }
  [[nodiscard]] Index entries(Index row) const { return design.entries(row); }
  // A unit row is a penalty, constraint or artificial row with one entry. This is the column of
  // that entry, or -1 for any other row.
  [[nodiscard]] Index unit_column(Index row) const {
    return !is_observation(row) && entries(row) == 1 ? design.sparse.indices[begin(row)] : -1;
  }

  [[nodiscard]] double target_of(Index row) const { return is_artificial(row) ? 0 : target[row]; }
  [[nodiscard]] double level(Index row) const { return row_tau.empty() ? tau : row_tau[row]; }
  // For a penalty row with one entry, the value of its coefficient at which it costs nothing, in
  // the user's units.
  [[nodiscard]] double center(Index row) const {
    return penalty_center.empty() ? 0 : penalty_center[row - first_penalty];
  }
  // Whether the constraints rule out that all coefficients are zero.
  [[nodiscard]] bool excludes_zero() const;
  // The least magnitude above `floor` among the targets of the penalties and constraints; infinite
  // if there is none.
  [[nodiscard]] double least_bound_above(double floor) const;

  // Conversions between these units and the user's.
  [[nodiscard]] double coefficient_unit(Index column) const {
    return design.column_scale[column] * response_unit;
  }
  [[nodiscard]] double loss_unit() const { return weight_unit * response_unit; }
  [[nodiscard]] double lambda_unit() const { return weight_unit / design.penalty_unit; }

  // The constructor works these out before the design, whose scales depend on the weights.
  double weight_unit = 1;
  Buffer<double> weight;  // of each row but the artificial ones; it multiplies the row's cost

 private:
  SharedDesign shared_design_;

 public:
  const Design& design;
  Buffer<double> target;  // of each row but the artificial ones
  double tau;  // if rows have levels of their own, a typical one, which only guides the starts
  // Each of these is empty if the problem has none.
  std::vector<double> row_tau;
  std::vector<double> linear;  // the linear term's gradient in theta
  std::vector<double> penalty_center;
  std::vector<double> ridge;  // the penalty has the further term sum ridge_j theta_j^2 / 2

  std::vector<double> user_y;  // kept only for a path, which must be able to give its problem back
  double response_centre = 0;
  double response_unit = 1;
  double mean_weight = 1;
  // The least of the bounds that are not zero, which sets how finely the constraints must hold.
  double least_bound = 0;

 private:
  [[nodiscard]] Buffer<double> scaled_weights(const VectorView& given) const;
  [[nodiscard]] SharedDesign design_for(const Problem& problem, Purpose purpose,
                                        Monitor& monitor) const;
  void weigh_penalties_and_constraints();
  void read_levels(const VectorView& levels);
  void read_linear_term(const VectorView& given);
  void read_ridge(const VectorView& given);
  void read_centers(const VectorView& centers);
  void read_targets(const Problem& problem);
};

}  // namespace quantilepath::detail
