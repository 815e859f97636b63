// The parts of the pivot that suit a model's structure.
#pragma once

#include <memory>

#include "simplex/multipliers.hpp"
#include "simplex/residuals.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

std::unique_ptr<Basis> make_basis(const Model& model, Monitor& monitor);
std::unique_ptr<Residuals> make_residuals(const Model& model);
std::unique_ptr<Multipliers> make_multipliers(const Model& model, Index positions);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
