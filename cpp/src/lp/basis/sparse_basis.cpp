#include "lp/basis/sparse_basis.hpp"

#include "base/precision_failure.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

void SparseBasis::crash(const std::vector<Index>& candidates) {
  elimination_.run(candidates);
  position_of_node_.resize(model_.columns);
  for (Index node = 0; node < model_.columns; ++node) {
    const Index column = elimination_.pivot_column[node];
    const Index candidate = elimination_.pivot_candidate[node];
    rows_[column] = candidate < 0 ? model_.first_artificial + column : candidates[candidate];
    position_of_node_[node] = column;
  }
  adopt_factors();
  if (model_.design.difference_order > 1) strengthen(candidates);
}

// Among dependent higher differences, elimination can choose rows that extrapolate from one another
// without bound. A row that was passed over then has a large coefficient on one of them, and
// replaces it.
void SparseBasis::strengthen(const std::vector<Index>& candidates) {
  constexpr Index kMostSwaps = 50;
  std::vector<std::uint8_t> is_basic(model_.rows);
  for (const Index row : rows_) is_basic[row] = 1;
  Combination spares;
  for (const Index row : candidates) {
    if (is_basic[row] == 0) spares.push_back({row, 0});
  }
  Random random;
  Expansion weights(model_.columns);
  Direction edge(model_.columns);
  for (Index swaps = 0; swaps < kMostSwaps && !spares.empty(); ++swaps) {
    for (Term& spare : spares) spare.factor = random.uniform() - 0.5;
    solve_transposed_for(spares, weights);
    Index position = 0;
    const Real most = weights.values.cwiseAbs().maxCoeff(&position);
    if (!(most > kLargestSpareWeight)) return;
    solve_for_edge(position, edge);
    Vector move = Vector::Zero(model_.columns);
    for (Index k = 0; k < edge.size; ++k) move[edge.columns[k]] = edge.values[k];
    Index best = 0;
    Vector::NullaryExpr(count(spares), [&](Eigen::Index at) {
      return abs(dot(model_, spares[at].row, move));
    }).maxCoeff(&best);
    const Index entering = std::exchange(spares[best].row, rows_[position]);
    if (model_.is_artificial(spares[best].row)) spares.erase(spares.begin() + best);
    solve_transposed_for({{entering, 1}}, weights);
    exchange(position, entering, edge, weights);
  }
}

void SparseBasis::factorize(const std::vector<Index>& rows) {
  rows_ = rows;
  elimination_.run(rows_);
  if (!rows_.empty() && elimination_.pivot_candidate.back() < 0) {
    throw PrecisionFailure(Cause::kSingularBasis, "the basis is singular");
  }
  position_of_node_ = elimination_.pivot_candidate;
  adopt_factors();
}

void SparseBasis::adopt_factors() {
  lower_.assign_by_later(elimination_.lower);
  upper_.assign_by_earlier(elimination_.upper);
  reciprocal_pivot_.resize(model_.columns);
  node_at_.resize(model_.columns);
  for (Index node = 0; node < model_.columns; ++node) {
    reciprocal_pivot_[node] = Real{1} / elimination_.pivot[node];
    node_at_[position_of_node_[node]] = node;
  }
  queue_.reserve(2 * model_.columns + 1);
  update_work_ = 0;
}

template <bool kUpper, bool kRising, class Keep>
void SparseBasis::sweep(Keep keep) {
  const Triangle& triangle = kUpper ? upper_ : lower_;
  Real largest = 0;
  Offset work = 0;
  queue_.drain<kRising>([&](Index node, Real value) {
    if (kUpper && reciprocal_pivot_[node] == 0) return;
    const Real size = abs(value);
    if (size <= kTolerance.drop * largest) return;
    largest = larger(largest, size);
    if constexpr (kUpper) value *= reciprocal_pivot_[node];
    keep(node, value);
    work += triangle.follow<kRising>(
        node, [&](Index other, Real entry) { queue_.add(other, -entry * value); });
  });
  update_work_ += work;
}

void SparseBasis::solve_for_edge(Index position, Direction& out) {
  queue_.add(node_at_[position], 1);
  inverse_row_.clear();
  sweep<true, true>([this](Index node, Real value) { inverse_row_.push_back({node, value}); });
  out.size = 0;
  const auto keep = [&](Index node, Real value) {
    if (node >= model_.columns) return;
    out.columns[out.size] = elimination_.pivot_column[node];
    out.values[out.size++] = value;
  };
  // Most bases are nearly triangular, and most nodes have no part in L.
  for (const auto& [node, value] : inverse_row_) {
    lower_.is_isolated(node) ? keep(node, value) : queue_.add(node, value);
  }
  sweep<false, false>(keep);
  out.amplification = out.largest = largest_magnitude(out.values.head(out.size));
}

void SparseBasis::solve_transposed_for(const Combination& combination, Expansion& out) {
  for (const auto& [row, factor] : combination) {
    for_each_entry(model_, row, [this, scale = factor](Index column, Real value) {
      queue_.add(elimination_.step_of_column[column], scale * value);
    });
  }
  for (const Index position : out.scattered) out.values[position] = 0;
  out.scattered.clear();
  spike_.clear();
  sweep<false, true>([this](Index node, Real value) {
    if (reciprocal_pivot_[node] != 0) spike_.push_back({node, value});
  });
  for (const auto& [node, value] : spike_) queue_.add(node, value);
  sweep<true, false>([&](Index node, Real value) {
    out.values[position_of_node_[node]] = value;
    out.scattered.push_back(position_of_node_[node]);
  });
}

Index SparseBasis::exchange(Index position, Index entering, const Direction& /*direction*/,
                            const Expansion& expansion) {
  // An elimination step costs about this many edges of a solve.
  constexpr Offset kEliminationCost = 12;

  if (!(abs(expansion.values[position]) > 0))
    throw PrecisionFailure(Cause::kSingularBasis, "the basis is singular");
  rows_[position] = entering;
  const Index retired = node_at_[position];
  const Real pivot = Real{1} / reciprocal_pivot_[retired];
  Real growth = 0;
  for (const auto& [node, value] : inverse_row_) {
    lower_.push(node, -value * pivot);
    growth = larger(growth, abs(value * pivot));
  }
  for (const auto& [node, value] : spike_) {
    if (node != retired) upper_.push(node, value);
  }
  lower_.end_node();
  upper_.end_node();
  node_at_[position] = count(position_of_node_);
  position_of_node_.push_back(position);
  reciprocal_pivot_.push_back(reciprocal_pivot_[retired] / expansion.values[position]);
  reciprocal_pivot_[retired] = 0;

  if (growth > kLargestUpdate || update_work_ > kEliminationCost * elimination_.work ||
      count(position_of_node_) > 2 * model_.columns) {
    factorize(rows_);
  }
  return position;
}

template <bool kUpper, bool kRising>
void SparseBasis::sweep_all() {
  const Index nodes = count(position_of_node_);
  for (Index passed = 0; passed < nodes; ++passed) {
    const Index node = kRising ? passed : nodes - 1 - passed;
    if constexpr (kUpper) queue_.value(node) *= reciprocal_pivot_[node];
    const Real value = queue_.value(node);
    if (value == 0) continue;
    update_work_ +=
        (kUpper ? upper_ : lower_).template follow<kRising>(node, [&](Index other, Real entry) {
          queue_.value(other) -= entry * value;
        });
  }
}

void SparseBasis::solve(Vector& vector) {
  for (Index position = 0; position < model_.columns; ++position) {
    queue_.value(node_at_[position]) = vector[position];
  }
  sweep_all<true, true>();
  sweep_all<false, false>();
  for (Index column = 0; column < model_.columns; ++column) {
    vector[column] = queue_.value(elimination_.step_of_column[column]);
  }
  std::fill_n(&queue_.value(0), position_of_node_.size(), Real{0});
}

void SparseBasis::solve_transposed(Vector& vector) {
  for (Index column = 0; column < model_.columns; ++column) {
    queue_.value(elimination_.step_of_column[column]) = vector[column];
  }
  sweep_all<false, true>();
  sweep_all<true, false>();
  for (Index position = 0; position < model_.columns; ++position) {
    vector[position] = std::exchange(queue_.value(node_at_[position]), Real{0});
  }
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
