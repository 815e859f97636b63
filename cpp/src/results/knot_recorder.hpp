#pragma once

#include <vector>

#include "base/types.hpp"
#include "quantilepath/ridge.hpp"

namespace quantilepath::detail {

// One point of a path under a ridge, in the user's units.
struct Knot {
  // Takes the nonzero entries among `support`, which must rise.
  void set_coefficients(const std::vector<double>& coef, const std::vector<Index>& support);

  double lambda, loss, linear, l1_penalty, intercept;
  Index df;
  std::vector<Index> columns{};
  std::vector<double> values{};
};

// Turns the points that the homotopy passes into the knots of a path. It leaves out those at which
// only the multipliers bend, and ends the path where the options say.
class KnotRecorder {
 public:
  explicit KnotRecorder(const PathOptions& options) : options_(options) {}

  [[nodiscard]] ridge::Knots& knots() { return knots_; }
  [[nodiscard]] bool is_complete() const { return is_complete_; }

  // Lambda may not rise from one point to the next.
  void add(Knot knot);
  // Drops all points, and keeps the statistics.
  void clear();
  // Stores the points that are still held back.
  ridge::Knots finish();

 private:
  void add_jump(Knot knot);
  void store(const Knot& knot);

  const PathOptions& options_;
  ridge::Knots knots_;
  // The last two points. Neither is stored yet, and a later point may replace the second.
  std::vector<Knot> held_;
  double first_knot_ = 0;  // the lambda of the first segment's lower end, once that is known
  bool is_complete_ = false;
};

}  // namespace quantilepath::detail
