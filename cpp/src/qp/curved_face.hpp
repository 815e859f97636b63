#pragma once

#include <vector>

#include "base/monitor.hpp"
#include "qp/factored_face.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// A face whose Hessian can be replaced, and which can gain many directions for one pass over X.
class CurvedFace : public FactoredFace {
 public:
  using FactoredFace::append;
  using FactoredFace::combine;
  using FactoredFace::drop_direction;
  using FactoredFace::exchange_direction;
  using FactoredFace::FactoredFace;
  using FactoredFace::orthogonalise;
  using FactoredFace::project;

  // Works out J anew for this Hessian.
  void refactor(Curvature curvature, Monitor& monitor);
  // The part of the face's dimension that the Hessian owes to its diagonal term: tr(J' diag J).
  [[nodiscard]] double trace_of_diagonal_term();

  // The rows of the basis, but for the free artificial ones.
  [[nodiscard]] std::vector<Index> held_rows() const;
  // Gets ready for `quick_edge` of these basic rows. They must be asked for in this order, and in
  // between no other row may leave the working set.
  void expect(const std::vector<Index>& rows, Monitor& monitor);
  // Like `edge`, but where all rows are unit rows it reads no data, and leaves `fitted` empty. If
  // such an edge is delicate, it is not normalised, and `orthogonalise` must finish it.
  [[nodiscard]] Edge quick_edge(Index row);

 private:
  [[nodiscard]] Matrix with_diagonal_term(Matrix products, const std::vector<Index>& columns) const;
  [[nodiscard]] Matrix reduced_hessian(Monitor& monitor);

  // The last products of the free columns, which stay valid while only a ridge changes.
  Matrix products_;
  std::vector<Index> multiplied_columns_;
  Matrix expected_;            // the columns of the Hessian that belong to the expected rows
  std::vector<Index> places_;  // of each column of X, among the rows of `expected_`
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
