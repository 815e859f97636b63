#pragma once

#include <memory>

#include "basis/sparse_basis.hpp"
#include "simplex/simplex.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The degrees of freedom of a vertex: the columns, less the flat directions and the rank of the
// tight penalties and constraints.
//
// If all of those are basic, that is the number of basic observations. Otherwise their rank is
// kept in a second basis, which holds as many of them as are independent.
class Freedom {
 public:
  explicit Freedom(Simplex& simplex) : simplex_(simplex), model_(simplex.model()) {}

  Index degrees();

 private:
  void build();
  void remove(Index row);
  void insert(Index row);
  void exchange(Index position, Index row);

  Simplex& simplex_;
  const Model& model_;
  std::unique_ptr<SparseBasis> basis_;
  Direction direction_{0};
  Expansion expansion_{0};
  Combination combination_;
  std::vector<Index> position_of_row_;
  std::vector<std::uint8_t> is_tight_;  // as far as this basis has been told
  std::vector<Index> changed_, touched_;
  std::vector<Real> product_;
  Index rank_ = 0;
  Index dependent_ = 0;  // tight rows outside the basis
  Index flat_ = 0;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
