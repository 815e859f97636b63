#pragma once

#include <vector>

#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// A norm on moves of theta, with its dual on observations: |a_i . move| <= reach(i) length(move).
//
// It covers only the columns that have been admitted, and standardises them, or whitens them if
// they are correlated. That tightens the bound; any such transform would keep it true. Where a
// row has only a few entries in rare columns, as with fixed effects, their largest move stands for
// them all.
class MoveMetric {
 public:
  explicit MoveMetric(const Model& model);

  [[nodiscard]] bool covers(Index column) const { return is_admitted_[column] != 0; }
  [[nodiscard]] bool covers_all() const { return count(columns_) == model_.columns; }
  // Extends the norm to these columns, at the cost of a pass over the observations.
  void admit(const std::vector<Index>& columns);

  // About how many dimensions the length of a move is spread over, when so many columns move.
  [[nodiscard]] Index dimensions(Index moving) const {
    constexpr Index kCommonColumns = 30;
    return rare_entries_ > 0 ? std::min(moving, kCommonColumns) : moving;
  }
  [[nodiscard]] double reach(Index row) const { return reach_[row]; }
  [[nodiscard]] double length(const Vector& move);

  // For a move within the admitted columns: prepare once, then take a_i . move for many rows.
  void prepare(const Vector& move);
  [[nodiscard]] Real product(Index row, const Vector& move) {
    if (row >= model_.dense_rows) return dot(model_, row, move);
    Real sum = offset_;
    if (is_scattered_) {
      model_.design.dense.for_each_listed(
          row, moving_.data(), count(moving_),
          [&](Index k, double value) { sum += value * scaled_[moving_[k]]; });
      return sum;
    }
    const double* values =
        model_.design.dense.block({row, 1, 1, first_, first_ + span_}, room_).values;
    return sum + Eigen::Map<const Eigen::VectorXd>(values, span_)
                     .cast<Real>()
                     .dot(scaled_.segment(first_, span_));
  }

 private:
  [[nodiscard]] bool is_rare(Index column) const;
  void describe_columns(Index first_new);
  void extend_reaches(Index first_new);
  void measure_whole_rows();

  const Model& model_;
  RowReader reader_;
  RowRoom room_;
  std::vector<std::uint8_t> is_admitted_;
  std::vector<Index> columns_;
  Index rare_entries_ = 0;                         // the most in a row, if they are few
  Eigen::ArrayXd centre_, spread_;                 // in the order of columns_
  Eigen::MatrixXd whitening_, inverse_whitening_;  // the first is empty unless it is used
  Eigen::VectorXd standardised_, whitened_;
  Buffer<float> reach_;

  Vector scaled_;
  Real offset_ = 0;
  std::vector<Index> moving_;
  Index first_ = 0;
  Index span_ = 0;
  bool is_scattered_ = false;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
