// From a model back to the problem that the user gave, exactly.
#pragma once

#include <functional>
#include <memory>

#include "plan/model.hpp"

namespace quantilepath::detail {

SparseView view_of(const SparseMatrix& matrix, Index columns);

// Calls visit(problem) for the model of a path. The views last for that call only.
void visit_problem(const Model& model, const std::function<void(const Problem&)>& visit);

// A model with the same constraints and no data: a lasso whose one observation is all zeros.
std::unique_ptr<Model> without_data(const Model& model);

}  // namespace quantilepath::detail
