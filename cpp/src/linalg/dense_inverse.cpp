#include "linalg/dense_inverse.hpp"

#include "base/precision_failure.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

constexpr Index kSmallestDelayed = 96;
constexpr Index kMostWaiting = 32;
constexpr Index kEntriesPerNonzero = 12;  // a vector with at least so many is sparse

}  // namespace

void DenseInverse::reserve(Index size) {
  base_.reserve(size, size);
  ratios_.resize(base_.stride());
  if (size < kSmallestDelayed || product_.size() >= base_.stride()) return;
  left_.reserve(static_cast<Index>(base_.stride()), kMostWaiting);
  right_.reserve(static_cast<Index>(base_.stride()), kMostWaiting);
  weights_.resize(kMostWaiting);
  product_.resize(base_.stride());
}

void DenseInverse::invert(const Matrix& matrix) {
  size_ = static_cast<Index>(matrix.rows());
  waiting_ = 0;
  factors_.reset();
  reserve(size_);
  if (size_ == 0) return;
  if (!(factors_.emplace(matrix).matrixLU().diagonal().cwiseAbs().minCoeff() > 0)) {
    throw PrecisionFailure(Cause::kSingularBasis, "the basis is singular");
  }
}

// One step of inverse iteration brings out the least singular value of a nearly singular matrix.
double DenseInverse::reciprocal_condition() const {
  if (!factors_) return 1;
  Random random;
  Vector probe(size_);
  for (Real& entry : probe) entry = random.uniform() - 0.5;
  const Vector first = factors_->solve(probe);
  const Vector second = factors_->transpose().solve(first);
  return largest_magnitude(first) /
         (largest_magnitude(second) * largest_magnitude(factors_->matrixLU().diagonal()) * size_);
}

// With P A = L U, the inverse is inv(U) inv(L) P. A column of inv(L) is zero above the diagonal,
// which saves a third of the work.
void DenseInverse::make_explicit() {
  if (!factors_) return;
  constexpr Index kBatch = kIsExtended ? 16 : 128;
  const Matrix& factors = factors_->matrixLU();
  const Eigen::PermutationMatrix<Eigen::Dynamic> order = factors_->permutationP().inverse();
  monitor_.split(size_, kBatch, [&](Index first, Index width) {
    const Index height = size_ - first;
    Matrix batch = Matrix::Identity(size_, size_).middleCols(first, width);
    factors.bottomRightCorner(height, height)
        .triangularView<Eigen::UnitLower>()
        .solveInPlace(batch.bottomRows(height));
    factors.triangularView<Eigen::Upper>().solveInPlace(batch);
    for (Index k = 0; k < width; ++k)
      std::copy_n(batch.col(k).data(), size_, base_.column(order.indices()[first + k]));
  });
  factors_.reset();
}

void DenseInverse::subtract_waiting(const Panel& outer, Real* out) {
  if (waiting_ > 0) {
    outer.multiply(0, size_, waiting_, weights_.data(), product_.data());
    Eigen::Map<Vector>(out, size_) -= product_.head(size_);
  }
  zero_padding(out, size_);
}

void DenseInverse::column(Index index, Real* out) {
  make_explicit();
  std::copy_n(base_.column(index), size_, out);
  for (Index update = 0; update < waiting_; ++update) weights_[update] = right_(index, update);
  subtract_waiting(left_, out);
}

void DenseInverse::row(Index index, Real* out) {
  make_explicit();
  for (Index column = 0; column < size_; ++column) out[column] = base_(index, column);
  for (Index update = 0; update < waiting_; ++update) weights_[update] = left_(index, update);
  subtract_waiting(right_, out);
}

bool DenseInverse::is_sparse(const Real* x) {
  if (size_ < kSmallestDelayed) return false;
  nonzeros_.clear();
  for (Index index = 0; index < size_; ++index) {
    if (x[index] != 0) nonzeros_.push_back(index);
    if (count(nonzeros_) * kEntriesPerNonzero > size_) return false;
  }
  return true;
}

void DenseInverse::multiply(const Real* x, Real* out) {
  Eigen::Map<Vector> result(out, size_);
  if (factors_) {
    result = factors_->solve(Eigen::Map<const Vector>(x, size_));
  } else if (is_sparse(x)) {
    result.setZero();
    for (const Index index : nonzeros_) result += base_.corner(size_, size_).col(index) * x[index];
  } else {
    base_.multiply(0, size_, size_, x, out);
  }
  right_.multiply_transposed(size_, waiting_, x, weights_.data());
  subtract_waiting(left_, out);
}

void DenseInverse::multiply_transposed(const Real* x, Real* out) {
  // A basis that is already optimal needs only a few solves, and so no explicit inverse.
  if (factors_) {
    Eigen::Map<Vector>(out, size_) =
        factors_->transpose().solve(Eigen::Map<const Vector>(x, size_));
  } else if (is_sparse(x)) {
    for (Index column = 0; column < size_; ++column) {
      Real sum = 0;
      for (const Index index : nonzeros_) sum += base_(index, column) * x[index];
      out[column] = sum;
    }
  } else {
    base_.multiply_transposed(size_, size_, x, out);
  }
  left_.multiply_transposed(size_, waiting_, x, weights_.data());
  subtract_waiting(right_, out);
}

void DenseInverse::replace_row(Index slot, const Real* direction, const Real* weights, Real pivot) {
  const Real reciprocal = Real{1} / pivot;
  Eigen::Map<Vector>(ratios_.data(), size_) = Eigen::Map<const Vector>(weights, size_) * reciprocal;
  if (slot == size_) grow(direction);
  ratios_[slot] = 1 - reciprocal;
  subtract_outer(direction, ratios_.data());
}

void DenseInverse::subtract_outer(const Real* left, const Real* right) {
  make_explicit();
  if (size_ < kSmallestDelayed && waiting_ == 0) {
    base_.subtract_outer(size_, size_, left, right);
    return;
  }
  std::copy_n(left, size_, left_.column(waiting_));
  std::copy_n(right, size_, right_.column(waiting_));
  if (++waiting_ < std::min(kMostWaiting, size_ / 12)) return;
  base_.corner(size_, size_).noalias() -=
      left_.corner(size_, waiting_) * right_.corner(size_, waiting_).transpose();
  waiting_ = 0;
}

void DenseInverse::grow(const Real* last_column) {
  make_explicit();
  reserve(size_ + 1);
  for (Index column = 0; column < size_; ++column) base_(size_, column) = 0;
  for (Index update = 0; update < waiting_; ++update) {
    left_(size_, update) = right_(size_, update) = 0;
  }
  std::copy_n(last_column, size_ + 1, base_.column(size_));
  ++size_;
}

void DenseInverse::shrink(Index row, Index column) {
  --size_;
  if (column != size_) std::copy_n(base_.column(size_), size_ + 1, base_.column(column));
  for (Index index = 0; index < size_; ++index) base_(row, index) = base_(size_, index);
  for (Index update = 0; update < waiting_; ++update) {
    left_(row, update) = left_(size_, update);
    right_(column, update) = right_(size_, update);
  }
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
