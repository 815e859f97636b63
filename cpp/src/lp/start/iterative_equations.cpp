// The normal equations are (L + A' W A) theta = r. Here A holds the general rows, with the weights
// W, and the diagonal L sums up the rows that have one entry, such as those of a lasso.
#include "lp/start/iterative_equations.hpp"

#include "lp/start/dense_gram_system.hpp"
#include "lp/start/sparse_gram_system.hpp"
#include "problem/costs.hpp"

namespace quantilepath::detail {
namespace {

class IterativeEquations : public NormalEquations {
 public:
  explicit IterativeEquations(const Model& model) : model_(model) {}

 protected:
  // Sorts the rows into the general ones and the others, and returns L.
  Eigen::ArrayXd split(const std::vector<Index>& rows, const double* weights) {
    general_.clear();
    units_.clear();
    Eigen::ArrayXd diagonal = Eigen::ArrayXd::Zero(model_.columns);
    for (Index k = 0; k < count(rows); ++k) {
      const Index column = model_.unit_column(rows[k]);
      if (column < 0) {
        general_.push_back(k);
        continue;
      }
      const double entry = model_.design.sparse.values[model_.begin(rows[k])];
      units_.push_back({k, column, entry});
      diagonal[column] += weights[k] * entry * entry;
    }
    return diagonal;
  }

  // The right side, but for the general rows.
  [[nodiscard]] Eigen::VectorXd side_of_unit_rows(const Step& step) const {
    Eigen::VectorXd side = Eigen::Map<Eigen::VectorXd>(step.theta, model_.columns);
    for (const auto& [k, column, entry] : units_) {
      side[column] += (step.multipliers[k] + step.terms[k]) * entry;
    }
    return side;
  }

  void store(const Eigen::VectorXd& theta, const Step& step) const {
    std::copy(theta.begin(), theta.end(), step.theta);
    for (const auto& [k, column, entry] : units_) step.terms[k] = entry * theta[column];
  }

  struct UnitRow {
    Index place;  // among the rows
    Index column;
    double entry;
  };

  const Model& model_;
  std::vector<Index> general_;  // their places among the rows
  std::vector<UnitRow> units_;
};

// The equations as they stand, for sparse rows or for more dense ones than columns.
template <class System>
class TallEquations final : public IterativeEquations {
 public:
  TallEquations(const Model& model, std::unique_ptr<System> system,
                std::vector<Index> vector_of_row)
      : IterativeEquations(model),
        system_(std::move(system)),
        vector_of_row_(std::move(vector_of_row)) {}

  Factors factorize(const std::vector<Index>& rows, const double* weights,
                    Monitor& /*monitor*/) override {
    Eigen::ArrayXd diagonal = split(rows, weights);
    std::vector<Index> listed;
    listed.reserve(general_.size());
    for (const Index k : general_) listed.push_back(vector_of_row_[rows[k]]);
    system_->reweigh(std::move(listed),
                     Eigen::Map<const Eigen::ArrayXd>(weights, count(rows))(general_),
                     std::move(diagonal));
    return Factors::kSound;
  }

  void solve(const std::vector<Index>& /*rows*/, const Step& step) override {
    Eigen::VectorXd side = side_of_unit_rows(step);
    side += system_->pass(side, [&](Index k, double) {
      return step.multipliers[general_[k]] + step.terms[general_[k]];
    });
    const Eigen::VectorXd theta = system_->solve(side, step.gap);
    system_->pass(theta, [&](Index k, double product) {
      step.terms[general_[k]] = product;
      return 0.0;
    });
    store(theta, step);
  }

 private:
  std::unique_ptr<System> system_;
  std::vector<Index> vector_of_row_;
};

std::unique_ptr<NormalEquations> tall_dense_equations(const Model& model,
                                                      const std::vector<Index>& general,
                                                      Monitor& monitor) {
  auto system = std::make_unique<DenseGramSystem>(model.columns, count(general), monitor);
  std::vector<Index> vector_of_row(model.first_artificial);
  Eigen::VectorXd entries(model.columns);
  for (Index k = 0; k < count(general); ++k) {
    monitor.tick();
    vector_of_row[general[k]] = k;
    standard::read_range(model, general[k], 0, entries);
    Eigen::Map<Eigen::VectorXf>(system->vector(k), model.columns) = entries.cast<float>();
  }
  return std::make_unique<TallEquations<DenseGramSystem>>(model, std::move(system),
                                                          std::move(vector_of_row));
}

std::unique_ptr<NormalEquations> scattered_equations(const Model& model, Monitor& monitor) {
  std::vector<Index> vector_of_row(model.first_artificial);
  std::iota(vector_of_row.begin(), vector_of_row.end(), 0);
  return std::make_unique<TallEquations<SparseGramSystem>>(
      model, std::make_unique<SparseGramSystem>(model, monitor), std::move(vector_of_row));
}

// With more columns than general rows, the unknown is u = W A theta - t, where t holds those rows'
// terms. It is the fall in their multipliers. With s the rest of the right side,
//
//   (inv(W) + A inv(L) A') u = A inv(L) s - inv(W) t,   theta = inv(L) (s - A' u).
//
// The general rows must stay the same from step to step.
class WideEquations final : public IterativeEquations {
 public:
  WideEquations(const Model& model, const std::vector<Index>& general, Monitor& monitor)
      : IterativeEquations(model), system_(count(general), model.columns, monitor) {
    constexpr Index kTile = 16;  // rows that fill a cache line of each column
    Eigen::MatrixXd tile(model.columns, kTile);
    for (Index first = 0; first < count(general); first += kTile) {
      monitor.tick();
      const Index height = std::min(kTile, count(general) - first);
      for (Index k = 0; k < height; ++k)
        standard::read_range(model, general[first + k], 0, tile.col(k));
      for (Index column = 0; column < model.columns; ++column) {
        Eigen::Map<Eigen::RowVectorXf>(system_.vector(column) + first, height) =
            tile.row(column).head(height).cast<float>();
      }
    }
  }

  Factors factorize(const std::vector<Index>& rows, const double* weights,
                    Monitor& /*monitor*/) override {
    // A column with no unit row, such as the intercept, is damped a little less than any other.
    const Eigen::ArrayXd diagonal = split(rows, weights);
    const double least = (diagonal > 0).select(diagonal, kUnbounded).minCoeff();
    column_weights_ = diagonal.max(least / 4).inverse();
    row_weights_ = Eigen::Map<const Eigen::ArrayXd>(weights, count(rows))(general_).inverse();
    std::vector<Index> all(model_.columns);
    std::iota(all.begin(), all.end(), 0);
    system_.reweigh(std::move(all), column_weights_, row_weights_);
    return Factors::kSound;
  }

  void solve(const std::vector<Index>& rows, const Step& step) override {
    const auto of_general = [&](const double* values) -> Eigen::ArrayXd {
      return Eigen::Map<const Eigen::ArrayXd>(values, count(rows))(general_);
    };
    const Eigen::ArrayXd terms = of_general(step.terms);
    Eigen::VectorXd theta = side_of_unit_rows(step);
    Eigen::VectorXd side =
        system_.pass(of_general(step.multipliers), [&](Index column, double product) {
          return theta[column] = column_weights_[column] * (theta[column] + product);
        });
    side.array() -= row_weights_ * terms;
    const Eigen::VectorXd fall = system_.solve(side, step.gap);
    const Eigen::VectorXd fitted = system_.pass(fall, [&](Index column, double product) {
      return theta[column] -= column_weights_[column] * product;
    });
    for (Index k = 0; k < count(general_); ++k) {
      step.terms[general_[k]] = row_weights_[k] * (fall[k] + terms[k]);
      step.errors[general_[k]] = fitted[k] - step.terms[general_[k]];
    }
    store(theta, step);
  }

 private:
  DenseGramSystem system_;
  Eigen::ArrayXd column_weights_, row_weights_;  // the diagonals of inv(L) and inv(W)
};

}  // namespace

std::unique_ptr<NormalEquations> iterative_equations(const Model& model,
                                                     const std::vector<Index>& rows,
                                                     Monitor& monitor) {
  if (!model.plan.packs_rows) return scattered_equations(model, monitor);
  std::vector<Index> general;
  std::copy_if(rows.begin(), rows.end(), std::back_inserter(general),
               [&model](Index row) { return model.unit_column(row) < 0; });
  // Near a square, the equations as they stand are the better conditioned.
  constexpr double kNearlySquare = 0.9;
  if (count(general) > kNearlySquare * model.columns)
    return tall_dense_equations(model, general, monitor);
  return std::make_unique<WideEquations>(model, general, monitor);
}

}  // namespace quantilepath::detail
