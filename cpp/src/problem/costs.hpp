#pragma once

#include <algorithm>

#include "problem/programme.hpp"

namespace quantilepath::detail {

// Stand-ins for infinity, finite so that sums and products with zero stay ordinary numbers. No
// answer depends on their size: at an infinite parameter, multipliers are compared slope first.
inline constexpr double kInfiniteParameter = 1e60;
inline constexpr double kUnbounded = 1e120;

// constant + parameter * slope
template <class Number>
struct Affine {
  Number constant = 0;
  Number slope = 0;

  [[nodiscard]] Number at(Number parameter) const { return constant + parameter * slope; }
};

// A row with residual r costs max(lower * r, upper * r), so its multiplier lies between the two.
template <class Number>
struct Box {
  Affine<Number> lower;
  Affine<Number> upper;

  [[nodiscard]] const Affine<Number>& bound(Status side) const {
    return side == kUpper ? upper : lower;
  }
  [[nodiscard]] Affine<Number> width() const {
    return {upper.constant - lower.constant, upper.slope - lower.slope};
  }
};

// The box of each kind of row at weight 1. What the parameter means is decided here alone.
struct Costs {
  Box<double> observation;
  Box<double> penalty;
  Box<double> constraint{{}, {kUnbounded, 0}};
  bool is_in_tau = false;       // the parameter is tau; otherwise it is lambda
  bool has_row_levels = false;  // an observation's box is [tau_i - 1, tau_i], not `observation`
  bool has_linear_term = false;

  static Costs in_lambda(const Programme& programme) {
    Costs costs{{{programme.tau - 1, 0}, {programme.tau, 0}}, {{0, -1}, {0, 1}}};
    costs.has_row_levels = !programme.row_tau.empty();
    costs.has_linear_term = !programme.linear.empty();
    return costs;
  }
  static Costs in_tau(double lambda) {
    Costs costs{{{-1, 1}, {0, 1}}, {{-lambda, 0}, {lambda, 0}}};
    costs.is_in_tau = true;
    return costs;
  }

  // The costs of phase 1. At an infinite parameter they put the violation of the constraints first.
  // The present costs at `parameter` come second, so that the search also heads for the optimum.
  // The linear term is left out, since it could make the search unbounded.
  [[nodiscard]] Costs for_feasibility(double parameter) const {
    const auto fix = [parameter](const Box<double>& box) -> Box<double> {
      if (parameter >= kInfiniteParameter) return {{box.lower.slope, 0}, {box.upper.slope, 0}};
      return {{box.lower.at(parameter), 0}, {box.upper.at(parameter), 0}};
    };
    Costs costs{fix(observation), fix(penalty), {{}, {0, 1}}};
    costs.has_row_levels = has_row_levels && parameter < kInfiniteParameter;
    return costs;
  }

  template <class Number>
  [[nodiscard, gnu::always_inline]] Box<Number> of(const Programme& programme, Index row) const {
    if (programme.is_artificial(row)) return {};
    const Number weight = programme.weight[row];
    if (has_row_levels && programme.is_observation(row)) {
      return {{weight * (Number{programme.row_tau[row]} - 1), 0},
              {weight * programme.row_tau[row], 0}};
    }
    const Box<double>& penalty_or_constraint =
        row < programme.first_constraint ? penalty : constraint;
    const Box<double>& box = programme.is_observation(row) ? observation : penalty_or_constraint;
    return {{weight * box.lower.constant, weight * box.lower.slope},
            {weight * box.upper.constant, weight * box.upper.slope}};
  }
};

// What to minimise: the costs, with the units of their parameter.
struct Objective {
  Costs costs;
  double parameter_unit = 1;
  double slope_unit = 1;  // of the objective's derivative in the user's parameter

  static Objective in_lambda(const Programme& programme) {
    return {Costs::in_lambda(programme), programme.lambda_unit(),
            programme.loss_unit() / programme.lambda_unit()};
  }
  static Objective in_tau(const Programme& programme, double lambda) {
    return {Costs::in_tau(lambda / programme.lambda_unit()), 1, programme.loss_unit()};
  }

  [[nodiscard]] double from_user(double parameter) const {
    return std::min(parameter / parameter_unit, kInfiniteParameter);
  }
};

}  // namespace quantilepath::detail
