#pragma once

#include <vector>

#include "qp/ridge/projector.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {

// The parts of the objective, in the model's units.
struct Values {
  double loss = 0;
  double linear = 0;
  double l1_penalty = 0;
};

// How far a row is from changing its status: a loose row's residual from zero, or a working row's
// multiplier from one end of its box.
struct Margin {
  Index row;
  Status side;
  Real slack;
  double size;  // of the terms that the slack is a sum of
};

// The derivatives of theta and of the working rows' multipliers, in the order of the face.
struct Motion {
  Vector theta;
  Vector multipliers;
  Vector unit_forces;  // of z_j a_j for the unit row that holds each fixed column
};

// A point that is optimal for a problem near the true one, with its working set and multipliers.
//
// The homotopy has one parameter, and two courses. Along the path it raises t. Otherwise t stays,
// and it takes away an excess in the gradient, which was chosen to make some starting point
// optimal. The second course serves single fits, warm starts, the top of a path and changes of
// precision.
class Iterate {
 public:
  // The point must be feasible. Its working set is only the unit rows that are tight there, so the
  // columns without a ridge start out held by their artificial rows.
  Iterate(const Data& problem, Vector point, Real parameter);

  [[nodiscard]] bool is_tied(Index row) const { return perturbation[row] > 0; }
  [[nodiscard]] bool is_aliased(Index column) const {
    return model().is_artificial(holder[column]);
  }
  [[nodiscard]] const Model& model() const { return data->model; }
  // The slack of a loose row, with any perturbation.
  [[nodiscard]] Real slack(Index row) const {
    return is_tied(row) ? perturbation[row] : sign_of(status[row]) * residual[row];
  }
  // The size of the terms of a row's residual.
  [[nodiscard]] double size_of(Index row) const;
  // The multiplier of the unit row that holds a column.
  [[nodiscard]] Real unit_multiplier(Index column) const;
  [[nodiscard]] Margin margin(Index row, Status side, Real multiplier) const;
  [[nodiscard]] Values values() const;
  [[nodiscard]] Real fresh_perturbation() { return kPerturbation * (1 + random_.uniform()); }

  // The rate at which the force of the loose rows changes along the course, and its rounding.
  [[nodiscard]] Vector force_rate() const;
  [[nodiscard]] Vector force_rate_noise() const;
  // The motion that such a rate causes. Both arguments are in the order of the face.
  [[nodiscard]] Motion motion(const Vector& force, const Vector& noise) const;
  // Whether theta's motion is all rounding.
  [[nodiscard]] bool is_still(const Vector& rates, const Vector& noise) const;

  void set_status(Index row, Status side);

  // Sets the course towards the optimum at this t. Returns false if the point is optimal already.
  // Where the point is no guess at the optimum, the multipliers start from the middle.
  bool aim_at(Real parameter, bool is_guess);
  void follow_path();

  // Refines theta and the multipliers, and works out all residuals and the balance from the data.
  // Returns the largest relative error that it found in the working set.
  double recompute();
  // Notes that theta has been this large, and so has the rounding error of that size.
  void note_excursion(double size) { excursion_ = std::max(excursion_, size); }
  // Marks the loose rows whose residual is zero but for rounding.
  void find_ties();
  // Throws PrecisionFailure if the tied penalty rows together cost a visible part of the objective.
  void require_no_hidden_penalty() const;

  const Data* data;
  Real t;
  Real pace = 0;  // the derivative of t along the course
  Vector excess;  // the part of the gradient that the course takes away
  Real left = 0;  // the fraction of the excess that remains

  Vector theta;
  Vector residual;  // of each row
  std::vector<Status> status;
  std::vector<double> perturbation;  // the slack that stands for a tied row's zero; otherwise 0
  std::vector<Index> holder;         // for each column, the row that fixes it, or -1
  Projector face;
  Vector multipliers;  // of the face's rows

  // The sums of z_j a_j over the loose observations at t = 1, and over the other loose rows.
  Vector loss_pull, penalty_pull;
  // A force, as small as the rounding of the data, that has kept theta from following that
  // rounding.
  Vector cancelling_force;
  // What is left for the unit rows to balance, and the size of its terms.
  Vector balance;
  Eigen::VectorXd balance_sizes;

 private:
  // What an error in a row's residual is measured against.
  [[nodiscard]] double scale_of(Index row) const;
  [[nodiscard]] Vector loose_force() const;
  void measure_residuals();
  void take_sides();
  void flush_theta();
  void measure_theta();
  double refine_theta();
  double refine_multipliers();
  void measure_balance();

  double theta_size_ = 0;        // the sum of the magnitudes in theta
  double coefficient_size_ = 0;  // the largest coefficient
  double excursion_ = 0;         // the largest entry that theta has had
  double common_balance_size_ = 0;
  Random random_;
};

// The rank of the working observations, on the null space of all penalties and constraints that are
// tight. `tied_rows` are the loose ones among those.
Index degrees_of_freedom(const Model& model, const Projector& face,
                         const std::vector<Index>& tied_rows);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
