#include "simplex/assemble.hpp"

#include "basis/dense_basis.hpp"
#include "basis/forest_basis.hpp"
#include "basis/schur_basis.hpp"
#include "basis/sparse_basis.hpp"
#include "simplex/general_residuals.hpp"
#include "spline/spline_basis.hpp"
#include "spline/spline_multipliers.hpp"
#include "spline/spline_residuals.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

std::unique_ptr<Basis> make_basis(const Model& model, Monitor& monitor) {
  if (model.trend) return std::make_unique<SplineBasis>(model);
  if (model.basis_kind == BasisKind::kDense) return std::make_unique<DenseBasis>(model, monitor);
  if (model.basis_kind == BasisKind::kSchur) return std::make_unique<SchurBasis>(model, monitor);
  if (model.is_network) return std::make_unique<ForestBasis>(model);
  return std::make_unique<SparseBasis>(model);
}

std::unique_ptr<Residuals> make_residuals(const Model& model) {
  if (model.trend) return std::make_unique<SplineResiduals>(model);
  return std::make_unique<GeneralResiduals>(model);
}

std::unique_ptr<Multipliers> make_multipliers(const Model& model, Index positions) {
  if (model.trend) return std::make_unique<SplineMultipliers>(model, positions);
  return std::make_unique<Multipliers>(positions, 0);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
