// What each precision offers for least squares without a dense factor. Lambdas are in the user's
// units, and any call may throw PrecisionFailure.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/monitor.hpp"
#include "plan/model.hpp"
#include "quantilepath/least_squares.hpp"

namespace quantilepath::detail {

// A path that is kept as a log of statuses; see qp/sparse/local_face.hpp.
class LoggedPath {
 public:
  LoggedPath() = default;
  LoggedPath(const LoggedPath&) = delete;
  LoggedPath& operator=(const LoggedPath&) = delete;
  virtual ~LoggedPath() = default;

  // At most one of these two may be called, before any other call. `jump` looks for the statuses
  // and df at one lambda, and records them as one knot. `walk` records a path. Each returns false
  // if it does not suit the problem.
  virtual bool jump(double lambda, Monitor& monitor, least_squares::Knots& knots) = 0;
  virtual bool walk(const PathOptions& options, Monitor& monitor, least_squares::Knots& knots) = 0;
  // The verified optimum with these statuses, without df. If `coef` is set, this proves that it
  // holds that optimum.
  virtual Solution solve(const std::vector<std::int8_t>& status, double lambda,
                         const VectorView& coef) = 0;
};

struct SparseSquaresSolver {
  // Null unless the model has a local face.
  std::unique_ptr<LoggedPath> (*logged_path)(const Model& model);
  // See qp/sparse/interior_point.hpp.
  std::optional<Solution> (*fit)(const Model& model, double lambda, Monitor& monitor);
};

namespace standard::squares {
SparseSquaresSolver sparse_solver();
}
namespace extended::squares {
SparseSquaresSolver sparse_solver();
}
namespace widest::squares {
SparseSquaresSolver sparse_solver();
}

}  // namespace quantilepath::detail
