#pragma once

#include <vector>

#include "qp/ridge/data.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {

// What a force `a` does within the face: Q direction + G' weights = a, and G direction = 0.
struct Response {
  Vector direction;
  Vector weights;             // by working row
  Vector rest;                // a - G' weights, also in the fixed columns
  bool is_dependent = false;  // whether `a` is a combination of the working rows
};

// The direction that raises one working row or one fixed column by 1, keeps the others at zero, and
// has the least curvature in doing so.
struct Edge {
  Vector direction;
  Vector weights;  // by working row: Q direction = G' weights, in the free columns
  Real curvature;  // zero if the edge moves only columns without a ridge; it is then called flat
};

// The factorisation of a face, by a range-space method.
//
// A unit row in the working set fixes its column. The other working rows, over the free columns,
// are a matrix G. This keeps the right inverse N of G that has the least curvature, so that its
// size is (free columns) x (working rows) however many dimensions the face has. Each change is a
// rank-one update, as in Greville's method for a pseudo-inverse. N is as well conditioned as G, and
// columns without a ridge need no special care, unlike with G inv(Q) G'.
//
// Vectors are in the order of `columns()`, the free ones first, and are padded with zeros.
class Projector {
 public:
  // It starts with no working rows, so all the free columns must have a ridge.
  Projector(const Data& data, const std::vector<Index>& free_columns);

  [[nodiscard]] const std::vector<Index>& rows() const { return rows_; }
  [[nodiscard]] const std::vector<Index>& columns() const { return columns_; }
  [[nodiscard]] Index free() const { return free_; }
  [[nodiscard]] Index dimension() const { return free_ - count(rows_); }
  [[nodiscard]] Index position(Index column) const { return position_[column]; }  // or -1
  [[nodiscard]] const Vector& curvature() const { return curvature_; }
  [[nodiscard]] const Real* working_row(Index at) const { return entries_.column(at); }

  [[nodiscard]] Vector zeros() const { return Vector::Zero(padded(count(columns_))); }
  // Between this order and that of the model's columns.
  [[nodiscard]] Vector gather(const Vector& full) const;
  [[nodiscard]] Vector scatter(const Vector& local) const;
  [[nodiscard]] Vector read(Index row, RowReader& reader) const;

  [[nodiscard]] Vector combine(const Vector& weights, Index first = 0) const;  // G' weights
  [[nodiscard]] Vector extend(const Vector& changes) const;                    // N changes
  [[nodiscard]] Vector expand(const Vector& force) const;                      // N' force
  [[nodiscard]] Response respond(const Vector& force, bool refines = false) const;
  [[nodiscard]] Edge edge_of_row(Index at) const;
  // The edge of the first fixed column.
  [[nodiscard]] Edge edge_of_column() const;

  // Chooses the fixed columns that products cover. Only these can be freed.
  void cover(const std::vector<Index>& fixed_columns);
  void swap_columns(Index first, Index second);

  // A row leaves, and the last takes its place; or the first fixed column becomes free. After a
  // flat edge, a row or column must join at once, with the edge as the direction of its response.
  void release_row(Index at, const Edge& edge);
  void release_column(const Edge& edge);
  void bind_row(Index row, const Vector& entries, const Response& response);
  // The last free column becomes fixed.
  void bind_column(const Response& response);

  // Works out N anew from the data. The working rows may change their order.
  void rebuild();

 private:
  [[nodiscard]] Vector apply(const Vector& direction, Index columns) const;  // G direction
  [[nodiscard]] Response respond_once(const Vector& force) const;
  void finish(Edge& edge, Index columns, Index raised_row) const;
  void straighten(const Edge& edge);

  const Data* data_;
  std::vector<Index> rows_, columns_, position_;
  Index free_;
  Vector curvature_;
  Panel entries_;  // G', over all of `columns_`
  Panel inverse_;  // N; its rows beyond the free columns are zero
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
