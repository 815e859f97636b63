// Builds the basis, residuals and multipliers that a model's plan names.
#pragma once

#include <memory>

#include "lp/simplex/simplex.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

std::unique_ptr<Basis> make_basis(const Model& model, Monitor& monitor);
Simplex::Parts make_parts(const Model& model, Monitor& monitor);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
