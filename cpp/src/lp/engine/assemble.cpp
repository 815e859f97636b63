#include "lp/engine/assemble.hpp"

#include "lp/basis/dense_basis.hpp"
#include "lp/basis/forest_basis.hpp"
#include "lp/basis/schur_basis.hpp"
#include "lp/basis/sparse_basis.hpp"
#include "lp/simplex/general_residuals.hpp"
#include "lp/spline/spline_basis.hpp"
#include "lp/spline/spline_multipliers.hpp"
#include "lp/spline/spline_residuals.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

std::unique_ptr<Basis> make_basis(const Model& model, Monitor& monitor) {
  switch (model.plan.basis) {
    case BasisKind::kDense:
      return std::make_unique<DenseBasis>(model, monitor);
    case BasisKind::kSchur:
      return std::make_unique<SchurBasis>(model, monitor);
    case BasisKind::kForest:
      return std::make_unique<ForestBasis>(model);
    case BasisKind::kSpline:
      return std::make_unique<SplineBasis>(model);
    case BasisKind::kSparse:
      break;
  }
  return std::make_unique<SparseBasis>(model);
}

Simplex::Parts make_parts(const Model& model, Monitor& monitor) {
  std::unique_ptr<Basis> basis = make_basis(model, monitor);
  const Index positions = count(basis->rows());
  if (model.plan.basis == BasisKind::kSpline) {
    return {std::move(basis), std::make_unique<SplineResiduals>(model),
            std::make_unique<SplineMultipliers>(model, positions)};
  }
  return {std::move(basis), std::make_unique<GeneralResiduals>(model),
          std::make_unique<Multipliers>(positions, 0)};
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
