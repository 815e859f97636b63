#pragma once

#include "base/kernels.hpp"
#include "lp/spline/row_polynomials.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// A sequence of rows in blocks of neighbours. A polynomial's effect on a whole block is described
// by its few coefficients. So an update can wait in that form, with a bound on its size, until the
// block's rows are needed.
class Blocks {
 public:
  static constexpr Index kSize = TrendLayout::kBlock;

  // A row's value is the polynomial about `centre`, times weights_of(row, centre).
  template <class Weights>
  Blocks(const Model& model, const Sequence& sequence, Weights weights_of)
      : order_(model.plan.trend->order),
        sequence_(sequence),
        centres_((size() + kSize - 1) / kSize),
        bounds_(centres_.size(), Polynomial::Zero()),
        weights_(Matrix::Zero(Offset{blocks()} * kSize, order_ + 1)) {
    const auto key_at = [&](Index index) {
      return model.plan.trend->key_of_row[sequence.rows[index]];
    };
    for (Index index = 0; index < size(); ++index) {
      const Index block = index / kSize;
      centres_[block] =
          model.plan.trend->centre(key_at(std::min(block * kSize + kSize / 2, size() - 1)));
      const Polynomial weights = weights_of(sequence.rows[index], centres_[block]);
      weights_.row(index) = weights.head(order_ + 1);
      bounds_[block] = bounds_[block].max(weights.abs());
    }
  }

  [[nodiscard]] Index blocks() const { return count(centres_); }
  [[nodiscard]] Index size() const { return count(sequence_.rows); }
  [[nodiscard]] double centre(Index block) const { return centres_[block]; }
  // At least the largest magnitude of the polynomial's values in the block.
  [[nodiscard]] Real bound(Index block, const Polynomial& local) const {
    return (bounds_[block] * local.abs()).sum();
  }

  // Calls visit(index, value) for each index in [first, last), all in one block.
  template <class Visit>
  void evaluate(Index first, Index last, const Polynomial& local, Visit visit) const {
    const Real* weights = weights_.data();
    const Offset stride = weights_.rows();
    const auto with_terms = [&, p = local](auto terms) {
      QUANTILEPATH_INDEPENDENT
      for (Index index = first; index < last; ++index) {
        Real value = weights[index] * p[0];
        for (Index power = 1; power < terms; ++power) {
          value += weights[index + power * stride] * p[power];
        }
        visit(index, value);
      }
    };
    switch (order_) {
      case 0:
        return with_terms(std::integral_constant<Index, 1>());
      case 1:
        return with_terms(std::integral_constant<Index, 2>());
      case 2:
        return with_terms(std::integral_constant<Index, 3>());
      default:
        return with_terms(std::integral_constant<Index, 4>());
    }
  }

  // Cuts a spline at the ends of blocks, and calls visit(piece, block, first, last) for each part.
  // The row at which a piece starts is left out, since the solve has dealt with it.
  template <class Visit>
  void cut(const Spline& spline, Visit visit) const {
    for (Index piece = 0; piece + 1 < count(spline.pieces); ++piece) {
      const Index last = sequence_.before[spline.pieces[piece + 1].first_key];
      for (Index first = sequence_.before[spline.pieces[piece].first_key + 1]; first < last;) {
        const Index block = first / kSize;
        const Index end = std::min(last, (block + 1) * kSize);
        visit(piece, block, first, end);
        first = end;
      }
    }
  }

 private:
  Index order_;
  const Sequence& sequence_;
  std::vector<double> centres_;
  std::vector<Polynomial> bounds_;
  Matrix weights_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
