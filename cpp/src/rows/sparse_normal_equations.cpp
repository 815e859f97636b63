// A sparse L D L' factorisation in approximate minimum-degree order. Eigen's own neither gives up
// on fill before it allocates, nor skips the pivots that cancel as an interior point nears its
// vertex.
#include <Eigen/OrderingMethods>

#include "base/tolerances.hpp"
#include "rows/normal_equations.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

constexpr Offset kMostFill = 20;  // values that are stored, for each entry of the rows

class SparseEquations final : public NormalEquations {
 public:
  SparseEquations(const Model& model, const std::vector<Index>& rows);

  // False if a factorisation would take more products than this.
  bool analyse(Offset most_products);
  Factors factorize(const std::vector<Index>& rows, const double* weights,
                    Monitor& monitor) override;
  void solve(const std::vector<Index>& rows, const Step& step) override {
    solve_on_rows(model_, rows, step, [this](Vector& side) { solve_in_place(side); });
  }

 private:
  void solve_in_place(Vector& vector);
  Offset subtract_columns(Offset link, Offset last_link);
  [[nodiscard]] SparseMatrix lower_pattern() const;
  void choose_order(const SparseMatrix& lower);
  void find_slots();
  void assemble(const std::vector<Index>& rows, const double* weights);

  const Model& model_;
  SparseMatrix holders_;  // the rows with an entry in each column
  // For each row, where the products of its entries lie among the factor's values.
  std::vector<Offset> first_slot_;
  std::vector<Index> slots_;
  Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, Index> column_of_step_, step_of_column_;
  Compressed<Real> factor_;   // L D by columns, with the reciprocal of each pivot
  Compressed<Real> earlier_;  // the pattern of L by rows
  std::vector<Offset> next_;  // each column's entry in the row that is being worked on
  Vector work_, block_;
};

SparseEquations::SparseEquations(const Model& model, const std::vector<Index>& rows)
    : model_(model), first_slot_(model.first_artificial, -1) {
  holders_.transpose(model.design.sparse, 0, model.first_artificial, 0, model.columns);
  Offset slots = 0;
  for (const Index row : rows) {
    first_slot_[row] = slots;
    slots += Offset{model.entries(row)} * (model.entries(row) + 1) / 2;
  }
  slots_.resize(slots);
}

// The pattern of the matrix's lower triangle, by rows, with the diagonal.
SparseMatrix SparseEquations::lower_pattern() const {
  SparseMatrix lower;
  std::vector<Index> seen_by(model_.columns, -1);
  for (Index column = 0; column < model_.columns; ++column) {
    for (Offset at = holders_.begin(column); at < holders_.end(column); ++at) {
      const Index row = holders_.indices[at];
      if (first_slot_[row] < 0) continue;
      for (const Index* other = &model_.design.sparse.indices[model_.begin(row)]; *other < column;
           ++other) {
        if (std::exchange(seen_by[*other], column) != column) lower.push(*other, 1);
      }
    }
    lower.push(column, 1);
    lower.end_line();
  }
  return lower;
}

void SparseEquations::choose_order(const SparseMatrix& lower) {
  const std::vector<Index> starts(lower.starts.begin(), lower.starts.end());
  const Eigen::Map<const Eigen::SparseMatrix<double, Eigen::ColMajor, Index>> upper(
      model_.columns, model_.columns, lower.entries(), starts.data(), lower.indices.data(),
      lower.values.data());
  Eigen::AMDOrdering<Index>()(upper.selfadjointView<Eigen::Upper>(), column_of_step_);
  step_of_column_ = column_of_step_.inverse();
}

bool SparseEquations::analyse(Offset most_products) {
  const SparseMatrix lower = lower_pattern();
  choose_order(lower);
  SparseMatrix upper;
  upper.transpose(lower, 0, model_.columns, 0, model_.columns);

  const Offset most_entries =
      std::min<Offset>(kMostFill * holders_.entries(), std::numeric_limits<Index>::max());
  // A row of L is what its entries reach on their way up the elimination tree.
  std::vector<Index> parent(model_.columns, -1);
  std::vector<Index> seen_by(model_.columns);
  std::vector<Index> height(model_.columns);
  for (Index step = 0; step < model_.columns; ++step) {
    seen_by[step] = step;
    const Index column = column_of_step_.indices()[step];
    for (const SparseMatrix* half : {&lower, &std::as_const(upper)}) {
      for (Offset at = half->begin(column); at < half->end(column); ++at) {
        for (Index node = step_of_column_.indices()[half->indices[at]];
             node < step && std::exchange(seen_by[node], step) != step; node = parent[node]) {
          if (parent[node] < 0) parent[node] = step;
          earlier_.push(node, 0);
          most_products -= ++height[node];
        }
      }
    }
    earlier_.push(step, 0);
    earlier_.end_line();
    if (most_products < 0 || earlier_.entries() > most_entries) return false;
  }
  factor_.transpose(earlier_, 0, model_.columns, 0, model_.columns);
  find_slots();
  return true;
}

void SparseEquations::find_slots() {
  std::vector<Index> place(model_.columns);
  const Index* step_of = step_of_column_.indices().data();
  for (Index step = 0; step < model_.columns; ++step) {
    for (Offset at = factor_.begin(step); at < factor_.end(step); ++at) {
      place[factor_.indices[at]] = static_cast<Index>(at);
    }
    const Index column = column_of_step_.indices()[step];
    for (Offset at = holders_.begin(column); at < holders_.end(column); ++at) {
      const Index row = holders_.indices[at];
      if (first_slot_[row] < 0) continue;
      const Index* columns = &model_.design.sparse.indices[model_.begin(row)];
      const Index size = model_.entries(row);
      const Offset own = std::find(columns, columns + size, column) - columns;
      for (Offset other = 0; other < size; ++other) {
        if (step_of[columns[other]] < step) continue;
        const auto [first, second] = std::minmax(own, other);
        slots_[first_slot_[row] + second * (second + 1) / 2 + first] =
            place[step_of[columns[other]]];
      }
    }
  }
}

void SparseEquations::assemble(const std::vector<Index>& rows, const double* weights) {
  std::fill(factor_.values.begin(), factor_.values.end(), 0.0);
  for (Index k = 0; k < count(rows); ++k) {
    const double* entries = model_.design.sparse.values.data() + model_.begin(rows[k]);
    const Index* slot = slots_.data() + first_slot_[rows[k]];
    for (Index second = 0, size = model_.entries(rows[k]); second < size; ++second) {
      const Real weighted = Real{weights[k]} * entries[second];
      for (Index first = 0; first <= second; ++first) {
        factor_.values[*slot++] += weighted * entries[first];
      }
    }
  }
}

// Subtracts an earlier column from the current one, together with the following columns that have
// the same pattern (a supernode), whose sum needs no indices. Returns the link after them.
inline Offset SparseEquations::subtract_columns(Offset link, Offset last_link) {
  constexpr Offset kLongColumn = 8;
  const Real* values = factor_.values.data();
  Index node = earlier_.indices[link++];
  const Offset first = ++next_[node];
  const Offset size = factor_.end(node) - first;
  const Real ratio = values[first] * values[factor_.begin(node)];
  if (size < kLongColumn) {
    for (Offset at = first; at < first + size; ++at)
      work_[factor_.indices[at]] -= ratio * values[at];
    return link;
  }
  auto block = block_.head(size);
  block = ratio * Eigen::Map<const Vector>(values + first, size);
  // In the elimination tree a parent's pattern includes its child's, so equal sizes mean equal
  // patterns.
  for (; link < last_link && earlier_.indices[link] == factor_.indices[factor_.begin(node) + 1];
       ++link) {
    node = earlier_.indices[link];
    if (factor_.end(node) - next_[node] - 1 != size) break;
    const Real* column = values + ++next_[node];
    block += column[0] * values[factor_.begin(node)] * Eigen::Map<const Vector>(column, size);
  }
  for (Offset k = 0; k < size; ++k) work_[factor_.indices[first + k]] -= block[k];
  return link;
}

NormalEquations::Factors SparseEquations::factorize(const std::vector<Index>& rows,
                                                    const double* weights, Monitor& monitor) {
  constexpr Index kColumnsPerLook = 256;
  assemble(rows, weights);
  next_ = factor_.starts;
  block_.resize(model_.columns);
  const Index* indices = factor_.indices.data();
  Real* values = factor_.values.data();
  work_.resize(model_.columns);
  Factors factors = Factors::kSound;

  for (Index step = 0; step < model_.columns; ++step) {
    if (step % kColumnsPerLook == 0) monitor.look();
    const Offset first = factor_.begin(step);
    const Offset last = factor_.end(step);
    for (Offset at = first; at < last; ++at) work_[indices[at]] = values[at];
    for (Offset link = earlier_.begin(step); link < earlier_.end(step) - 1;) {
      link = subtract_columns(link, earlier_.end(step) - 1);
    }
    if (work_[step] < kInexactPivot * values[first]) factors = Factors::kInexact;

    // If a pivot has cancelled altogether, its unknown is set to zero.
    values[first] = work_[step] > kTolerance.drop / 10 * values[first] ? 1 / work_[step] : 0;
    for (Offset at = first + 1; at < last; ++at) values[at] = work_[indices[at]];
  }
  return factors;
}

void SparseEquations::solve_in_place(Vector& vector) {
  const Index* indices = factor_.indices.data();
  const Real* values = factor_.values.data();
  work_ = step_of_column_ * vector;
  for (Index step = 0; step < model_.columns; ++step) {
    const Real value = work_[step] * values[factor_.begin(step)];
    for (Offset at = factor_.begin(step) + 1; at < factor_.end(step); ++at) {
      work_[indices[at]] -= value * values[at];
    }
  }
  for (Index step = model_.columns - 1; step >= 0; --step) {
    Real value = work_[step];
    for (Offset at = factor_.end(step) - 1; at > factor_.begin(step); --at) {
      value -= work_[indices[at]] * values[at];
    }
    work_[step] = value * values[factor_.begin(step)];
  }
  vector = column_of_step_ * work_;
}

}  // namespace

std::unique_ptr<NormalEquations> sparse_equations(const Model& model,
                                                  const std::vector<Index>& rows, Offset products) {
  const Offset entries = model.begin(model.first_artificial);
  Offset pairs = 0;
  for (const Index row : rows) pairs += Offset{model.entries(row)} * (model.entries(row) + 1) / 2;
  if (pairs > kMostFill * entries) return nullptr;
  auto equations = std::make_unique<SparseEquations>(model, rows);
  if (!equations->analyse(products * entries)) return nullptr;
  return equations;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
