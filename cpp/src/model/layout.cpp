// Which factorisation and which screening suit a model.
#include "model/model.hpp"

namespace quantilepath::detail {

// The mean number of separate runs of entries in a row of a sparse X, besides its dense columns.
// Splines have one, and fixed effects one for each factor. With more, sparse factors fill in.
double Model::runs_per_row() const {
  double runs = 0;
  for (Index row = 0; row < first_penalty; ++row) {
    for (Offset at = begin(row); at < end(row); ++at) {
      const bool starts_run = at == begin(row) || sparse.indices[at] > sparse.indices[at - 1] + 1;
      if (starts_run && column_density[sparse.indices[at]] < 0.5) ++runs;
    }
  }
  return runs / first_penalty;
}

void Model::describe_rows() {
  is_network = reads_single_columns;
  for (Index row = first_penalty; row < first_anchor; ++row) {
    const double* values = sparse.values.data() + begin(row);
    is_network &= entries(row) < 2 || (entries(row) == 2 && values[0] == -values[1]);
    if (entries(row) <= std::max(columns / 8, 2)) {
      difference_order = std::max(difference_order, entries(row) - 1);
    }
  }
}

void Model::choose_layout(bool is_path) {
  // A dense basis costs the square of its rows that are not unit rows, at every pivot.
  constexpr Index kSmallBasis = 64;
  constexpr Index kManyCoupledRows = 400;
  constexpr double kManyRuns = 3.5;
  // An entry of a sparse row costs about as much as this many packed ones.
  constexpr double kSparseCost = 10;
  const Index n = shape.observations;
  Index coupled = 0;
  for (Index row = first_penalty; row < first_anchor; ++row) {
    if (entries(row) > 1 && entries(row) < columns / 8) ++coupled;
  }
  const bool is_small = columns <= kSmallBasis && n > 2 * columns;
  const bool dense_suits = std::min(coupled, columns) < kManyCoupledRows &&
                           (dense_rows > 0 || is_small || runs_per_row() > kManyRuns);
  basis_kind = dense_rows > 0 ? BasisKind::kSchur : BasisKind::kSparse;
  if (dense_suits) basis_kind = BasisKind::kDense;

  // A screened pivot costs at least the columns; one that is not, the entries of those that move.
  const double stored = dense_rows > 0 ? 0 : static_cast<double>(begin(first_penalty));
  // A dense column moves all rows, but only on a path are the steps short enough to screen them.
  const bool has_dense_column =
      std::any_of(column_density.begin(), column_density.begin() + shape.features,
                  [](double density) { return density >= 0.5; });
  const bool screening_pays =
      columns < 2 * std::sqrt(stored) || (is_path && has_dense_column && !reads_single_columns);
  const bool is_tall = dense_suits ? n > 2 * columns : n > 4 * columns && screening_pays;

  row_cost = dense_rows > 0 ? columns : kSparseCost * stored / n;
  packs_rows = dense_rows > 0 || (dense_suits && columns <= row_cost);
  set_screened(packs_rows || is_tall);
}

void Model::set_screened(bool is_screened) {
  screened_rows = is_screened ? first_penalty : 0;
  by_column.transpose(sparse, screened_rows - dense_rows, first_anchor - dense_rows, screened_rows,
                      columns);
  if (tails.empty()) return;
  Compressed<Tail> transposed;
  transposed.transpose({sparse.starts, sparse.indices, tails}, screened_rows - dense_rows,
                       first_anchor - dense_rows, screened_rows, columns);
  tails_by_column = std::move(transposed.values);
}

}  // namespace quantilepath::detail
