#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "qp/ridge/chord.hpp"
#include "qp/ridge/window.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {

// Chooses what a window watches, and then proves that nothing else took part in it.
class Screen {
 public:
  Screen(const Data& data, Index pivots);

  // The rows and columns with the least slack, and all that have been asked for.
  [[nodiscard]] Watch choose(const Iterate& iterate);

  // Whether every other row has kept its slack at every knot. Those that have not are watched next
  // time. `after` has been recomputed.
  bool confirms(const Iterate& before, const Iterate& after, const Window& window);

  // Asks for the rows that first end the iterate's line, or a jump along `ray` if that is not
  // empty. Returns false if the last window has watched all such rows already.
  bool look_ahead(const Iterate& iterate, const Vector& ray);

  // The window has been accepted, so what was asked for may be forgotten.
  void move_on();

  [[nodiscard]] bool has_watched(Index row) const { return is_watched_[row]; }

 private:
  // A row whose slack may have run out between the ends of a window.
  struct Suspect {
    Index row;
    double first, last;  // its slack at the ends
    double factor;       // of the slack, on the row's or the column's product with a deviation
    double tolerance;
  };
  template <class Read>
  void check_knots(const std::vector<Suspect>& suspects, const Chord& chord, Read read);
  void check_rows(const Iterate& before, const Iterate& after, const Window& window);
  void check_columns(const Iterate& before, const Iterate& after, const Window& window);
  void ask_for_misses(double& quota);

  const Data& data_;
  const Model& model_;
  double row_quota_, column_quota_;
  std::vector<bool> is_asked_, is_watched_;  // by row; a column counts as the row that holds it
  std::vector<std::pair<double, Index>> misses_;  // each with its slack at the beginning
};

// Calls visit(margin, fall) for every slack of the iterate, with the rate at which it falls along
// the course. Returns the rate of theta.
Vector for_each_margin(const Iterate& iterate,
                       const std::function<void(const Margin&, Real)>& visit);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
