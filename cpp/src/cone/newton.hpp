#pragma once

#include "cone/equations.hpp"

namespace quantilepath::detail::cone {

// Newton's equations for the conditions of optimality, with the groups' unknowns eliminated.
class Newton {
 public:
  // What a step is to make up for.
  struct Errors {
    Vector imbalance;
    Array shortfalls;     // by row
    Array misalignments;  // by member: b - l u
    Array products;       // by group: the wanted value of s dl - l u . du
  };
  // The changes in a point, and in the groups' lengths.
  struct Step : Point {
    Array lengths;
  };

  Newton(const Subproblem& part, bool is_careful)
      : part_(part), is_careful_(is_careful), equations_(equations_for(part, is_careful)) {}

  [[nodiscard]] bool is_careful() const { return is_careful_; }
  [[nodiscard]] bool inverts_curvature() const { return equations_->inverts_curvature(); }

  void factorize(Linearisation at, Monitor& monitor) {
    at_ = std::move(at);
    equations_->factorize(at_, monitor);
    ++factorisations_;
  }
  [[nodiscard]] Offset factorisations() const { return factorisations_; }

  Step step(Errors errors) {
    Step step{{std::move(errors.imbalance), std::move(errors.shortfalls), {}}, {}};
    follow(errors.misalignments, errors.products, step);
    part_.subtract_members(step.directions, step.theta);
    equations_->solve(step.theta, step.multipliers);
    follow(errors.misalignments + member_values(part_.groups, step.theta), errors.products, step);
    return step;
  }

 private:
  // Sets the changes in the lengths and directions, by l du + u dl = `misalignments`.
  void follow(const Array& misalignments, const Array& products, Step& step) const {
    const SparseMatrix& groups = part_.groups;
    step.lengths.resize(groups.lines());
    step.directions.resize(groups.entries());
    for (Index group = 0; group < groups.lines(); ++group) {
      const auto direction = members_of(groups, group, at_.directions);
      const auto misalignment = members_of(groups, group, misalignments);
      step.lengths[group] = ((direction * misalignment).sum() + products[group]) /
                            (at_.slacks[group] + direction.square().sum());
      members_of(groups, group, step.directions) =
          (misalignment - step.lengths[group] * direction) * (1 / at_.lengths[group]);
    }
  }

  const Subproblem& part_;
  bool is_careful_;
  std::unique_ptr<Equations> equations_;
  Linearisation at_;
  Offset factorisations_ = 0;
};

}  // namespace quantilepath::detail::cone
