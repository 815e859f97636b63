#include "lp/start/dense_gram_system.hpp"

#include <numeric>

namespace quantilepath::detail {
namespace {

// One vector register of doubles.
constexpr Index kWidth = Eigen::internal::packet_traits<double>::size;
using Doubles = Eigen::Array<double, kWidth, 1>;

Doubles widened(const float* entries) {
  Doubles values;
  for (Index k = 0; k < kWidth; ++k) values[k] = entries[k];
  return values;
}

}  // namespace

DenseGramSystem::DenseGramSystem(Index size, Index vectors, Monitor& monitor)
    : GramSystem(size, monitor),
      stride_((size + 2 * kWidth - 1) / (2 * kWidth) * 2 * kWidth),
      entries_(stride_ * vectors) {
  for (Index k = 0; k < vectors; ++k) std::fill(vector(k) + size_, vector(k) + stride_, 0.0F);
}

// The sums are in double precision, since K's eigenvalues spread further than a float resolves.
DenseGramSystem::Numbers DenseGramSystem::multiply(const Group& group, const double* x) const {
  std::array<Doubles, Offset{2} * kGroup> sums;
  sums.fill(Doubles::Zero());
  for (Offset at = 0; at < stride_; at += Offset{2} * kWidth) {
    for (Index k = 0; k < 2 * kGroup; ++k) {
      const Offset from = at + Offset{k / kGroup} * kWidth;
      sums[k] += widened(group[k % kGroup] + from) * Eigen::Map<const Doubles>(x + from);
    }
  }
  Numbers products;
  for (Index k = 0; k < kGroup; ++k) products[k] = (sums[k] + sums[k + kGroup]).sum();
  return products;
}

// A short last group repeats its last vector.
DenseGramSystem::Group DenseGramSystem::group_from(Index first) const {
  Group group;
  for (Index k = 0; k < kGroup; ++k)
    group[k] = entries_.data() + listed_[std::min(first + k, count(listed_) - 1)] * stride_;
  return group;
}

// In single precision, which is twice as quick. Its error counts in the norm of K only by the
// root of K's condition number, so it is far below the tolerance of a solve.
Eigen::VectorXd DenseGramSystem::rough_product(const Eigen::VectorXd& x) const {
  using Floats = Eigen::Array<float, 2 * kWidth, 1>;
  const double unit = x.lpNorm<Eigen::Infinity>();
  Eigen::VectorXf padded_x = Eigen::VectorXf::Zero(stride_);
  padded_x.head(size_) = (x / unit).cast<float>();
  Eigen::VectorXf sum = Eigen::VectorXf::Zero(stride_);
  for (Index first = 0; first < count(listed_); first += kGroup) {
    const Group group = group_from(first);
    std::array<Floats, kGroup> sums;
    sums.fill(Floats::Zero());
    for (Offset at = 0; at < stride_; at += Floats::SizeAtCompileTime) {
      for (Index k = 0; k < kGroup; ++k)
        sums[k] +=
            Eigen::Map<const Floats>(group[k] + at) * Eigen::Map<const Floats>(&padded_x[at]);
    }
    std::array<float, kGroup> factors{};
    for (Index k = 0; k < std::min(kGroup, count(listed_) - first); ++k)
      factors[k] = static_cast<float>(weights_[first + k]) * sums[k].sum();
    add(group, factors, sum.data());
  }
  monitor_.look();
  return sum.head(size_).cast<double>().array() * unit;
}

// Near the optimum as many vectors as K has rows carry nearly all of the weight.
Index DenseGramSystem::heavy_count() const { return std::min(count(listed_), size_ + size_ / 2); }

double DenseGramSystem::passes_per_factorization() const {
  return size_ * (heavy_count() + size_ / 2.0) /
         (kOperationsPerEntry * (count(listed_) + size_ / 2.0));
}

Eigen::ArrayXd DenseGramSystem::weighted_squares() const {
  Eigen::ArrayXf sum = Eigen::ArrayXf::Zero(size_);
  for (Index k = 0; k < count(listed_); ++k) {
    sum += entries_of(listed_[k]).square() * static_cast<float>(weights_[k]);
  }
  return sum.cast<double>();
}

void DenseGramSystem::form_preconditioner() {
  constexpr Index kBatch = 512;
  const Eigen::ArrayXf scale = scale_.cast<float>();
  std::vector<Index> order(listed_.size());
  std::iota(order.begin(), order.end(), 0);
  const Index heavy = heavy_count();
  if (heavy < count(order)) {
    Eigen::ArrayXd sizes = weights_;
    for (const Index k : order) sizes[k] *= (entries_of(listed_[k]) * scale).square().sum();
    std::nth_element(order.begin(), order.begin() + heavy, order.end(),
                     [&sizes](Index a, Index b) { return sizes[a] > sizes[b]; });
  }
  factored_.resize(size_);
  std::iota(factored_.begin(), factored_.end(), 0);
  factor_.resize(size_, size_);
  factor_.triangularView<Eigen::Lower>().setZero();
  Eigen::MatrixXf batch(size_, kBatch);
  for (Index first = 0; first < heavy; first += kBatch) {
    const Index width = std::min(kBatch, heavy - first);
    for (Index at = 0; at < width; ++at) {
      const Index k = order[first + at];
      batch.col(at) = entries_of(listed_[k]) * scale * static_cast<float>(std::sqrt(weights_[k]));
    }
    factor_.selfadjointView<Eigen::Lower>().rankUpdate(batch.leftCols(width));
    monitor_.look();
  }
}

}  // namespace quantilepath::detail
