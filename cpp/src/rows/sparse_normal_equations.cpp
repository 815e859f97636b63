#include "base/tolerances.hpp"
#include "linalg/sparse_ldl.hpp"
#include "rows/normal_equations.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

class SparseEquations final : public NormalEquations {
 public:
  SparseEquations(const Model& model, const std::vector<Index>& rows)
      : model_(model), ldl_(model.design.sparse, model.columns, rows) {}

  bool analyse(Offset most_products, Offset most_values) {
    return ldl_.analyse(most_products, most_values);
  }

  Factors factorize(const std::vector<Index>& rows, const double* weights,
                    Monitor& monitor) override {
    ldl_.clear();
    for (Index k = 0; k < count(rows); ++k) {
      ldl_.add_row(rows[k], model_.design.sparse.values.data() + model_.begin(rows[k]), weights[k]);
    }
    const bool is_inexact = ldl_.factorize(kTolerance.drop / 10, monitor).inexact > 0;
    return is_inexact ? Factors::kInexact : Factors::kSound;
  }

  void solve(const std::vector<Index>& rows, const Step& step) override {
    solve_on_rows(model_, rows, step, [this](Vector& side) { ldl_.solve_in_place(side); });
  }

 private:
  const Model& model_;
  SparseLdl ldl_;
};

}  // namespace

std::unique_ptr<NormalEquations> sparse_equations(const Model& model,
                                                  const std::vector<Index>& rows, Offset products) {
  constexpr Offset kMostFill = 20;  // values that are stored, for each entry of the rows
  const Offset entries = model.begin(model.first_artificial);
  auto equations = std::make_unique<SparseEquations>(model, rows);
  if (!equations->analyse(products * entries, kMostFill * entries)) return nullptr;
  return equations;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
