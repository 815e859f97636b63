#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <quantilepath/criteria.hpp>
#include <quantilepath/instruction_set.hpp>
#include <quantilepath/quantilepath.hpp>

namespace py = pybind11;
namespace qp = quantilepath;

namespace {

using Array = py::array_t<double, py::array::c_style | py::array::forcecast>;

// The coefficients and the df of the lasso fit that SIC chooses.
py::tuple select_by_sic(const Array& X, const Array& y, const Array& weights, double tau) {
  qp::Problem problem;
  problem.X = qp::DenseView{X.data(), X.shape(0), X.shape(1), X.shape(1), 1};
  problem.y = {y.data(), y.size()};
  problem.sample_weight = {weights.data(), weights.size()};
  problem.tau = tau;

  const qp::Path path = qp::fit_path(problem);
  const std::int64_t best = select_segment(path, qp::Criterion::kSic, sample_of(problem));
  Array coef(path.features());
  path.coefficients({best}, coef.mutable_data());
  return py::make_tuple(coef, path.record().df[best]);
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  module.def("select", &select_by_sic);
  module.def("instruction_set", &qp::instruction_set);
}
