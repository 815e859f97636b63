#include "engine/engine.hpp"

#include "engine/certificate.hpp"
#include "engine/optimise.hpp"
#include "engine/walk.hpp"
#include "numeric/trouble.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

class SimplexEngine final : public Engine {
 public:
  SimplexEngine(const Model& model, const Objective& objective, Monitor& monitor)
      : objective_(objective), simplex_(model, monitor), screen_(simplex_) {}

  void optimise(const Start& start, double parameter, bool least_slope) override {
    const Eigen::Map<const Eigen::VectorXd> theta(start.theta.data(), count(start.theta));
    simplex_.start_at(theta.cast<Real>(), objective_.costs, start.is_warm);
    simplex_.set_costs(objective_.costs, parameter);
    find_optimum(simplex_, screen_);
    if (least_slope) repairing([this] { descend(simplex_, screen_, Pricing::kTied); });
  }

  void restore(std::vector<Status> status, double parameter) override {
    simplex_.restore(std::move(status));
    simplex_.set_costs(objective_.costs, parameter);
    is_restored_ = true;
  }

  [[nodiscard]] const std::vector<Status>& status() const override {
    return simplex_.states().status;
  }

  Solution solution() override {
    if (is_restored_) repairing([this] { simplex_.refresh(); });
    return certify(simplex_, screen_);
  }

  bool walk(Recorder& recorder, Recorder::Mark& verified, Offset pivots) override {
    return Walk(simplex_, screen_, recorder, verified).run(pivots, is_restored_);
  }

 private:
  // In a nearly singular basis, residuals that were taken for ties can turn out on the wrong side.
  // Extended precision has nothing to fall back on, so it pivots from there to the optimum.
  template <class Work>
  void repairing(Work work) {
    try {
      work();
      if (simplex_.survey().flipped.empty() || !kIsExtended) return;
    } catch (const LostFeasibility&) {
      if (!kIsExtended) throw;
    }
    reoptimise(simplex_, screen_);
  }
  Objective objective_;
  Simplex simplex_;
  ColumnScreen screen_;
  bool is_restored_ = false;
};

}  // namespace

std::unique_ptr<Engine> make_engine(const Model& model, const Objective& objective,
                                    Monitor& monitor) {
  return std::make_unique<SimplexEngine>(model, objective, monitor);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
