#include "lp/simplex/column_screen.hpp"

#include <limits>

#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

constexpr Index kShortestBlock = 64;
constexpr Index kLongestBlock = 256;  // breakpoints verified together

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
  is_active_ = model_.plan.screens_columns && model_.columns - first > 4 * extra;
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
      if (model_.is_artificial(row) || (next && next->position == position)) {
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
  slot_of_row_.resize(model_.first_artificial, -1);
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

// Takes every few breakpoints, and the last, as checkpoints. The excess of a multiplier is convex
// along the chord between two checkpoints. So between them it is at most the larger of its two
// values there, plus the chord error times the column's norm.
ColumnScreen::Checkpoints ColumnScreen::choose_checkpoints() const {
  constexpr Index kSpacing = 16;
  const Index last = count(parameters_) - 1;
  const auto changes = changes_.topRows(count(involved_));
  Checkpoints checkpoints{{0}, 0};
  for (Index from = 0; from < last; from += kSpacing) {
    const Index to = std::min(from + kSpacing, last);
    const Real span = parameters_[from] - parameters_[to];
    for (Index at = from + 1; at < to; ++at) {
      const Real fraction = span > 0 ? (parameters_[from] - parameters_[at]) / span : Real{0.5};
      const Real square =
          (changes.col(at) - changes.col(from) * (1 - fraction) - changes.col(to) * fraction)
              .squaredNorm();
      checkpoints.chord_error = std::max(checkpoints.chord_error, std::sqrt(rounded(square)));
    }
    checkpoints.breakpoints.push_back(to);
  }
  return checkpoints;
}

// One pass over the involved rows, in tiles that stay in cache.
ColumnScreen::Products ColumnScreen::multiply_columns(const Eigen::MatrixXf& at_checkpoints) {
  constexpr Index kTileWidth = 1024;
  constexpr Index kTileHeight = 32;
  const Index rows = count(involved_);
  std::vector<Affine<Real>> totals(rows);
  for_each_change([&](Index slot, const Affine<Real>& change) { totals[slot] = change; });
  Products out{Eigen::MatrixXf::Zero(model_.columns, at_checkpoints.cols()),
               Eigen::VectorXf::Zero(model_.columns), Vector::Zero(model_.columns),
               Vector::Zero(model_.columns)};
  Eigen::MatrixXf tile(std::min(kTileWidth, model_.columns), kTileHeight);
  Eigen::VectorXd entries(tile.rows());
  for (Index first = 0; first < model_.columns; first += kTileWidth) {
    const Index width = std::min(kTileWidth, model_.columns - first);
    for (Index top = 0; top < rows; top += kTileHeight) {
      const Index height = std::min(kTileHeight, rows - top);
      for (Index slot = top; slot < top + height; ++slot) {
        read_range(model_, involved_[slot], first, entries.head(width));
        const Affine<Real> total = totals[slot];
        float* single = &tile(0, slot - top);
        QUANTILEPATH_INDEPENDENT
        for (Index k = 0; k < width; ++k) {
          single[k] = static_cast<float>(entries[k]);
          out.squares[first + k] += single[k] * single[k];
          out.constant[first + k] += total.constant * entries[k];
          out.slope[first + k] += total.slope * entries[k];
        }
      }
      out.at_checkpoints.middleRows(first, width).noalias() +=
          tile.topLeftCorner(width, height) * at_checkpoints.middleRows(top, height);
    }
  }
  return out;
}

// The multipliers are first bounded from their values at the checkpoints, in single precision with
// a bound on its error. Only those that come close to their bounds are computed at every
// breakpoint.
std::optional<Index> ColumnScreen::verify() {
  const Index rows = count(involved_);
  const Index breakpoints = count(parameters_);
  if (!is_active_ || breakpoints == 0) return std::nullopt;
  Multipliers& multipliers = simplex_.multipliers();
  const Basis& basis = simplex_.basis();

  const Checkpoints checkpoints = choose_checkpoints();
  const Eigen::MatrixXf changes =
      changes_(Eigen::seqN(0, rows), checkpoints.breakpoints).cast<float>();
  const double error =
      (rows + 4.0) * std::numeric_limits<float>::epsilon() *
      (checkpoints.chord_error + changes.cast<double>().colwise().norm().maxCoeff());
  const Products products = multiply_columns(changes);
  std::vector<Index> close_columns;
  std::vector<Excess> close_excesses;
  for (Index position = basis.tracked(); position < model_.columns; ++position) {
    const Index row = basis.rows()[position];
    const Index column = model_.unit_column(row);
    const double reciprocal = 1 / model_.design.sparse.values[model_.begin(row)];
    const Excess excess{multipliers.towards(position, kUpper).excess,
                        multipliers.towards(position, kLower).excess, reciprocal};
    Real most = -kUnbounded;
    for (Index checkpoint = 0; checkpoint < changes.cols(); ++checkpoint) {
      most = larger(most, excess.at(parameters_[checkpoints.breakpoints[checkpoint]],
                                    products.at_checkpoints(column, checkpoint)));
    }
    if (!(most < -(error + checkpoints.chord_error) * std::sqrt(products.squares[column]) *
                     std::abs(reciprocal))) {
      close_columns.push_back(column);
      close_excesses.push_back(excess);
    }
    const Affine<Real> before = multipliers.value(position);
    multipliers.set_value(position, {before.constant - products.constant[column] * reciprocal,
                                     before.slope - products.slope[column] * reciprocal});
  }
  const Index failure = first_violation(close_columns, close_excesses);
  parameters_.clear();
  extra_ = failure < breakpoints ? 1.3 * extra_ : std::max(0.99 * extra_, kFewestExtra);
  return failure < breakpoints ? std::optional(failure) : std::nullopt;
}

Index ColumnScreen::first_violation(const std::vector<Index>& columns,
                                    const std::vector<Excess>& excesses) {
  constexpr Index kBatch = 256;
  Index failure = count(parameters_);
  RowReader reader(model_);
  for (Index first = 0; first < count(columns); first += kBatch) {
    Matrix entries(std::min(kBatch, count(columns) - first), count(involved_));
    for (Index slot = 0; slot < count(involved_); ++slot) {
      reader.read(involved_[slot], &columns[first], static_cast<Index>(entries.rows()),
                  [&](Index k, double value) { entries(k, slot) = value; });
    }
    const Matrix products = entries * changes_.topLeftCorner(entries.cols(), failure);
    for (Index at = 0; at < failure; ++at) {
      const double allowed = kTiedMultipliers * simplex_.multipliers().tolerance(parameters_[at]);
      for (Index k = 0; k < entries.rows(); ++k) {
        if (excesses[first + k].at(parameters_[at], products(k, at)) > allowed) failure = at;
      }
    }
  }
  return failure;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
