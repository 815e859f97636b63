#include "lp/simplex/column_screen.hpp"

#include <limits>

#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

constexpr double kFewestExtra = 128;

// Several rows are read side by side, which keeps the memory busy and shares the updates of the
// sums.
constexpr Index kRowsTogether = 4;

// A row's entries in `width` columns from `first`, before the columns are scaled. They are zeros
// for the row -1. The result may lie in `room`.
const double* unscaled_range(const Model& model, Index row, Index first, Index width,
                             RowRoom& room) {
  if (row >= 0 && row < model.dense_rows && first + width <= model.shape.features)
    return model.design.dense.block({row, 1, 1, first, first + width}, room).values;
  room.assign(width, 0);
  if (row < 0) return room.data();
  Eigen::Map<Eigen::VectorXd> entries(room.data(), width);
  read_range(model, row, first, entries);
  entries.array() /= Eigen::Map<const Eigen::ArrayXd>(&model.design.column_scale[first], width);
  return room.data();
}

// Writes the rows to the columns of `tile`, and adds to the sums that `Products` describes.
void add_rows(const std::array<const double*, kRowsTogether> rows, const Affine<Real>* changes,
              const double* scale, Index width, float* tile, Offset stride, float* squares,
              Real* constant, Real* slope) {
  std::array<Affine<Real>, kRowsTogether> factors;
  std::copy_n(changes, kRowsTogether, factors.begin());
  QUANTILEPATH_INDEPENDENT
  for (Index column = 0; column < width; ++column) {
    Affine<Real> sum{constant[column], slope[column]};
    float square = squares[column];
    for (Index k = 0; k < kRowsTogether; ++k) {
      const double entry = rows[k][column] * scale[column];
      const auto single = static_cast<float>(entry);
      tile[k * stride + column] = single;
      square += single * single;
      sum.constant += factors[k].constant * entry;
      sum.slope += factors[k].slope * entry;
    }
    squares[column] = square;
    constant[column] = sum.constant;
    slope[column] = sum.slope;
  }
}

}  // namespace

ColumnScreen::ColumnScreen(Simplex& simplex)
    : simplex_(simplex), model_(simplex.model()), extra_(2 * kFewestExtra) {}

void ColumnScreen::price(Pricing pricing, Real parameter) {
  Basis& basis = simplex_.basis();
  Multipliers& multipliers = simplex_.multipliers();
  const Index first = basis.first_optional();
  // A wrong guess costs a factorisation, so a large basis is given more room from the start.
  const bool is_path = pricing == Pricing::kBreakpoint;
  const Sizes suited = sizes();
  block_length_ = suited.block;
  if (is_path) extra_ = std::max(extra_, suited.tracked);
  const auto extra = static_cast<Index>(extra_);
  is_active_ =
      model_.plan.screens_columns && model_.columns - first - extra > suited.left_out * extra;
  chosen_.clear();
  if (is_active_) {
    multipliers.price(pricing, parameter, model_.columns);
    const std::optional<Leaving> next = multipliers.best();
    if (is_path && next) {
      parameter = smaller(parameter, multipliers.score(next->position));
    }
    ranking_.clear();
    for (Index position = first; position < model_.columns; ++position) {
      const Index row = basis.rows()[position];
      if (model_.is_artificial(row) || (next && next->position == position)) {
        chosen_.push_back(position);
      } else if (!is_path && multipliers.score(position) > 0) {
        ranking_.emplace_back(-rounded(multipliers.score(position)), position);
      } else {
        const double margin = std::max(rounded(multipliers.margin(position, parameter)), 0.0);
        const bool is_kept = is_path && position < basis.tracked();
        ranking_.emplace_back(margin * (is_kept ? kTrackedDiscount : 1), position);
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
  if (is_active_ && is_path) start_block();
}

void ColumnScreen::start_block() {
  slot_of_row_.resize(model_.first_artificial, -1);
  for (const Index row : involved_) slot_of_row_[row] = -1;
  involved_.clear();
  first_multiplier_.clear();
  const Basis& basis = simplex_.basis();
  for (Index position = 0; position < basis.first_optional(); ++position) {
    involve(basis.rows()[position], simplex_.multipliers().value(position));
  }
  trail_.start(count(involved_), block_length_);
}

// Verifying reads every general row, so the more there are, the longer it is put off.
ColumnScreen::Sizes ColumnScreen::sizes() const {
  constexpr Index kShortestBlock = 64;
  constexpr Index kLongestBlock = 256;
  const Index general = simplex_.basis().first_optional();
  return {std::clamp(general / 4, kShortestBlock, kLongestBlock), general / 2.0, 3};
}

void ColumnScreen::involve(Index row, const Affine<Real>& multiplier) {
  if (slot_of_row_[row] >= 0 || model_.unit_column(row) >= 0) return;
  slot_of_row_[row] = count(involved_);
  involved_.push_back(row);
  first_multiplier_.push_back(multiplier);
}

bool ColumnScreen::is_block_full() const { return is_active_ && trail_.size() == block_length_; }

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
  involve(entering, simplex_.nonbasic_multiplier(entering));
  Real* changes = trail_.append(parameter, count(involved_));
  for_each_change(
      [&](Index slot, const Affine<Real>& change) { changes[slot] = change.at(parameter); });
}

// One pass over the involved rows, in tiles that stay in cache.
ColumnScreen::Products ColumnScreen::multiply_columns(const Eigen::MatrixXf& at_checkpoints) {
  constexpr Index kTileWidth = 1024;
  constexpr Index kTileHeight = 32;
  const Index rows = count(involved_);
  std::vector<Affine<Real>> totals(rows + kRowsTogether);
  for_each_change([&](Index slot, const Affine<Real>& change) { totals[slot] = change; });
  Products out{Eigen::MatrixXf::Zero(model_.columns, at_checkpoints.cols()),
               Eigen::VectorXf::Zero(model_.columns), Vector::Zero(model_.columns),
               Vector::Zero(model_.columns)};
  simplex_.monitor().split(model_.columns, kTileWidth, [&](Index first, Index width) {
    Eigen::MatrixXf tile(width, kTileHeight);
    std::array<RowRoom, kRowsTogether> rooms;
    for (Index top = 0; top < rows; top += kTileHeight) {
      const Index height = std::min(kTileHeight, rows - top);
      for (Index slot = top; slot < top + height; slot += kRowsTogether) {
        std::array<const double*, kRowsTogether> entries{};
        for (Index k = 0; k < kRowsTogether; ++k) {
          const Index row = slot + k < rows ? involved_[slot + k] : -1;
          entries.at(k) = unscaled_range(model_, row, first, width, rooms.at(k));
        }
        add_rows(entries, &totals[slot], &model_.design.column_scale[first], width,
                 &tile(0, slot - top), tile.rows(), &out.squares[first], &out.constant[first],
                 &out.slope[first]);
      }
      out.at_checkpoints.middleRows(first, width).noalias() +=
          tile.leftCols(height) * at_checkpoints.middleRows(top, height);
    }
  });
  return out;
}

std::optional<Index> ColumnScreen::verify() {
  if (!is_active_ || trail_.size() == 0) return std::nullopt;
  Multipliers& multipliers = simplex_.multipliers();
  const Basis& basis = simplex_.basis();

  const Trail::Checkpoints checkpoints = trail_.checkpoints();
  const Products products = multiply_columns(checkpoints.points);
  std::vector<std::pair<Index, Trail::Excess>> close;
  for (Index position = basis.tracked(); position < model_.columns; ++position) {
    const Index row = basis.rows()[position];
    const Index column = model_.unit_column(row);
    const double reciprocal = 1 / model_.design.sparse.values[model_.begin(row)];
    const Trail::Excess excess{multipliers.towards(position, kUpper).excess,
                               multipliers.towards(position, kLower).excess, reciprocal};
    if (!checkpoints.prove_clear(excess, products.at_checkpoints, column,
                                 std::sqrt(products.squares[column]))) {
      close.emplace_back(column, excess);
    }
    const Affine<Real> before = multipliers.value(position);
    multipliers.set_value(position, {before.constant - products.constant[column] * reciprocal,
                                     before.slope - products.slope[column] * reciprocal});
  }
  const Trail::Violation violation = first_violation(close);
  const bool has_missed = !violation.limits.empty();
  trail_.clear();
  extra_ = next_window_size(extra_, has_missed, kFewestExtra);
  return has_missed ? std::optional(violation.point) : std::nullopt;
}

// The columns are put in order, so that each row of X is read from left to right.
Trail::Violation ColumnScreen::first_violation(std::vector<std::pair<Index, Trail::Excess>> close) {
  std::sort(close.begin(), close.end(),
            [](const auto& one, const auto& other) { return one.first < other.first; });
  std::vector<Index> columns;
  std::vector<Trail::Excess> excesses;
  for (const auto& [column, excess] : close) {
    columns.push_back(column);
    excesses.push_back(excess);
  }
  const auto read = [&](Index first, Matrix& entries) {
    RowReader reader(model_);
    for (Index slot = 0; slot < count(involved_); ++slot) {
      reader.read(involved_[slot], &columns[first], static_cast<Index>(entries.rows()),
                  [&](Index k, double value) { entries(k, slot) = value; });
    }
  };
  return trail_.first_violation(
      excesses, read,
      [this](Real parameter) {
        return kTiedMultipliers * simplex_.multipliers().tolerance(parameter);
      },
      simplex_.monitor());
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
