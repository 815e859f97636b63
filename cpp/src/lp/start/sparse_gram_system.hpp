#pragma once

#include "lp/start/gram_system.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail {

// The vectors are the model's own sparse rows, listed by their numbers. The preconditioner has all
// of them, but only in the columns where they outweigh diag(e). Under a lasso, those are in the end
// the columns that are not zero.
class SparseGramSystem final : public GramSystem {
 public:
  SparseGramSystem(const Model& model, Monitor& monitor)
      : GramSystem(model.columns, monitor), model_(model) {}

  // The sum of factor(k, v . x) v over the listed vectors v, where k is the place in the list.
  template <class Factor>
  Eigen::VectorXd pass(const Eigen::VectorXd& x, Factor factor) const {
    Eigen::VectorXd sum = Eigen::VectorXd::Zero(size_);
    for (Index k = 0; k < count(listed_); ++k)
      standard::add_row(model_, listed_[k], factor(k, standard::dot(model_, listed_[k], x)), sum);
    monitor_.look();
    return sum;
  }

 private:
  [[nodiscard]] std::vector<Index> coupled_columns() const;

  [[nodiscard]] Eigen::VectorXd rough_product(const Eigen::VectorXd& x) const override;
  [[nodiscard]] Eigen::ArrayXd weighted_squares() const override;
  [[nodiscard]] double passes_per_factorization() const override;
  void form_preconditioner() override;

  const Model& model_;
};

}  // namespace quantilepath::detail
