#pragma once

#include <Eigen/LU>
#include <optional>

#include "base/kernels.hpp"
#include "base/monitor.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Work on a large inverse is limited by the speed of memory, so its rank-one updates wait, in the
// form `base - left right'`, and are applied together.
class DenseInverse {
 public:
  explicit DenseInverse(Monitor& monitor) : monitor_(monitor) {}

  [[nodiscard]] Index size() const { return size_; }

  // Throws PrecisionFailure if the matrix is singular. Products use its LU factors until it is
  // changed.
  void invert(const Matrix& matrix);

  // An estimate, for a matrix that has just been inverted. It costs two solves.
  [[nodiscard]] double reciprocal_condition() const;

  // Outputs are written to the end of their last pack; inputs need zeros there.
  void column(Index index, Real* out);
  void row(Index index, Real* out);
  void multiply(const Real* x, Real* out);
  void multiply_transposed(const Real* x, Real* out);

  // Replaces the matrix's row `slot`, or with slot = size() a unit row in a new last column.
  // `direction` is the inverse's column there. The new row is the sum of the old ones times
  // `weights`, with `pivot` at the slot.
  void replace_row(Index slot, const Real* direction, const Real* weights, Real pivot);
  // Drops a row and a column; the last ones take their places.
  void shrink(Index row, Index column);

 private:
  void reserve(Index size);
  void make_explicit();
  // inverse -= left right'
  void subtract_outer(const Real* left, const Real* right);
  // Adds a last column of size() + 1 entries; the rest of the new row is zero.
  void grow(const Real* last_column);
  // Whether x is sparse. If so, this lists its nonzeros in `nonzeros_`.
  bool is_sparse(const Real* x);
  // out -= outer * weights_, over the waiting updates
  void subtract_waiting(const Panel& outer, Real* out);

  Monitor& monitor_;
  std::optional<Eigen::PartialPivLU<Matrix>> factors_;
  Panel base_, left_, right_;
  Vector weights_, product_;
  std::vector<Real> ratios_;
  std::vector<Index> nonzeros_;
  Index size_ = 0;
  Index waiting_ = 0;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
