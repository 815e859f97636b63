// Arithmetic on the model's rows, whichever way they are stored.
#pragma once

#include <type_traits>

#include "base/real.hpp"
#include "plan/model.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The expression reads `room`, which has to outlive it.
inline auto dense_row(const Model& model, Index row, RowRoom& room) {
  using Entries = Eigen::Map<const Eigen::VectorXd>;
  const Index size = model.shape.features;
  return Entries(model.design.dense.row(row, room), size)
      .cwiseProduct(Entries(model.design.column_scale.data(), size))
      .cast<Real>();
}

// A stored value with its tail, to the working precision.
inline Real completed(double value, const std::vector<Tail>& tails, Offset at) {
  if (!kIsExtended || tails.empty()) return value;
  const Tail& tail = tails[at];
  const Real rest = kPrecision == kWidest ? Real{tail[0]} + tail[1] + tail[2] : Real{tail[0]};
  return rest + value;
}
inline Real sparse_entry(const Model& model, Offset at) {
  return completed(model.design.sparse.values[at], model.plan.tails, at);
}
inline Real entry_by_column(const Model& model, Offset at) {
  return completed(model.by_column.values[at], model.tails_by_column, at);
}

// Calls visit(index, value). A visitor that takes a double gets the value rounded.
template <class Visit>
void offer(Visit& visit, Index index, Real value) {
  if constexpr (std::is_invocable_v<Visit, Index, Real>) {
    visit(index, value);
  } else {
    visit(index, rounded(value));
  }
}

// These stand apart so that the sparse cases, which take only a few operations, can be inlined.
Real dot_dense_row(const Model& model, Index row, const Vector& theta);
void add_dense_row(const Model& model, Index row, Real factor, Vector& sum);

inline Real dot(const Model& model, Index row, const Vector& theta) {
  if (row < model.dense_rows) return dot_dense_row(model, row, theta);
  Real sum = 0;
  for (Offset at = model.begin(row); at < model.end(row); ++at) {
    sum += theta[model.design.sparse.indices[at]] * sparse_entry(model, at);
  }
  return sum;
}

inline void add_row(const Model& model, Index row, Real factor, Vector& sum) {
  if (row < model.dense_rows) return add_dense_row(model, row, factor, sum);
  for (Offset at = model.begin(row); at < model.end(row); ++at) {
    sum[model.design.sparse.indices[at]] += factor * sparse_entry(model, at);
  }
}

// The linear term's gradient, which has no entries if there is no such term.
inline auto linear_gradient(const Model& model) {
  return Eigen::Map<const Eigen::VectorXd>(model.linear.data(), count(model.linear)).cast<Real>();
}

// The value of a unit row's column at which that row's residual is zero.
inline Real pinned_value(const Model& model, Index row) {
  return Real{model.target[row]} / model.design.sparse.values[model.begin(row)];
}

// Calls visit(column, value) for a row's stored entries.
template <class Visit>
void for_each_entry(const Model& model, Index row, Visit visit) {
  if (row < model.dense_rows) {
    RowRoom room;
    const double* values = model.design.dense.row(row, room);
    for (Index column = 0; column < model.shape.features; ++column) {
      visit(column, values[column] * model.design.column_scale[column]);
    }
    if (model.has_intercept) visit(model.shape.features, 1.0);
    return;
  }
  for (Offset at = model.begin(row); at < model.end(row); ++at) {
    offer(visit, model.design.sparse.indices[at], sparse_entry(model, at));
  }
}

// The sum of |a_ji theta_i| and |b_j|, on which the rounding error of a residual depends.
inline double term_size(const Model& model, Index row, const Vector& theta) {
  double size = std::abs(model.target_of(row));
  for_each_entry(model, row, [&](Index column, double value) {
    size += std::abs(value * rounded(theta[column]));
  });
  return size;
}

// The size below which a residual is reported as zero. Extended precision resolves residuals that
// the rounding of the data alone has caused, so this is above its tie tolerance, unless the model's
// own scales or bounds go that far down.
inline double visible_tie(const Model& model, double theta_magnitude) {
  const double visible = model.plan.has_fine_scales ? kTolerance.finest_visible : kRoundedData;
  return std::max(tie_tolerance(theta_magnitude),
                  std::min(visible, kFeasibility * model.least_bound / kWrongTies));
}

// Fills `out` with a row's entries from column `first` on.
inline void read_range(const Model& model, Index row, Index first,
                       Eigen::Ref<Eigen::VectorXd> out) {
  const Index size = count(out);
  if (row < model.dense_rows) {
    const Index stored = std::min(size, model.shape.features - first);
    using Entries = Eigen::Map<const Eigen::ArrayXd>;
    RowRoom room;
    out.head(stored) =
        Entries(model.design.dense.block({row, 1, 1, first, first + stored}, room).values, stored) *
        Entries(model.design.column_scale.data() + first, stored);
    out.tail(size - stored).setOnes();
    return;
  }
  out.setZero();
  const Index* columns = model.design.sparse.indices.data();
  Offset at =
      std::lower_bound(columns + model.begin(row), columns + model.end(row), first) - columns;
  for (; at < model.end(row) && columns[at] < first + size; ++at) {
    out[columns[at] - first] = model.design.sparse.values[at];
  }
}

// Reads chosen columns of rows.
class RowReader {
 public:
  explicit RowReader(const Model& model) : model_(model), scattered_(model.columns, Real{0}) {}

  // Calls visit(k, entry in columns[k]) for each k < size.
  template <class Visit>
  void read(Index row, const Index* columns, Index size, Visit visit) {
    if (row < model_.dense_rows) {
      const double* scale = model_.design.column_scale.data();  // the intercept's is 1
      model_.design.dense.for_each_listed(
          row, columns, size, [&](Index k, double value) { visit(k, value * scale[columns[k]]); });
      return;
    }
    for_each_entry(model_, row, [this](Index column, Real value) { scattered_[column] = value; });
    for (Index k = 0; k < size; ++k) offer(visit, k, scattered_[columns[k]]);
    for_each_entry(model_, row, [this](Index column, double) { scattered_[column] = 0; });
  }

 private:
  const Model& model_;
  std::vector<Real> scattered_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
