#include "quantilepath/criteria.hpp"

#include <map>
#include <string>

#include "calls.hpp"
#include "convert.hpp"

namespace quantilepath::bindings {

void bind_criteria(py::module_& module) {
  module.def("score_fits", [](const std::string& name, py::handle loss, py::handle df, double size,
                              double mean_weight, std::int64_t features) {
    static const std::map<std::string, Criterion> criteria{{"sic", Criterion::kSic},
                                                           {"aic", Criterion::kAic},
                                                           {"hbic", Criterion::kHbic},
                                                           {"gacv", Criterion::kGacv},
                                                           {"squares bic", Criterion::kSquaresBic},
                                                           {"squares aic", Criterion::kSquaresAic},
                                                           {"squares gcv", Criterion::kSquaresGcv}};
    Viewer viewer;
    const std::vector<double> scores = score_fits(criteria.at(name), viewer.vector(loss),
                                                  viewer.vector(df), {size, mean_weight, features});
    return to_array(scores.data(), static_cast<py::ssize_t>(scores.size()));
  });
}

}  // namespace quantilepath::bindings
