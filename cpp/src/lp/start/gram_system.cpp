#include "lp/start/gram_system.hpp"

#include <Eigen/Cholesky>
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

GramSystem::GramSystem(Index size, Index vectors, Monitor& monitor)
    : size_(size),
      stride_((size + 2 * kWidth - 1) / (2 * kWidth) * 2 * kWidth),
      monitor_(monitor),
      entries_(stride_ * vectors) {
  for (Index k = 0; k < vectors; ++k) std::fill(vector(k) + size_, vector(k) + stride_, 0.0F);
}

// The sums are in double precision, since K's eigenvalues spread further than a float resolves.
GramSystem::Numbers GramSystem::multiply(const Group& group, const double* x) const {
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
GramSystem::Group GramSystem::group_from(Index first) const {
  Group group;
  for (Index k = 0; k < kGroup; ++k)
    group[k] = entries_.data() + listed_[std::min(first + k, count(listed_) - 1)] * stride_;
  return group;
}

// K x in single precision, which is twice as quick. Its error counts in the norm of K only by the
// root of K's condition number, so it is far below the tolerance of a solve.
Eigen::VectorXd GramSystem::rough_product(const Eigen::VectorXd& x) const {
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
  return sum.head(size_).cast<double>().array() * unit + diagonal_ * x.array();
}

// Near the optimum as many vectors as K has rows carry nearly all of the weight.
Index GramSystem::heavy_count() const { return std::min(count(listed_), size_ + size_ / 2); }

double GramSystem::passes_per_factorization() const {
  // Reading an entry in a pass takes as long as so many operations in a product of matrices.
  constexpr double kOperationsPerEntry = 13;
  return size_ * (heavy_count() + size_ / 2.0) /
         (kOperationsPerEntry * (count(listed_) + size_ / 2.0));
}

void GramSystem::reweigh(std::vector<Index> listed, Eigen::ArrayXd weights,
                         Eigen::ArrayXd diagonal) {
  listed_ = std::move(listed);
  weights_ = std::move(weights);
  diagonal_ = std::move(diagonal);
  last_solution_.resize(0);
  if (is_fresh_) fresh_passes_ = factor_.size() == 0 ? 0 : passes_;
  // A preconditioner that is kept needs about six times the passes in its second step, and twice as
  // many again in each further one.
  const double expected = (is_fresh_ && factor_.size() > 0 ? 6 : 2) * passes_;
  is_fresh_ = false;
  passes_ = 0;
  if (expected > fresh_passes_ + passes_per_factorization()) return factorize();
  if (factor_.size() == 0) measure_diagonal();
}

void GramSystem::measure_diagonal() {
  Eigen::ArrayXf sum = Eigen::ArrayXf::Zero(size_);
  for (Index k = 0; k < count(listed_); ++k) {
    sum += entries_of(listed_[k]).square() * static_cast<float>(weights_[k]);
  }
  scale_ = (sum.cast<double>() + diagonal_ + kSmallestReal).rsqrt();
}

void GramSystem::factorize() {
  constexpr Index kBatch = 512;
  measure_diagonal();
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
  factor_.resize(size_, size_);
  Eigen::MatrixXf batch(size_, kBatch);
  // The scaled K has ones on its diagonal. The ridge covers the rounding of single precision.
  for (;; ridge_ *= 4) {
    factor_.triangularView<Eigen::Lower>().setZero();
    for (Index first = 0; first < heavy; first += kBatch) {
      const Index width = std::min(kBatch, heavy - first);
      for (Index at = 0; at < width; ++at) {
        const Index k = order[first + at];
        batch.col(at) = entries_of(listed_[k]) * scale * static_cast<float>(std::sqrt(weights_[k]));
      }
      factor_.selfadjointView<Eigen::Lower>().rankUpdate(batch.leftCols(width));
      monitor_.look();
    }
    factor_.diagonal().setConstant(static_cast<float>(1 + ridge_));
    if (Eigen::LLT<Eigen::Ref<Eigen::MatrixXf>>(factor_).info() == Eigen::Success || ridge_ > 1)
      break;
  }
  is_fresh_ = true;
  passes_ = 0;
}

Eigen::VectorXd GramSystem::precondition(const Eigen::VectorXd& residual) const {
  if (factor_.size() == 0) return residual.array() * scale_.square();
  Eigen::VectorXf scaled = (residual.array() * scale_).cast<float>();
  factor_.triangularView<Eigen::Lower>().solveInPlace(scaled);
  factor_.triangularView<Eigen::Lower>().transpose().solveInPlace(scaled);
  return scaled.cast<double>().array() * scale_;
}

Eigen::VectorXd GramSystem::solve(const Eigen::VectorXd& side, double scale) {
  constexpr double kTolerance = 3e-3;
  // What the next iteration may gain, given the last one. The preconditioner alone would miss that
  // in the directions that its ridge hides.
  constexpr double kNextGain = 0.1;
  constexpr int kMostIterations = 200;
  Eigen::VectorXd x = Eigen::VectorXd::Zero(size_);
  Eigen::VectorXd residual = side;
  // The step's last solution is for a similar side, so its best multiple is a good start.
  if (last_solution_.size() > 0 && last_solution_.dot(last_product_) > 0) {
    const double multiple = last_solution_.dot(side) / last_solution_.dot(last_product_);
    x = multiple * last_solution_;
    residual -= multiple * last_product_;
  }
  Eigen::VectorXd search = Eigen::VectorXd::Zero(size_);
  double last_square = 1;
  double gain = 0;  // of the last iteration, in the square of the error
  for (int iteration = 0; iteration < kMostIterations; ++iteration) {
    if (!is_fresh_ && passes_ > fresh_passes_ + passes_per_factorization()) {
      factorize();
      search.setZero();
    }
    const Eigen::VectorXd gradient = precondition(residual);
    const double square = gradient.dot(residual);
    if (!(std::max(square, kNextGain * gain) > kTolerance * std::min(x.dot(side), scale))) break;
    search = gradient + search * (square / std::exchange(last_square, square));
    const Eigen::VectorXd product = rough_product(search);
    const double length = square / search.dot(product);
    x += length * search;
    residual -= length * product;
    gain = length * square;
    ++passes_;
  }
  last_solution_ = x;
  last_product_ = side - residual;
  return x;
}

}  // namespace quantilepath::detail
