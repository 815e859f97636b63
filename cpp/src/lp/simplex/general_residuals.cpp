#include "lp/simplex/general_residuals.hpp"

#include "lp/simplex/row_screen.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

namespace {

using Rows = Eigen::Array<Index, kPack, 1>;

Rows rows_from(Index first) { return Rows{0, 1, 2, 3, 4, 5, 6, 7} + first; }

// Whether every slack of a pack is above `least`.
bool are_above(const Real* slacks, Real least) {
  return Eigen::Map<const Pack>(slacks).minCoeff() > least;
}

}  // namespace

GeneralResiduals::GeneralResiduals(const Model& model, const ScreenMaker& make_screen)
    : Residuals(model),
      screen_(make_screen ? make_screen(states, candidates_)
                          : std::make_unique<RowScreen>(model, states, candidates_)),
      products_(padded(model.first_artificial - model.screened_rows), Real{0}) {
  for (Index row = model.screened_rows; row < model.first_artificial && are_all_unit_rows_; ++row)
    are_all_unit_rows_ = model.unit_column(row) >= 0;
}

void GeneralResiduals::fill_candidates(const Edge& edge) {
  screen_->measure(edge.direction);
  candidates_.size = candidates_.screened;
  is_stopped_ = false;
  are_all_unit_rows_ ? gather_unit_rows(edge) : gather(edge, scatter(edge.direction));
  if (kIsExtended && !model_.plan.has_fine_scales) drop_redundant_constraints(edge);
  rank_candidates(0, edge.orientation, edge.least_rate);
}

// Extended precision resolves rates that only the rounding of the data has caused. They would let a
// redundant constraint block.
void GeneralResiduals::drop_redundant_constraints(const Edge& edge) {
  for (Index candidate = candidates_.screened; candidate < candidates_.size; ++candidate) {
    if (model_.is_constraint(candidates_.row[candidate]) &&
        abs(candidates_.rate[candidate]) < kRoundedData * edge.direction.largest) {
      candidates_.rate[candidate] = 0;
    }
  }
}

// Multiplies the rows that are not screened by the direction. Returns how many entries it read.
Offset GeneralResiduals::scatter(const Direction& direction) {
  const SparseMatrix& columns = model_.by_column;
  const Index first_row = model_.screened_rows;
  Real* products = products_.data();
  const bool are_exact = !kIsExtended || model_.plan.tails.empty();
  Offset entries = 0;
  for (Index k = 0; k < direction.size; ++k) {
    const Index column = direction.columns[k];
    const Real value = direction.values[k];
    const Offset end = columns.end(column);
    entries += end - columns.begin(column);
    Offset at = columns.begin(column);
    const auto add_until = [&](Offset last) {
      for (; at < last; ++at)
        products[columns.indices[at] - first_row] += value * entry_by_column(model_, at);
    };
    // Dense columns and dense constraints come in runs of rows.
    while (are_exact && at + kPack <= end) {
      if (columns.indices[at + kPack - 1] - columns.indices[at] >= kPack) {
        add_until(at + kPack);
        continue;
      }
      Eigen::Map<Pack>(products + columns.indices[at] - first_row) +=
          Eigen::Map<const Eigen::Array<double, kPack, 1>>(&columns.values[at]).cast<Real>() *
          value;
      at += kPack;
    }
    add_until(end);
  }
  return entries;
}

inline void GeneralResiduals::add_candidate(const Edge& edge, Index row, Real product) {
  const Status status = states.status[row];
  if ((is_stopped_ && RowStates::is_real(states.slack[row])) || status == kBasic || status == kIdle)
    return;
  // The two halves of an equality move together. If one stays in the basis, the rate of the other
  // is only rounding. If it leaves, that rate is 1.
  if (row >= model_.first_equality && abs(product) < 0.5) {
    const Index half = model_.shape.equalities;
    if (states.status[row < model_.first_equality + half ? row + half : row - half] == kBasic)
      return;
  }
  // A superbasic row blocks whichever way it is moved.
  const double blocking_sign = product > 0 ? edge.orientation : -edge.orientation;
  const double sign = status == kSuperbasic ? blocking_sign : sign_of(status);
  const Real slack = status == kSuperbasic ? kSuperbasicSlack : states.slack[row];
  candidates_.set(candidates_.size++, row, sign, slack, product);
  is_stopped_ |= !RowStates::is_real(slack) && edge.descent == 0 && sign == blocking_sign &&
                 abs(product) > kOrdinaryRate * edge.direction.largest;
}

inline void GeneralResiduals::take_product(const Edge& edge, Index row) {
  Real& stored = products_[row - model_.screened_rows];
  if (stored != 0) add_candidate(edge, row, std::exchange(stored, Real{0}));
}

// The pointers are copied so that the compiler need not read them again after each store.
void GeneralResiduals::gather_unit_rows(const Edge& edge) {
  candidates_.reserve(candidates_.screened + count(products_));
  const Offset* starts = model_.by_column.starts.data();
  const Index* rows = model_.by_column.indices.data();
  const double* entries = model_.by_column.values.data();
  const Status* status = states.status.data();
  const Real* slacks = states.slack.data();
  const Index first_equality = model_.first_equality;
  const Index moving = edge.direction.size;
  Index slot = candidates_.size;
  for (Index k = 0; k < moving; ++k) {
    const Index column = edge.direction.columns[k];
    for (Offset at = starts[column]; at < starts[column + 1]; ++at) {
      const Index row = rows[at];
      const Real product = edge.direction.values[k] * entries[at];
      // Most rows need none of the rules for degenerate rows and equalities.
      if (is_nonbasic(status[row]) && RowStates::is_real(slacks[row]) && row < first_equality) {
        candidates_.set(slot++, row, status[row], slacks[row], product);
      } else if (product != 0) {
        candidates_.size = slot;
        add_candidate(edge, row, product);
        slot = candidates_.size;
      }
    }
  }
  candidates_.size = slot;
}

// Adds kPack consecutive rows at once. They must all have a real slack, and so a side.
inline void GeneralResiduals::add_pack(Index row, const Pack& products) {
  const Index candidate = std::exchange(candidates_.size, candidates_.size + kPack);
  Eigen::Map<Rows>(&candidates_.row[candidate]) = rows_from(row);
  Real* signs = &candidates_.sign[candidate];
  const Status* status = &states.status[row];
  QUANTILEPATH_INDEPENDENT
  for (Index k = 0; k < kPack; ++k) signs[k] = static_cast<double>(status[k]);
  Eigen::Map<Pack>(&candidates_.slack[candidate]) = Eigen::Map<const Pack>(&states.slack[row]);
  Eigen::Map<Pack>(&candidates_.rate[candidate]) = products;
}

// Moves the products that are not zero into the candidates.
void GeneralResiduals::gather(const Edge& edge, Offset entries) {
  const bool are_few = 4 * entries <= count(products_);
  candidates_.reserve(candidates_.screened +
                      (are_few ? static_cast<Index>(entries) : count(products_)));
  if (are_few) {
    const SparseMatrix& columns = model_.by_column;
    for (Index k = 0; k < edge.direction.size; ++k) {
      const Index column = edge.direction.columns[k];
      for (Offset at = columns.begin(column); at < columns.end(column); ++at)
        take_product(edge, columns.indices[at]);
    }
    return;
  }
  // With so many products it is quicker to look at all rows. The last rows go first, since they are
  // the likeliest to be degenerate, and one that stops the step spares the others.
  for (Index first = count(products_) - kPack; first >= 0; first -= kPack) {
    Eigen::Map<Pack> products(&products_[first]);
    if (products.abs().maxCoeff() == 0) continue;
    const Index row = model_.screened_rows + first;
    if (row + kPack > model_.first_artificial || !are_above(&states.slack[row], kSmallestReal)) {
      for (Index k = 0; k < kPack; ++k) take_product(edge, row + k);
      continue;
    }
    if (!is_stopped_) add_pack(row, products);
    products.setZero();
  }
}

bool GeneralResiduals::try_step(const Edge& edge, Real length) {
  if (screen_->try_step(edge.direction, edge.orientation * length)) return true;
  fill_candidates(edge);
  return false;
}

void GeneralResiduals::move_slacks(const Edge& /*edge*/, const Step& step, Index leaving) {
  if (entering_candidate_ < candidates_.screened)
    screen_->release(entering_candidate_, step.entering);
  lower_slacks(0, step.length);

  const double clear = std::max(kDoubtfulTies * states.tie, states.visible_tie);
  for (Index candidate = candidates_.screened; candidate < candidates_.size; ++candidate) {
    const Index row = candidates_.row[candidate];
    if (candidate == entering_candidate_) continue;
    // Consecutive rows that were and are well away from zero cannot be degenerate, so their slacks
    // are copied as a pack.
    if (!are_all_unit_rows_ && candidate + kPack <= candidates_.size &&
        candidates_.row[candidate + kPack - 1] == row + kPack - 1 &&
        (Eigen::Map<const Rows>(&candidates_.row[candidate]) - rows_from(row)).abs().maxCoeff() ==
            0 &&
        are_above(&candidates_.slack[candidate], clear) && are_above(&states.slack[row], clear)) {
      std::copy_n(&candidates_.slack[candidate], kPack, &states.slack[row]);
      candidate += kPack - 1;
    } else if (smaller(candidates_.slack[candidate], states.slack[row]) > clear) {
      states.slack[row] = candidates_.slack[candidate];
    } else {
      store(row, candidates_.slack[candidate], 1);
    }
  }

  if (model_.is_artificial(leaving)) return;
  const Real opened =
      step.length > states.tie_after(step.length) ? step.length : states.perturbation();
  leaving < model_.screened_rows ? screen_->add(leaving, opened)
                                 : store_leaving(leaving, opened, 1);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
