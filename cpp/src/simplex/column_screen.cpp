#include "simplex/column_screen.hpp"

#include <limits>

#include "numeric/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

constexpr Index kShortestBlock = 64;
constexpr Index kLongestBlock = 256;  // breakpoints verified together
constexpr Index kPanelWidth = 384;    // columns in one product
constexpr double kFewestExtra = 128;

}  // namespace

ColumnScreen::ColumnScreen(Simplex& simplex)
    : simplex_(simplex), model_(simplex.model()), extra_(2 * kFewestExtra) {}

void ColumnScreen::price(Pricing pricing, Real parameter) {
  Basis& basis = simplex_.basis();
  Multipliers& multipliers = simplex_.multipliers();
  const Index first = basis.first_optional();
  // A wrong guess costs a factorisation, so a large basis is given more room from the start.
  const Index extra =
      std::max(static_cast<Index>(extra_), pricing == Pricing::kBreakpoint ? first / 2 : 0);
  is_active_ = model_.columns - first > 4 * extra;
  chosen_.clear();
  if (is_active_) {
    multipliers.price(pricing, parameter, model_.columns);
    const std::optional<Leaving> next = multipliers.best();
    if (pricing == Pricing::kBreakpoint && next) {
      parameter = smaller(parameter, multipliers.score(next->position));
    }
    ranking_.clear();
    for (Index position = first; position < model_.columns; ++position) {
      const Index row = basis.rows()[position];
      if (model_.is_anchor(row) || (next && next->position == position)) {
        chosen_.push_back(position);
      } else if (pricing != Pricing::kBreakpoint && multipliers.score(position) > 0) {
        ranking_.emplace_back(-rounded(multipliers.score(position)), position);
      } else {
        ranking_.emplace_back(std::max(rounded(multipliers.margin(position, parameter)), 0.0),
                              position);
      }
    }
    const Index kept = std::min(extra, count(ranking_));
    std::nth_element(ranking_.begin(), ranking_.begin() + kept, ranking_.end());
    for (Index rank = 0; rank < kept; ++rank) chosen_.push_back(ranking_[rank].second);
  } else if (basis.tracked() < count(basis.rows())) {
    chosen_.resize(model_.columns - first);
    std::iota(chosen_.begin(), chosen_.end(), first);
  }
  if (!chosen_.empty()) {
    basis.track(chosen_, swaps_);
    for (const auto& [one, other] : swaps_) multipliers.swap(one, other);
  }
  multipliers.price(pricing, parameter, basis.tracked());
  if (is_active_ && pricing == Pricing::kBreakpoint) start_block();
}

void ColumnScreen::start_block() {
  slot_of_row_.resize(model_.first_anchor, -1);
  for (const Index row : involved_) slot_of_row_[row] = -1;
  involved_.clear();
  first_multiplier_.clear();
  parameters_.clear();
  const Basis& basis = simplex_.basis();
  for (Index position = 0; position < basis.first_optional(); ++position) {
    involve(basis.rows()[position], simplex_.multipliers().value(position));
  }
  // Verifying reads every involved row, so the more there are, the longer it is put off.
  const Index block = std::clamp<Index>(count(involved_) / 4, kShortestBlock, kLongestBlock);
  changes_.setZero(count(involved_) + block, block);
}

void ColumnScreen::involve(Index row, const Affine<Real>& multiplier) {
  if (slot_of_row_[row] >= 0 || model_.unit_column(row) >= 0) return;
  slot_of_row_[row] = count(involved_);
  involved_.push_back(row);
  first_multiplier_.push_back(multiplier);
}

bool ColumnScreen::is_block_full() const {
  return is_active_ && count(parameters_) == changes_.cols();
}

template <class Visit>
void ColumnScreen::for_each_change(Visit visit) {
  const auto report = [&](Index slot, const Affine<Real>& now) {
    const Affine<Real>& first = first_multiplier_[slot];
    visit(slot, Affine<Real>{now.constant - first.constant, now.slope - first.slope});
  };
  const Basis& basis = simplex_.basis();
  const Index general = basis.first_optional();
  for (Index position = 0; position < general; ++position) {
    report(slot_of_row_[basis.rows()[position]], simplex_.multipliers().value(position));
  }
  for (Index slot = 0; slot < count(involved_); ++slot) {
    if (simplex_.states().status[involved_[slot]] != kBasic) {
      report(slot, simplex_.nonbasic_multiplier(involved_[slot]));
    }
  }
}

void ColumnScreen::note_breakpoint(Real parameter, Index entering) {
  auto changes = changes_.col(count(parameters_));
  for_each_change(
      [&](Index slot, const Affine<Real>& change) { changes[slot] = change.at(parameter); });
  parameters_.push_back(parameter);
  involve(entering, simplex_.nonbasic_multiplier(entering));
}

// Screens in single precision with a bound on its error, and recomputes only the close calls.
std::optional<Index> ColumnScreen::verify() {
  const Index rows = count(involved_);
  const Index breakpoints = count(parameters_);
  if (!is_active_ || breakpoints == 0) return std::nullopt;
  Multipliers& multipliers = simplex_.multipliers();
  const Basis& basis = simplex_.basis();

  const Eigen::MatrixXf changes = changes_.topLeftCorner(rows, breakpoints).cast<float>();
  const double rounding = (rows + 4.0) * std::numeric_limits<float>::epsilon() *
                          std::sqrt(changes.cast<double>().colwise().squaredNorm().maxCoeff());
  Matrix totals(rows, 2);
  for_each_change([&](Index slot, const Affine<Real>& change) {
    totals.row(slot) << change.constant, change.slope;
  });
  std::vector<Index> position_of_column(model_.columns, -1);
  for (Index position = basis.tracked(); position < model_.columns; ++position) {
    position_of_column[model_.unit_column(basis.rows()[position])] = position;
  }

  Index failure = breakpoints;
  Eigen::MatrixXf panel(kPanelWidth, rows);
  Eigen::MatrixXf products(breakpoints, kPanelWidth);
  Eigen::VectorXd entries(kPanelWidth);
  Eigen::VectorXf squares(kPanelWidth);
  Matrix sums(kPanelWidth, 2);
  for (Index first = 0; first < model_.columns; first += kPanelWidth) {
    const Index width = std::min(kPanelWidth, model_.columns - first);
    sums.setZero();
    squares.setZero();
    for (Index slot = 0; slot < rows; ++slot) {
      read_range(model_, involved_[slot], first, entries.head(width));
      if (slot + 2 < rows) prefetch_range(model_, involved_[slot + 2], first, width);
      const Real constant = totals(slot, 0);
      const Real slope = totals(slot, 1);
      float* single = &panel(0, slot);
      QUANTILEPATH_INDEPENDENT
      for (Index k = 0; k < width; ++k) {
        single[k] = static_cast<float>(entries[k]);
        squares[k] += single[k] * single[k];
        sums(k, 0) += constant * entries[k];
        sums(k, 1) += slope * entries[k];
      }
    }
    products.leftCols(width).noalias() = changes.transpose() * panel.topRows(width).transpose();
    for (Index k = 0; k < width; ++k) {
      const Index position = position_of_column[first + k];
      if (position < 0) continue;
      failure = std::min(
          failure, first_violation(position, &products(0, k), rounding * std::sqrt(squares[k])));
      const double entry = model_.sparse.values[model_.begin(basis.rows()[position])];
      const Affine<Real> before = multipliers.value(position);
      multipliers.set_value(
          position, {before.constant - sums(k, 0) / entry, before.slope - sums(k, 1) / entry});
    }
  }
  parameters_.clear();
  extra_ = failure < breakpoints ? 1.3 * extra_ : std::max(0.99 * extra_, kFewestExtra);
  return failure < breakpoints ? std::optional(failure) : std::nullopt;
}

Index ColumnScreen::first_violation(Index position, const float* changes, double error) {
  const Multipliers& multipliers = simplex_.multipliers();
  const Index row = simplex_.basis().rows()[position];
  const double reciprocal = 1 / model_.sparse.values[model_.begin(row)];
  const Affine<Real> over = multipliers.towards(position, kUpper).excess;
  const Affine<Real> under = multipliers.towards(position, kLower).excess;
  const auto excess = [&](Index at, Real change) {
    return larger(over.at(parameters_[at]) - reciprocal * change,
                  under.at(parameters_[at]) + reciprocal * change);
  };
  const Index breakpoints = count(parameters_);
  const Real doubt = -error * std::abs(reciprocal);
  Offset close_calls = 0;
  for (Index at = 0; at < breakpoints; ++at) close_calls += excess(at, changes[at]) < doubt ? 0 : 1;
  if (close_calls == 0) return breakpoints;

  Vector entries(count(involved_));
  Eigen::Matrix<double, 1, 1> entry;
  for (Index slot = 0; slot < count(involved_); ++slot) {
    read_range(model_, involved_[slot], model_.unit_column(row), entry);
    entries[slot] = entry[0];
  }
  for (Index at = 0; at < breakpoints; ++at) {
    if (excess(at, changes[at]) < doubt) continue;
    const Real exact = changes_.col(at).head(entries.size()).dot(entries);
    if (excess(at, exact) > kTiedMultipliers * multipliers.tolerance(parameters_[at])) return at;
  }
  return breakpoints;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
