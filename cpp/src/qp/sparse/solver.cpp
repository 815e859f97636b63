#include "qp/sparse/solver.hpp"

#include <utility>

#include "qp/certificate.hpp"
#include "qp/knots.hpp"
#include "qp/solver.hpp"
#include "qp/sparse/chain_face.hpp"
#include "qp/sparse/hat_face.hpp"
#include "qp/sparse/interior_point.hpp"
#include "qp/sparse/local_homotopy.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {
namespace {

class PathOnFace final : public LoggedPath {
 public:
  PathOnFace(const Model& model, std::unique_ptr<LocalFace> face, BasisKind basis)
      : model_(model), observations_(model), face_(std::move(face)), basis_(basis) {}

  bool jump(double lambda, Monitor& monitor, least_squares::Knots& knots) override {
    if (!face_->move_to(lambda / squares_lambda_unit(model_), monitor)) return false;
    append_knot(knots, lambda, face_->dimension, face_->dimension);
    knots.first_status.assign(face_->status.begin(), face_->status.end());
    knots.log_ends = {0};
    knots.statistics.basis = kBasisNames.at(static_cast<std::size_t>(basis_));
    return true;
  }

  bool walk(const PathOptions& options, Monitor& monitor, least_squares::Knots& knots) override {
    if (!face_->start()) return false;
    follow_locally(model_, *face_, options, monitor, knots);
    knots.statistics.basis = kBasisNames.at(static_cast<std::size_t>(basis_));
    return true;
  }

  Solution solve(const std::vector<std::int8_t>& status, double lambda,
                 const VectorView& coef) override {
    require(status.size() == face_->status.size(), "status must come from a path of this problem");
    std::transform(status.begin(), status.end(), face_->status.begin(),
                   [](std::int8_t value) { return static_cast<Status>(value); });
    lambda /= squares_lambda_unit(model_);
    PrimalDual point = face_->solve(lambda);
    if (coef.size > 0) {
      // As with the dense face, only a wider precision may stand in for rounded coefficients.
      const Vector given = theta_of(model_, observations_, coef);
      if (kIsExtended) {
        verify_same_fit(observations_, point.theta, given);
      } else {
        point.theta = given;
      }
    }
    return proved_solution(model_, observations_, point, lambda);
  }

 private:
  const Model& model_;
  const WeightedColumns observations_;
  std::unique_ptr<LocalFace> face_;
  BasisKind basis_;
};

std::unique_ptr<LoggedPath> logged_path(const Model& model) {
  if (is_even_linear_trend(model)) {
    return std::make_unique<PathOnFace>(model, std::make_unique<HatFace>(model),
                                        BasisKind::kSpline);
  }
  if (!is_squares_network(model)) return nullptr;
  Network network(model);
  std::unique_ptr<LocalFace> face = is_even_chain(network)
                                        ? std::make_unique<ChainFace>(std::move(network))
                                        : std::make_unique<ForestFace>(std::move(network));
  return std::make_unique<PathOnFace>(model, std::move(face), BasisKind::kForest);
}

}  // namespace

SparseSquaresSolver sparse_solver() { return {logged_path, fit_by_interior_points}; }

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
