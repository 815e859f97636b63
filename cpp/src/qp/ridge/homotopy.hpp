#pragma once

#include <functional>

#include "qp/ridge/screen.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {

// Moves an iterate along its course, one verified window at a time.
class Homotopy {
 public:
  enum End : std::uint8_t {
    kStopped,    // by its observer, or by rounding
    kArrived,    // at the end of the course
    kEndless,    // the present line is optimal for every later t
    kUnbounded,  // no later t has an optimum
  };
  // It is shown each verified window, with the iterates at its ends, and returns whether to go on.
  using Observer = std::function<bool(const Iterate& before, const Iterate& after, const Window&)>;

  // `pivots` is raised by those of each verified window.
  Homotopy(Iterate start, Offset& pivots, Monitor& monitor);

  [[nodiscard]] const Iterate& iterate() const { return iterate_; }

  // Moves to the optimum at t. Throws Unbounded if there is none.
  void solve(Real t, bool is_guess);
  // Moves to the first segment of the path, and returns theta at its upper end, where t = 0.
  Vector solve_at_top();
  // Follows the path up to `last_t`, which may be infinite.
  End follow(Real last_t, const Observer& observer);

 private:
  enum class Verdict : std::uint8_t { kVerified, kMissed, kInexact };

  End walk(Real last_t, const Observer& observer);
  Verdict judge(const Iterate& before, const Window& window);
  void carry_perturbations(const Window& window);
  void recover(Index pivots_tried);

  Iterate iterate_;
  const Data& data_;
  const Model& model_;
  Offset& pivots_;
  Monitor& monitor_;
  const Index full_length_;  // of a window, in pivots
  Index length_;
  Screen screen_;
  Index pivots_since_rebuild_ = 0;
  double last_error_ = 0;
};

// A value of t that most paths pass before their first knot.
double small_parameter(const Data& data);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
