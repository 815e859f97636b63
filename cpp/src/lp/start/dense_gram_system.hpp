#pragma once

#include <array>

#include "base/kernels.hpp"
#include "lp/start/gram_system.hpp"

namespace quantilepath::detail {

// The vectors are dense, and kept in single precision. The preconditioner has only the heaviest of
// them, and its diagonal stands for the others.
class DenseGramSystem final : public GramSystem {
 public:
  DenseGramSystem(Index size, Index vectors, Monitor& monitor);

  // For the caller to fill, before the first use.
  [[nodiscard]] float* vector(Index k) { return entries_.data() + k * stride_; }

  // The sum of factor(k, v . x) v over the listed vectors v, where k is the place in the list. The
  // vectors are read from memory only once.
  template <class Factor>
  Eigen::VectorXd pass(const Eigen::VectorXd& x, Factor factor) const {
    Eigen::VectorXd padded_x = Eigen::VectorXd::Zero(stride_);
    padded_x.head(size_) = x;
    Eigen::VectorXd sum = Eigen::VectorXd::Zero(stride_);
    for (Index first = 0; first < count(listed_); first += kGroup) {
      const Index held = std::min(kGroup, count(listed_) - first);
      const Group group = group_from(first);
      Numbers numbers = multiply(group, padded_x.data());
      for (Index k = 0; k < kGroup; ++k) numbers[k] = k < held ? factor(first + k, numbers[k]) : 0;
      if (numbers != Numbers{}) add(group, numbers, sum.data());
    }
    monitor_.look();
    return sum.head(size_);
  }

 private:
  static constexpr Index kGroup = 4;  // vectors that are read side by side
  using Group = std::array<const float*, kGroup>;
  using Numbers = std::array<double, kGroup>;

  [[nodiscard]] Group group_from(Index first) const;
  [[nodiscard]] Numbers multiply(const Group& group, const double* x) const;
  template <class Number>
  void add(const Group& group, const std::array<Number, kGroup>& factors, Number* sum) const {
    const auto [a, b, c, d] = group;
    const auto [p, q, r, s] = factors;
    const Offset size = stride_;
    QUANTILEPATH_INDEPENDENT
    for (Offset at = 0; at < size; ++at) sum[at] += p * a[at] + q * b[at] + r * c[at] + s * d[at];
  }
  [[nodiscard]] auto entries_of(Index k) const {
    return Eigen::Map<const Eigen::ArrayXf>(entries_.data() + k * stride_, size_);
  }

  [[nodiscard]] Index heavy_count() const;

  [[nodiscard]] Eigen::VectorXd rough_product(const Eigen::VectorXd& x) const override;
  [[nodiscard]] Eigen::ArrayXd weighted_squares() const override;
  [[nodiscard]] double passes_per_factorization() const override;
  void form_preconditioner() override;

  Offset stride_;
  Buffer<float> entries_;
};

}  // namespace quantilepath::detail
