#include "qp/ridge/certificate.hpp"

#include "base/precision_failure.hpp"
#include "qp/ridge/rounding.hpp"
#include "qp/terms.hpp"
#include "rows/data_rounding.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {
namespace {

// The multiplier of each row, for the objective loss + lambda * penalty, put within its box. As t
// grows, z / t tends to the rate of z.
Vector multipliers_of(const Iterate& iterate, Real lambda) {
  const Model& model = iterate.model();
  const Data& data = *iterate.data;
  const Projector& face = iterate.face;
  const auto bound = [&](Index row, Status side) {
    return row < model.first_penalty || row >= model.first_constraint
               ? data.bound(row, side)
               : lambda * data.bound(row, side);
  };
  Vector force = iterate.force_rate();
  const Vector working = lambda > 0 ? Vector(lambda * iterate.multipliers)
                                    : Vector(-face.respond(face.gather(force), true).weights);
  Vector multipliers = Vector::Zero(model.first_artificial);
  for (Index at = 0; at < count(working); ++at) {
    multipliers[face.rows()[at]] = working[at];
    add_row(model, face.rows()[at], working[at], force);
  }
  for (Index row = 0; row < model.first_artificial; ++row) {
    Real& value = multipliers[row];
    if (is_nonbasic(iterate.status[row])) value = bound(row, iterate.status[row]);
    if (data.is_idle(row) && model.is_observation(row))
      value = bound(row, model.target[row] > 0 ? kUpper : kLower);
    if (iterate.status[row] != kBasic) continue;
    if (const Index column = model.unit_column(row); column >= 0) {
      value = lambda > 0 ? lambda * iterate.unit_multiplier(column)
                         : -force[column] / model.design.sparse.values[model.begin(row)];
    }
    value = smaller(larger(value, bound(row, kLower)), bound(row, kUpper));
  }
  return multipliers;
}

void store_multipliers(const Model& model, const Vector& multipliers, Solution& solution) {
  solution.observation_multipliers = solution.penalty_multipliers =
      solution.inequality_multipliers = {};
  solution.equality_multipliers.assign(model.shape.equalities, 0.0);
  for (Index row = 0; row < model.first_artificial; ++row) {
    const double unit = model.is_observation(row) ? 1 : model.design.row_unit(row);
    const double value = rounded(multipliers[row]) * model.weight_unit / unit;
    if (model.is_observation(row)) {
      solution.observation_multipliers.push_back(value);
    } else if (row < model.first_constraint) {
      solution.penalty_multipliers.push_back(0 - value);
    } else if (row < model.first_equality) {
      solution.inequality_multipliers.push_back(value);
    } else {
      const Index index = row - model.first_equality;
      solution.equality_multipliers[index % model.shape.equalities] +=
          index < model.shape.equalities ? value : -value;
    }
  }
}

// Fills in the multipliers, and returns whether they prove theta optimal. `blur` is what the
// rounding of the answer may have done to a fitted value.
bool prove(const Iterate& iterate, const Vector& theta, Real lambda, double blur,
           Solution& solution) {
  const Model& model = iterate.model();
  const Data& data = *iterate.data;
  const Vector multipliers = multipliers_of(iterate, lambda);
  store_multipliers(model, multipliers, solution);

  const Vector products = data.products(theta);
  const Vector bent = lambda * data.curvature.cwiseProduct(theta);
  Vector imbalance = -data.linear - bent;
  Real objective = bent.dot(theta) / 2 + abs(data.linear.dot(theta));
  Real gap = 0;
  double terms = 0;
  // A large multiplier excuses only its own rounding, or it would mask the loss's whole gradient.
  const double heavy = data.heavy_share * data.largest_error / kCertified;
  double largest = largest_magnitude(data.linear) + largest_magnitude(bent);
  for (Index row = 0; row < model.first_artificial; ++row) {
    const Real multiplier = multipliers[row];
    if (multiplier != 0) add_row(model, row, multiplier, imbalance);
    largest = std::max(largest, heavy * rounded(abs(multiplier)));
    terms += rounded(abs(multiplier * model.target[row]));
    const Real residual = model.target[row] - products[row];
    // At a huge lambda, the rounding of a tight row would outweigh the loss.
    if (!model.is_observation(row) && abs(residual) <= kRoundedEntry * term_size(model, row, theta))
      continue;
    Real cost = 0;
    if (row < model.first_constraint) {
      cost = data.cost(row, residual) * (model.is_observation(row) ? 1 : lambda);
    }
    objective += cost;
    gap += abs(cost - multiplier * residual);
  }
  const double total = model.mean_weight * model.first_penalty;
  const double level_factor =
      std::clamp(100 * std::min(model.tau, 1 - model.tau), kLeastLevel, 1.0);
  const double size = rounded(objective) +
                      kGapFloor * (terms + level_factor * total * (1 + largest_magnitude(theta)));
  solution.gap = rounded(gap + abs(imbalance.dot(theta))) / size;
  solution.violation = largest_magnitude(imbalance) / (total + largest);
  // Columns that repeat others but for rounding can be balanced only to that rounding.
  const double repeats = solution.aliased.empty() ? 0 : DataRounding(model).of_any_direction();
  return solution.gap <= kCertified + blur * total / size &&
         solution.violation <= kCertified + repeats;
}

// Lists the tight rows, and counts df from them.
void list_sets(const Iterate& iterate, const Vector& theta, double blur, Solution& solution) {
  const Model& model = iterate.model();
  const Data& data = *iterate.data;
  const Vector products = data.products(theta);
  const squares::RowSizes sizes(model, theta);
  const double theta_size = std::min(rounded(theta.cwiseAbs().sum()), kLargestFit);
  const double visible = model.plan.has_fine_scales ? kRoundedEntry : kDoubleTolerances.squares_tie;
  std::vector<Index> tied;
  solution.penalty_by_row.resize(model.shape.penalties);
  for (Index row = 0; row < model.first_artificial; ++row) {
    const Real residual = model.target[row] - products[row];
    const bool is_observation = model.is_observation(row);
    const double terms = is_observation               ? theta_size
                         : model.unit_column(row) < 0 ? sizes.of_product(row)
                                                      : 0;
    const double tolerance =
        iterate.status[row] == kBasic ? std::max(visible, data.largest_error) : visible;
    if (abs(residual) >
        tolerance * (std::abs(model.target[row]) + terms) + (is_observation ? blur : 0)) {
      if (is_observation || row >= model.first_constraint) continue;
      solution.penalty_by_row[row - model.first_penalty] =
          rounded(abs(residual)) * model.design.row_unit(row) * model.response_unit;
    } else if (is_observation) {
      if (model.weight[row] > 0) solution.interpolated.push_back(row);
    } else {
      if (row < model.first_constraint)
        solution.zero_penalty_rows.push_back(row - model.first_penalty);
      if (model.is_constraint(row) && row < model.first_equality)
        solution.binding_inequalities.push_back(row - model.first_constraint);
      if (iterate.is_tied(row)) tied.push_back(row);
    }
  }
  solution.df = degrees_of_freedom(model, iterate.face, tied);
}

}  // namespace

Solution certify(const Iterate& iterate, Place place, const Vector& theta, const Returned& answer) {
  const Model& model = iterate.model();
  Solution solution;
  solution.coef = answer.coef;
  solution.intercept = answer.intercept;
  for (Index column = 0; column < model.shape.features; ++column) {
    if (iterate.is_aliased(column)) solution.aliased.push_back(column);
  }
  const double blur = rounding_of_fit(model, answer);
  const Real lambda = place == Place::kEnd ? 0 : 1 / iterate.t;
  // Under heavy rows, rounding alone can cost more than the gap allows. The answer then only has to
  // be the rounded optimum, which stands in for it.
  const bool is_optimum =
      largest_magnitude(theta - iterate.theta) <= kFeasibility * largest_magnitude(theta) + blur;
  if (!(place != Place::kTop && prove(iterate, theta, lambda, blur, solution)) &&
      !((place == Place::kTop || is_optimum) &&
        prove(iterate, iterate.theta, lambda, blur, solution))) {
    throw PrecisionFailure(Cause::kUnproved, "the multipliers do not prove the solution optimal");
  }
  list_sets(iterate, theta, blur, solution);
  const Values values =
      place != Place::kTop && is_optimum
          ? iterate.values()
          : values_at(*iterate.data, theta, tie_tolerance(largest_magnitude(theta)),
                      place == Place::kTop ? &iterate : nullptr);
  double squares = 0;
  for (Index column = 0; column < count(answer.coef); ++column)
    squares +=
        model.ridge[column] * std::pow(answer.coef[column] / model.coefficient_unit(column), 2);
  solution.loss = values.loss * model.loss_unit();
  solution.linear = values.linear * model.loss_unit();
  solution.penalty = (l1_penalty_of(model, answer.coef, values.l1_penalty) + squares / 2) *
                     model.design.penalty_unit * model.response_unit;
  return solution;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
