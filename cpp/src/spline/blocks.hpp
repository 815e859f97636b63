#pragma once

#include "numeric/kernels.hpp"
#include "spline/interpolation.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The observations, or the differences, in blocks of neighbours. A polynomial's effect on a whole
// block is a few numbers, so it can wait there, with a bound, until the block matters.
class Blocks {
 public:
  static constexpr Index kSize = 64;

  // `scale(row)` multiplies each row's values.
  template <class Scale>
  Blocks(const Model& model, Side side, Scale scale)
      : layout_(*model.trend),
        side_(side),
        size_(side == Side::kFit ? model.first_penalty : model.shape.penalties),
        centres_((size_ + kSize - 1) / kSize),
        bounds_(centres_.size(), Polynomial::Zero()),
        weights_(Matrix::Zero(Offset{blocks()} * kSize, layout_.order + 1)) {
    const Index first_row = side == Side::kFit ? 0 : model.first_penalty;
    for (Index index = 0; index < size_; ++index) {
      const Index block = index / kSize;
      const Index middle = std::min(block * kSize + kSize / 2, size_ - 1);
      centres_[block] = layout_.centre_of_key[layout_.key_of_row[first_row + middle]];
      const Index row = first_row + index;
      const Polynomial weights =
          value_weights(model, layout_.key_of_row[row], centres_[block]) * scale(row);
      weights_.row(index) = weights.head(layout_.order + 1);
      bounds_[block] = bounds_[block].max(weights.abs());
    }
  }

  [[nodiscard]] Index blocks() const { return count(centres_); }
  [[nodiscard]] Index size() const { return size_; }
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
    switch (layout_.order) {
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

  // Cuts a spline at the ends of blocks. Calls whole(block, local) where one piece covers a block,
  // and part(block, first, last, local) for the rest; `local` is about the block's centre.
  template <class Whole, class Part>
  void cut(const Spline& spline, Whole whole, Part part) const {
    for (Index at = 0; at + 1 < count(spline.pieces); ++at) {
      const Piece& piece = spline.pieces[at];
      const Index last = rows_before(spline.pieces[at + 1].first_key);
      for (Index first = rows_before(piece.first_key); first < last;) {
        const Index block = first / kSize;
        const Index end = std::min(last, (block + 1) * kSize);
        const Polynomial local = piece.about(centres_[block]);
        end - first == kSize ? whole(block, local) : part(block, first, end, local);
        first = end;
      }
    }
  }

 private:
  [[nodiscard]] Index rows_before(Index key) const {
    const Index observations = layout_.observations_before[key];
    return side_ == Side::kFit ? observations : std::max(key - 1, 0) - observations;
  }

  const TrendLayout& layout_;
  Side side_;
  Index size_;
  std::vector<double> centres_;
  std::vector<Polynomial> bounds_;
  Matrix weights_;
};

// What a difference makes of a unit jump in the leading coefficient at its knot.
inline Real jump_value(const Model& model, Index row) {
  const std::vector<double>& points = model.trend->points;
  const Index last = model.sparse.indices[model.end(row) - 1];
  Real value = model.sparse.values[model.end(row) - 1];
  for (Index inner = last - model.trend->order; inner < last; ++inner) {
    value *= Real{points[last]} - points[inner];
  }
  return value;
}

// A basic row's position is fixed: the observations come first, then whole blocks of differences.
inline Index first_difference_position(const Model& model) {
  return (model.first_penalty + Blocks::kSize - 1) / Blocks::kSize * Blocks::kSize;
}
inline Index position_of(const Model& model, Index row) {
  return model.is_observation(row) ? row
                                   : row - model.first_penalty + first_difference_position(model);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
