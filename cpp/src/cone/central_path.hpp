#pragma once

#include <array>

#include "cone/face.hpp"

namespace quantilepath::detail::cone {

// How a run starts, and how long it may go on.
struct Approach {
  double spread = 1;  // about how far the residuals will move
  bool is_cold = true;
  bool is_careful = false;  // whether to take shorter steps, from the most accurate equations
};

// A primal-dual interior-point method with Mehrotra's predictor and corrector. A row has the two
// complementary pairs of lp/start/interior_point.hpp. A group has one, its length and its slack
// (see `Linearisation`). Its direction may leave the ball on the way, since a step along the sphere
// would otherwise have to be as short as the root of the slack.
class CentralPath {
 public:
  CentralPath(const Subproblem& part, Point start, const Approach& approach);

  // Follows the path until it shows a face on which the optimum is proved. Failing that, returns
  // the best point on any face that it tried.
  Candidate run(Monitor& monitor);

  [[nodiscard]] Offset factorisations() const { return newton_.factorisations(); }

 private:
  // The unknowns that stay positive, or changes in them. `above` and `below` are the distances of
  // the multipliers from their bounds.
  struct Pairs {
    Array positive, negative, above, below, lengths, slacks;
  };
  static constexpr std::array kPairMembers{&Pairs::positive, &Pairs::negative, &Pairs::above,
                                           &Pairs::below,    &Pairs::lengths,  &Pairs::slacks};
  struct Move {
    Point point;
    Pairs pairs;
    double reach = 0;  // the multiple of it at which some pair reaches zero
  };

  void centre_rows(double product, double typical_stiffness);
  void centre_groups(double product, double stiffness);
  [[nodiscard]] double gap_after(const Move& move, double fraction) const;
  [[nodiscard]] Linearisation linearise(double product) const;
  Move newton(double product, const Move* predictor);
  bool step(Monitor& monitor);
  void take(const Move& move, double fraction);
  void guess_face(const Pairs& kept);
  [[nodiscard]] double size() const;
  [[nodiscard]] Index pair_count() const { return 2 * part_.rows() + part_.groups.lines(); }
  Candidate try_face(Monitor& monitor);

  const Subproblem& part_;
  Approach approach_;
  Newton newton_;
  Point point_;
  Pairs pairs_;
  double gap_ = 0;  // the sum of the pairs' products
  Array residuals_;
  Array tether_;  // by column
  Vector imbalance_;
  Face face_;           // as the last step shows it
  Offset unclear_ = 0;  // the rows and groups that it left in doubt
};

}  // namespace quantilepath::detail::cone
