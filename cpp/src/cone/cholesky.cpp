#include "cone/cholesky.hpp"

#include <cmath>

namespace quantilepath::detail::cone {

void Cholesky::add_outer_products(const Eigen::Ref<const Matrix>& vectors) {
  if (vectors.size() > 0) lower_.selfadjointView<Eigen::Lower>().rankUpdate(vectors);
}

Index Cholesky::factorize(double least_pivot, Monitor& monitor) {
  constexpr Index kPanel = 24;
  const auto size = static_cast<Index>(lower_.rows());
  const Vector diagonal = lower_.diagonal();
  Index rank = 0;
  for (Index first = 0; first < size; first += kPanel) {
    const Index width = std::min(kPanel, size - first);
    lower_.block(first, first, size - first, width).noalias() -=
        lower_.block(first, 0, size - first, first) *
        lower_.block(first, 0, width, first).transpose();
    for (Index step = first; step < first + width; ++step) {
      auto column = lower_.col(step).tail(size - step);
      column.noalias() -= lower_.block(step, first, size - step, step - first) *
                          lower_.row(step).segment(first, step - first).transpose();
      if (column[0] > least_pivot * diagonal[step]) {
        column *= 1 / std::sqrt(column[0]);
        ++rank;
      } else {
        column.setZero();
        column[0] = kNoBound;
      }
    }
    monitor.look();
  }
  return rank;
}

void Cholesky::rotate_in(Vector& vector) {
  const Index size = count(vector);
  for (Index step = 0; step < size; ++step) {
    if (vector[step] == 0) continue;
    double* column = &lower_(0, step);
    const double length = std::hypot(column[step], vector[step]);
    const double cosine = column[step] / length;
    const double sine = vector[step] / length;
    for (Index row = step; row < size; ++row) {
      const double entry = column[row];
      column[row] = cosine * entry + sine * vector[row];
      vector[row] = cosine * vector[row] - sine * entry;
    }
  }
}

void Cholesky::solve_in_place(Vector& side) const {
  lower_.triangularView<Eigen::Lower>().solveInPlace(side);
  lower_.triangularView<Eigen::Lower>().transpose().solveInPlace(side);
}

}  // namespace quantilepath::detail::cone
