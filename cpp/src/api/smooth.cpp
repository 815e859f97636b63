#include "quantilepath/smooth.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "api/recovery.hpp"
#include "qp/newton.hpp"
#include "qp/solver.hpp"

namespace quantilepath::smooth {
namespace {

using namespace detail;

// The problem as the model takes it. Its level has no meaning here, so any value is accepted.
Problem checked_for(Loss loss, Problem problem) {
  require(problem.linear.size == 0 && problem.row_tau.size == 0,
          "the squared and the logistic loss take no linear term or levels by row");
  require(loss == Loss::kSquared || std::all_of(problem.y.values, problem.y.values + problem.y.size,
                                                [](double y) { return std::abs(y) == 1; }),
          "y must be -1 or 1 under the logistic loss");
  problem.tau = Problem().tau;
  return problem;
}

// Repeats a solve that its precision cannot verify in a wider one, from the last verified optimum.
// Later solves stay in that precision, since the cause is usually in the data.
class RecoveringSolver final : public Solver {
 public:
  RecoveringSolver(Problem problem, Loss loss, const VectorView& coef, double intercept,
                   const Progress& progress)
      : model_(problem, Purpose::kSquares),
        loss_(loss),
        coef_(coef.values, coef.values + coef.size),
        intercept_(intercept),
        precision_(model_.plan.least_precision) {
    require(model_.columns > 0,
            "X has no columns and there is no intercept: nothing is left to fit");
    require(std::isnormal(squares_loss_unit(model_)) && std::isnormal(squares_lambda_unit(model_)),
            "y is so large or so small that its squares leave double precision; rescale it");
    statistics_.basis = "sparse";
    statistics_.starts = {coef.values == nullptr ? "cold" : "warm"};
    if (coef.values == nullptr && loss == Loss::kSquared) intercept_ = model_.response_centre;
    if (coef.values != nullptr) {
      require(coef.size == model_.shape.features, "coef must have one entry for each column of X");
    } else if (model_.excludes_zero()) {
      problem.ridge = {};
      coef_ = fit(problem, {std::numeric_limits<double>::infinity(), {}, 0, progress}).coef;
    } else {
      coef_.resize(model_.shape.features);
    }
  }

  Fit solve(const Options& options) override {
    require(options.lambda >= 0 && std::isfinite(options.lambda),
            "lambda must be finite, and zero or positive");
    Fit fit = Recovery(precision_, statistics_).attempt([&](Precision precision) {
      if (!newton_ || precision != precision_) newton_ = newton_in(precision);
      precision_ = precision;
      return newton_->solve(options);
    });
    coef_ = fit.solution.coef;
    intercept_ = fit.solution.intercept;
    statistics_.pivots = fit.solution.pivots;
    fit.solution.statistics = statistics_;
    return fit;
  }

 private:
  [[nodiscard]] std::unique_ptr<Solver> newton_in(Precision precision) const {
    const auto newton = precision == kStandard   ? standard::squares::newton
                        : precision == kExtended ? extended::squares::newton
                                                 : widest::squares::newton;
    return newton(model_, loss_, {coef_, intercept_});
  }

  const Model model_;
  Loss loss_;
  std::vector<double> coef_;
  double intercept_;
  Precision precision_;
  std::unique_ptr<Solver> newton_;
  Statistics statistics_;
};

}  // namespace

std::unique_ptr<Solver> make_solver(const Problem& problem, Loss loss, const VectorView& coef,
                                    double intercept, const Progress& progress) {
  return std::make_unique<RecoveringSolver>(checked_for(loss, problem), loss, coef, intercept,
                                            progress);
}

}  // namespace quantilepath::smooth
