#include "lp/simplex/flatness.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

// A basis may magnify the allowance for rounding by this factor.
constexpr double kMagnification = 100;
// A rate below this fraction of the direction's largest entry may be rounding in any case.
constexpr double kSuspectRate = 1e-6;

}  // namespace

Flatness::Flatness(const Model& model, Basis& basis, Direction& direction)
    : model_(model),
      basis_(dynamic_cast<FactoredBasis*>(&basis)),
      direction_(direction),
      rounding_(model),
      fastest_relative_rate_(kSuspectRate + kMagnification * rounding_.of_any_direction()) {}

void Flatness::open(Index position) {
  position_ = position;
  verdict_.reset();
  has_passed_over_rows_ = false;
  errors_of_solve_.clear();
  if (basis_ == nullptr || model_.is_observation(basis_->rows()[position])) verdict_ = false;
}

bool Flatness::passes_over(Index row, Real rate) {
  const bool is_noise = basis_ != nullptr && abs(rate) <= noise_of_rate(row, direction_.in_full());
  has_passed_over_rows_ |= is_noise;
  return is_noise;
}

// The direction meets each basic row only to its residual, which is itself known only to rounding.
// Solves with random residuals of that size show what this can do to the other rows.
void Flatness::sample_errors_of_solve() {
  constexpr int kSamples = 2;
  constexpr double kRounding = kTolerance.drop / 100;
  const Vector direction = direction_.in_full();
  Vector sizes(model_.columns);
  for (Index at = 0; at < model_.columns; ++at) {
    const Index row = basis_->rows()[at];
    sizes[at] = abs((at == position_ ? 1 : 0) - dot(model_, row, direction)) +
                kRounding / kRoundedEntry * rounding_.of_own_terms(row, direction);
  }
  Random random;
  for (int sample = 0; sample < kSamples; ++sample) {
    Vector& error = errors_of_solve_.emplace_back(sizes);
    for (Real& entry : error) entry *= 2 * random.uniform() - 1;
    basis_->solve(error);
  }
  renew_direction();
}

bool Flatness::is_error_of_solve(Index row, Real rate) {
  constexpr double kMargin = 100;  // since a few samples may well fall short
  if (basis_ == nullptr) return false;
  if (errors_of_solve_.empty()) sample_errors_of_solve();
  return std::any_of(errors_of_solve_.begin(), errors_of_solve_.end(), [&](const Vector& error) {
    return abs(rate) <= kMargin * abs(dot(model_, row, error));
  });
}

bool Flatness::is_flat() {
  if (verdict_) return *verdict_;
  const Vector given = direction_.in_full();
  verdict_ = false;
  if (moves_an_observation(given)) return false;

  Vector flattest(model_.columns);
  for (Index at = 0; at < model_.columns; ++at) {
    flattest[at] = (at == position_ ? 1 : 0) - dot(model_, basis_->rows()[at], given);
  }
  basis_->solve(flattest);
  flattest += given;
  set_allowances(flattest);
  const bool has_flattened = flatten(flattest);
  verdict_ = has_flattened;
  if (has_flattened) measure_uncertainty(given, flattest);
  renew_direction();
  return has_flattened;
}

// A quick test, which ends at the first row that shows the edge not to be flat.
bool Flatness::moves_an_observation(const Vector& direction) {
  constexpr Index kRowsTried = 2;  // how many get the dearer test of `noise_of_rate`
  const double allowance = rounding_.of_direction(direction);
  const double fastest = kSuspectRate * direction_.largest + kMagnification * allowance;
  Index tried = 0;
  for (Index row = 0; row < model_.first_penalty; ++row) {
    if (model_.weight[row] == 0) continue;
    const Real rate = abs(dot(model_, row, direction));
    if (rate > fastest) return true;
    if (rate > kMagnification * allowance && tried++ < kRowsTried &&
        rate > noise_of_rate(row, direction)) {
      return true;
    }
  }
  return false;
}

// An observation is a combination of basic rows, so its rate has their errors as well as its own.
double Flatness::noise_of_rate(Index row, const Vector& direction) {
  const auto allowance = [&](Index of) {
    return model_.is_observation(of) ? rounding_.of_observation(of, direction)
                                     : rounding_.of_penalty_or_constraint(of, direction);
  };
  Vector weights = Vector::Zero(model_.columns);
  add_row(model_, row, 1, weights);
  basis_->solve_transposed(weights);
  double noise = allowance(row);
  for (Index at = 0; at < model_.columns; ++at) {
    if (weights[at] == 0) continue;
    const Index basic = basis_->rows()[at];
    const Real error = (at == position_ ? 1 : 0) - dot(model_, basic, direction);
    noise += rounded(abs(weights[at])) * (allowance(basic) + rounded(abs(error)));
  }
  renew_direction();
  return noise;
}

void Flatness::set_allowances(const Vector& direction) {
  observation_allowance_ = rounding_.of_observations(direction);
  basic_allowance_.setZero(model_.columns);
  std::vector<std::uint8_t> is_basic(model_.first_penalty);
  for (Index at = 0; at < model_.columns; ++at) {
    const Index row = basis_->rows()[at];
    if (model_.is_observation(row)) {
      is_basic[row] = 1;
      basic_allowance_[at] = observation_allowance_[row];
    } else if (at != position_) {
      basic_allowance_[at] = rounding_.of_penalty_or_constraint(row, direction);
    }
  }
  nonbasic_.clear();
  for (Index row = 0; row < model_.first_penalty; ++row) {
    if (is_basic[row] == 0 && model_.weight[row] > 0 && observation_allowance_[row] > 0) {
      nonbasic_.push_back(row);
    }
  }
}

Vector Flatness::move_of(const Vector& fractions) {
  Vector move = fractions.cwiseProduct(basic_allowance_.cast<Real>());
  basis_->solve(move);
  return move;
}

Vector Flatness::rates_of(const Vector& move) const {
  Vector rates(count(nonbasic_));
  for (Index k = 0; k < count(rates); ++k) {
    rates[k] = dot(model_, nonbasic_[k], move) / observation_allowance_[nonbasic_[k]];
  }
  return rates;
}

Vector Flatness::gradient_of(const Vector& rates) {
  Vector sum = Vector::Zero(model_.columns);
  for (Index k = 0; k < count(rates); ++k) {
    add_row(model_, nonbasic_[k], rates[k] / observation_allowance_[nonbasic_[k]], sum);
  }
  basis_->solve_transposed(sum);
  return sum.cwiseProduct(basic_allowance_.cast<Real>());
}

// Conjugate gradients minimise the sum of the squared rates of all rows, each divided by its
// allowance, over the fractions by which the basic rows move. Returns true as soon as no row's rate
// is above its allowance.
bool Flatness::flatten(Vector& direction) {
  constexpr int kMostSteps = 50;
  constexpr double kNoisePerRate = 1e3;  // a fit to few rows can absorb most of the noise
  constexpr double kSettled = 1e-2;
  Vector rates = rates_of(direction);
  Vector fractions = Vector::Zero(model_.columns);
  Vector search = fractions;
  Real last_square = 1;
  for (int step = 0; step < kMostSteps; ++step) {
    const double fastest = std::max(largest_magnitude(rates), largest_magnitude(fractions));
    if (fastest <= 1) {
      noise_level_ = std::min(kNoisePerRate * fastest, 1.0);
      direction += move_of(fractions);
      return true;
    }
    const Vector gradient = gradient_of(rates) + fractions;
    const Real square = gradient.squaredNorm();
    // The Hessian is at least the identity, so the sum cannot fall by more than `square`.
    const Real least_sum = rates.squaredNorm() + fractions.squaredNorm() - square;
    if (least_sum > count(rates) + model_.columns || !(square > kSettled)) return false;
    search = search * (square / last_square) - gradient;
    last_square = square;
    const Vector change = rates_of(move_of(search));
    const Real length = square / (change.squaredNorm() + search.squaredNorm());
    fractions += search * length;
    rates += change * length;
  }
  return false;
}

// Random noise in the basic rows shows how far each entry may be from the exactly flat direction.
void Flatness::measure_uncertainty(const Vector& given, const Vector& flattest) {
  constexpr int kProbes = 3;
  // The rows of a trend are exact, and on uneven points rates far below a rounding matter to them.
  const bool has_exact_rows = kIsExtended && !model_.plan.tails.empty();
  const double rounding = kRoundedEntry * (has_exact_rows ? noise_level_ : 1);
  uncertainty_ =
      2 * (given - flattest).cast<double>().cwiseAbs() + rounding * given.cast<double>().cwiseAbs();
  Random random;
  Vector fractions(model_.columns);
  for (int probe = 0; probe < kProbes; ++probe) {
    for (Real& fraction : fractions) fraction = noise_level_ * (2 * random.uniform() - 1);
    uncertainty_ += move_of(fractions).cast<double>().cwiseAbs();
  }
}

bool Flatness::is_rounding(Index row, Real rate) const {
  if (model_.is_observation(row)) return true;
  double noise = 0;
  for_each_entry(model_, row, [&](Index column, double value) {
    noise += std::abs(value) * uncertainty_[column];
  });
  return abs(rate) <= noise;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
