#include "qp/gram.hpp"

#include <array>
#include <utility>

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {
namespace {

// The products of 4 columns with 3 fill the vector registers, and 12 columns of 256 rows fit in the
// first cache.
constexpr Index kLeftColumns = 4;
constexpr Index kRightColumns = 3;
constexpr Index kCachedColumns = 12;
constexpr Index kCachedRows = 256;

using LeftColumns = std::array<const Real*, kLeftColumns>;
using BlockOfProducts = std::array<Real, Offset{kLeftColumns} * kRightColumns>;

// The columns of `right` are kCachedRows apart, and `rows` is a whole number of packs.
BlockOfProducts block_of_products(const LeftColumns& left, const Real* right, Index rows) {
  using Lanes = typename Eigen::internal::packet_traits<Real>::type;
  using namespace Eigen::internal;
  Lanes
      sums[kLeftColumns * kRightColumns];  // NOLINT(*-avoid-c-arrays): no vector types in templates
  for (Lanes& sum : sums) sum = pset1<Lanes>(Real{0});
  for (Index row = 0; row < rows; row += packet_traits<Real>::size) {
    for (Index i = 0; i < kLeftColumns; ++i) {
      const Lanes entries = ploadu<Lanes>(left[i] + row);
      for (Index j = 0; j < kRightColumns; ++j) {
        Lanes& sum = sums[i * kRightColumns + j];
        sum = pmadd(entries, ploadu<Lanes>(right + Offset{j} * kCachedRows + row), sum);
      }
    }
  }
  BlockOfProducts products;
  for (Index k = 0; k < count(products); ++k) products[k] = predux(sums[k]);
  return products;
}

// Adds the products of the columns in [begin, end) with those up to them, over one tile of rows.
void add_tile(const WeightedColumns& observations, const Vector& curvature,
              const std::vector<Index>& columns, Index begin, Index end, Index top, Real* out) {
  const Index rows = std::min(kCachedRows, count(curvature) - top);
  Matrix right = Matrix::Zero(kCachedRows, kCachedColumns);
  for (Index j = begin; j < end; ++j) {
    right.col(j - begin).head(rows) = observations.dense_column(columns[j])
                                          .segment(top, rows)
                                          .cwiseProduct(curvature.segment(top, rows));
  }
  for (Index first_i = 0; first_i < end; first_i += kLeftColumns) {
    LeftColumns left;
    for (Index i = 0; i < kLeftColumns; ++i) {
      left[i] = observations.dense_column(columns[std::min(first_i + i, end - 1)]).data() + top;
    }
    for (Index first_j = 0; first_j < end - begin; first_j += kRightColumns) {
      const BlockOfProducts products = block_of_products(left, &right(0, first_j), padded(rows));
      for (Index j = 0; j < std::min(kRightColumns, end - begin - first_j); ++j) {
        Real* column = out + Offset{first_j + j} * count(columns) + first_i;
        for (Index i = 0; i < std::min(kLeftColumns, end - first_i); ++i) {
          column[i] += products[i * kRightColumns + j];
        }
      }
    }
  }
}

void add_sparse_rows(const Model& model, const Vector& curvature, const std::vector<Index>& columns,
                     Index first, Monitor& monitor, Matrix& out) {
  std::vector<Index> places(model.columns, -1);
  for (Index place = 0; place < count(columns); ++place) places[columns[place]] = place;
  std::vector<std::pair<Index, Real>> entries;
  for (Index row = 0; row < model.first_penalty; ++row) {
    entries.clear();
    for_each_entry(model, row, [&](Index column, Real value) {
      if (places[column] >= 0) entries.emplace_back(places[column], value);
    });
    if (count(entries) > kCachedColumns) monitor.tick();
    for (const auto& [j, right] : entries) {
      if (j < first) continue;
      const Real factor = right * curvature[row];
      for (const auto& [i, left] : entries) out(i, j - first) += left * factor;
    }
  }
}

}  // namespace

Matrix curved_products(const Model& model, const WeightedColumns& observations,
                       const Vector& curvature, const std::vector<Index>& columns, Index first,
                       Monitor& monitor) {
  const Index size = count(columns);
  Matrix out = Matrix::Zero(size, size - first);
  if (!observations.is_dense()) {
    const Vector weighted = curvature.cwiseProduct(observations.root_weight.cwiseAbs2());
    add_sparse_rows(model, weighted, columns, first, monitor, out);
    return out;
  }
  for (Index top = 0; top < count(curvature); top += kCachedRows) {
    for (Index begin = first; begin < size; begin += kCachedColumns) {
      monitor.tick();
      add_tile(observations, curvature, columns, begin, std::min(begin + kCachedColumns, size), top,
               &out(0, begin - first));
    }
  }
  return out;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
