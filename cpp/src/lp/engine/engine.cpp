#include "lp/engine/engine.hpp"

#include "base/precision_failure.hpp"
#include "lp/engine/assemble.hpp"
#include "lp/engine/certificate.hpp"
#include "lp/engine/optimise.hpp"
#include "lp/engine/replay.hpp"
#include "lp/engine/walk.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

// A spline basis starts from one polynomial. A constant that meets the constraints spares the
// search for a feasible point.
Start feasible_constant(const Model& model) {
  const double level =
      std::clamp(0.0, model.plan.trend->lowest_constant, model.plan.trend->highest_constant);
  return {std::vector<double>(model.columns, level)};
}

class SimplexEngine final : public Engine {
 public:
  SimplexEngine(const Model& model, const Objective& objective, Monitor& monitor)
      : objective_(objective),
        simplex_(model, make_parts(model, monitor), monitor),
        screen_(simplex_) {}

  void optimise(const Start& start, double parameter, bool least_slope) override {
    const Model& model = simplex_.model();
    simplex_.set_costs(objective_.costs, parameter_ = parameter);
    model.plan.trend ? simplex_.start_at(feasible_constant(model), objective_.costs)
                     : simplex_.start_at(start, objective_.costs);
    find_optimum(simplex_, screen_, start.budget);
    if (!least_slope) return;
    try {
      descend(simplex_, screen_, Pricing::kAlternativeOptimum);
    } catch (const LostFeasibility&) {
      if (!kIsExtended) throw;
    }
    if (!kIsExtended) return;
    // Where breakpoints crowd together, those pivots can end in a basis that is optimal at none of
    // them, so the vertex is optimised again just above the parameter.
    simplex_.set_costs(objective_.costs, parameter * (1 + kSameParameter));
    reoptimise(simplex_, screen_);
  }

  void restore(std::vector<Status> status, double parameter) override {
    simplex_.restore(std::move(status));
    simplex_.set_costs(objective_.costs, parameter_ = parameter);
    is_restored_ = true;
  }

  [[nodiscard]] const std::vector<Status>& status() const override {
    return simplex_.states().status;
  }

  Solution solution() override {
    try {
      if (is_restored_) simplex_.recompute();
      return certify(simplex_, screen_, parameter_);
    } catch (const PrecisionFailure&) {
      if (!kIsExtended) throw;
    }
    // A nearly singular basis can hold an optimal vertex without the multipliers that prove it.
    reoptimise(simplex_, screen_);
    return certify(simplex_, screen_, parameter_);
  }

  bool walk(Recorder& recorder, Recorder::Mark& verified, Pause pause) override {
    return Walk(simplex_, screen_, recorder, verified).run(pause, is_restored_);
  }

 private:
  Objective objective_;
  double parameter_ = 0;
  Simplex simplex_;
  ColumnScreen screen_;
  bool is_restored_ = false;
};

std::unique_ptr<Engine> make_engine(const Model& model, const Objective& objective,
                                    Monitor& monitor) {
  return std::make_unique<SimplexEngine>(model, objective, monitor);
}

}  // namespace

Solver solver() { return {make_engine, make_replay}; }

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
