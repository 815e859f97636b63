// A build that is only a fallback for older processors has no solvers in double-double, which saves
// compiling them. Those in quad-double do their work, more slowly.
#include "lp/engine/engine.hpp"
#include "qp/newton.hpp"
#include "qp/ridge/solver.hpp"
#include "qp/solver.hpp"
#include "qp/sparse/solver.hpp"
#include "rows/normal_equations.hpp"

namespace quantilepath::detail::extended {

Solver solver() { return widest::solver(); }

RidgeSolver ridge::solver() { return widest::ridge::solver(); }

SquaresSolver squares::solver() { return widest::squares::solver(); }

SparseSquaresSolver squares::sparse_solver() { return widest::squares::sparse_solver(); }

std::unique_ptr<smooth::Solver> squares::newton(const Model& model, smooth::Loss loss,
                                                const Returned& start) {
  return widest::squares::newton(model, loss, start);
}

std::unique_ptr<NormalEquations> sparse_equations(const Model& model,
                                                  const std::vector<Index>& rows, Offset products) {
  return widest::sparse_equations(model, rows, products);
}

}  // namespace quantilepath::detail::extended
