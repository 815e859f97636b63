#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "model/buffer.hpp"
#include "model/dense_design.hpp"
#include "model/divided_differences.hpp"
#include "model/sparse_matrix.hpp"
#include "model/trend_layout.hpp"
#include "model/validate.hpp"
#include "quantilepath/problem.hpp"

namespace quantilepath::detail {

// A path keeps a copy of its data. A stored one takes them as they are, since its bases were
// chosen for those very numbers.
enum class Use : std::uint8_t { kFit, kPath, kStoredPath, kSquares };

enum class BasisKind : std::uint8_t { kDense, kSchur, kSparse };

// The problem as one kind of row, in units where the tolerances hold.
//
// Row j has entries a_j, a target b_j and a residual b_j - a_j . theta, where theta is the scaled
// coefficients followed by the intercept. The rows are, in order: observations; penalties;
// constraints a_j . theta >= b_j (an equality is two of them); and one anchor for each column,
// a unit row without cost that stands in the basis until a real row replaces it.
//
// All scales are powers of two, so the model is the user's problem exactly, except that a column
// which is constant but for rounding is made constant.
class Model {
 public:
  Model(const Problem& problem, Use use, Monitor monitor = Monitor({}));
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model() = default;

  void visit_problem(const std::function<void(const Problem&)>& visit) const;
  // A lasso at lambda = 1 under the same constraints, whose one observation is all zeros.
  [[nodiscard]] std::unique_ptr<Model> without_data() const;

  // Whether the observations are screened, or found by column. Dense ones must be screened.
  void set_screened(bool is_screened);

  [[nodiscard]] bool is_observation(Index row) const { return row < first_penalty; }
  [[nodiscard]] bool is_constraint(Index row) const {
    return row >= first_constraint && row < first_anchor;
  }
  [[nodiscard]] bool is_anchor(Index row) const { return row >= first_anchor; }
  [[nodiscard]] bool is_structural(Index row) const {
    return row >= first_penalty && row < first_anchor;
  }

  // A sparse row's entries are sparse.indices and sparse.values in [begin, end).
  [[nodiscard]] Offset begin(Index row) const { return sparse.begin(row - dense_rows); }
  [[nodiscard]] Offset end(Index row) const { return sparse.end(row - dense_rows); }
  [[nodiscard]] Index entries(Index row) const { return static_cast<Index>(end(row) - begin(row)); }
  // The one column of a penalty, constraint or anchor that has no other; otherwise -1.
  [[nodiscard]] Index unit_column(Index row) const {
    return !is_observation(row) && entries(row) == 1 ? sparse.indices[begin(row)] : -1;
  }
  // Where a column's penalties and constraints begin in by_column.
  [[nodiscard]] Offset first_structural_entry(Index column) const {
    if (screened_rows == first_penalty) return by_column.begin(column);
    const Index* indices = by_column.indices.data();
    return std::lower_bound(indices + by_column.begin(column), indices + by_column.end(column),
                            first_penalty) -
           indices;
  }
  [[nodiscard]] RowOverPoints over_points(Index row) const {
    return {sparse.indices.data() + begin(row), sparse.values.data() + begin(row), entries(row),
            points.data(), column_scale.data()};
  }
  [[nodiscard]] double runs_per_row() const;
  // Whether the constraints rule out that all coefficients are zero.
  [[nodiscard]] bool excludes_zero() const;
  // The least magnitude of a constraint's target that is above `floor`; infinite if there is none.
  [[nodiscard]] double least_bound_above(double floor) const;
  [[nodiscard]] double target_of(Index row) const { return is_anchor(row) ? 0 : target[row]; }

  [[nodiscard]] double level(Index row) const { return row_tau.empty() ? tau : row_tau[row]; }
  // The user's value of the coefficient at which a penalty row with one entry costs nothing.
  [[nodiscard]] double center(Index row) const {
    return penalty_center.empty() ? 0 : penalty_center[row - first_penalty];
  }

  // Conversions between the model's units and the user's.
  [[nodiscard]] double coefficient_unit(Index column) const {
    return column_scale[column] * response_unit;
  }
  [[nodiscard]] double loss_unit() const { return weight_unit * response_unit; }
  [[nodiscard]] double lambda_unit() const { return weight_unit / penalty_unit; }
  [[nodiscard]] double row_unit(Index row) const { return row_unit_[row - first_penalty]; }

  Shape shape;
  bool has_intercept;
  double tau;  // if rows have levels of their own, a typical one, which only guides the starts
  Index columns;
  Index first_penalty, first_constraint, first_equality, first_anchor, rows;

  Index dense_rows = 0;  // the observations if X is dense, else none
  DenseDesign dense;     // times column_scale, as it is read
  SparseMatrix sparse;   // all other rows

  // Each column's place on its axis, if some penalty or constraint has several entries.
  std::vector<double> points;
  // What the entries of `sparse` and of `by_column` lack of exact divided differences. Both are
  // empty if nothing is lacking. The spline basis needs neither: it works from the points.
  std::vector<Tail> tails, tails_by_column;

  std::unique_ptr<const TrendLayout> trend;  // if set, the basis is a spline
  BasisKind basis_kind = BasisKind::kDense;
  bool reads_single_columns = false;  // each observation does, as with no X
  bool is_network = false;            // so does each other row, or it is the difference of two
  // Of the longest short penalty or constraint, taken for a difference: its entries less one.
  Index difference_order = 0;
  Index screened_rows = 0;  // the observations if they are screened, else none
  double row_cost = 0;      // of a product with an observation, in packed entries
  bool packs_rows = true;   // whether they are full enough to be multiplied as dense ones
  SparseMatrix by_column;   // all other rows but the anchors

  Buffer<double> target;  // of every row but the anchors
  Buffer<double> weight;  // likewise; multiplies the row's cost, and is zero for an idle row

  // Each of these is empty if the problem has none.
  std::vector<double> row_tau;
  std::vector<double> linear;  // the linear term's gradient in theta
  std::vector<double> penalty_center;

  std::vector<double> column_scale;
  std::vector<double> column_density;  // the share of the observations with an entry
  std::vector<Index> centred_columns;
  double response_centre = 0;
  double response_unit = 1;
  double weight_unit = 1;
  double mean_weight = 1;
  double penalty_unit = 1;

  // Above standard if the scales within the problem lie too far apart for that.
  Precision least_precision = kStandard;
  // Whether that is so of the coefficients, so that even tiny ones matter.
  bool has_fine_scales = false;
  // The least of the constraints' targets that are not zero, which sets how finely they must hold.
  double least_bound = 0;

 private:
  void read_design(const MatrixView& X, Use use, Monitor& monitor);
  void scale_empty_columns();
  void read_structure(const Problem& problem);
  [[nodiscard]] double coupled_spread() const;
  [[nodiscard]] double leverage() const;
  void read_points(const VectorView& given);
  [[nodiscard]] double choose_trend(Use use);
  [[nodiscard]] double complete_differences();
  void choose_precision(double faintest_difference);
  void read_weights(const VectorView& weights);
  void read_targets(const Problem& problem);
  void read_levels(const VectorView& levels);
  void read_linear_term(const VectorView& given);
  void read_centers(const VectorView& centers);
  void describe_rows();
  void choose_layout(bool is_path);
  [[nodiscard]] SparseMatrix user_rows(Index first, Index last) const;
  void visit_with_constraints(Problem problem,
                              const std::function<void(const Problem&)>& visit) const;

  std::vector<double> row_unit_;  // what each penalty and constraint was divided by
  bool has_given_points_ = false;
  std::vector<double> user_y_;  // kept only by a model that owns its data
};

}  // namespace quantilepath::detail
