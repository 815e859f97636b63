#include "lp/start/sparse_gram_system.hpp"

namespace quantilepath::detail {

Eigen::VectorXd SparseGramSystem::rough_product(const Eigen::VectorXd& x) const {
  return pass(x, [this](Index k, double product) { return weights_[k] * product; });
}

Eigen::ArrayXd SparseGramSystem::weighted_squares() const {
  Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(size_);
  for (Index k = 0; k < count(listed_); ++k) {
    standard::for_each_entry(model_, listed_[k], [&](Index column, double value) {
      sum[column] += weights_[k] * value * value;
    });
  }
  return sum;
}

// No more columns can be free than there are rows, so those that lead are enough.
std::vector<Index> SparseGramSystem::coupled_columns() const {
  constexpr double kLeastRatio = 3;
  const Eigen::ArrayXd ratios = weighted_squares() / (diagonal_ + kSmallestReal);
  const Index most = count(listed_) + count(listed_) / 4;
  const double least =
      most < size_ ? std::max(kLeastRatio, standard::nth_largest(ratios, most)) : kLeastRatio;
  std::vector<Index> columns;
  for (Index column = 0; column < size_; ++column) {
    if (ratios[column] > least) columns.push_back(column);
  }
  return columns;
}

double SparseGramSystem::passes_per_factorization() const {
  constexpr double kSparseCost = 15;  // of an entry, in dense ones
  const auto entries = static_cast<double>(model_.begin(model_.first_artificial) + size_);
  const double size = count(coupled_columns());
  return size * size * size / 2 /
         (kOperationsPerEntry * (kSparseCost * entries + static_cast<double>(factor_.size()) / 2));
}

void SparseGramSystem::form_preconditioner() {
  factored_ = coupled_columns();
  std::vector<Index> place(size_, -1);
  for (Index k = 0; k < count(factored_); ++k) place[factored_[k]] = k;
  factor_.setZero(count(factored_), count(factored_));
  std::vector<std::pair<Index, float>> entries;
  for (Index k = 0; k < count(listed_); ++k) {
    monitor_.tick();
    entries.clear();
    const double root = std::sqrt(weights_[k]);
    standard::for_each_entry(model_, listed_[k], [&](Index column, double value) {
      if (place[column] >= 0) entries.emplace_back(place[column], root * value * scale_[column]);
    });
    for (auto first = entries.begin(); first != entries.end(); ++first) {
      for (auto second = first + 1; second != entries.end(); ++second)
        factor_(second->first, first->first) += first->second * second->second;
    }
  }
}

}  // namespace quantilepath::detail
