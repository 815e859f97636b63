#pragma once

#include "qp/ridge/iterate.hpp"
#include "quantilepath/results.hpp"
#include "results/returned.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {

// Where on the iterate's line the answer lies.
enum class Place : std::uint8_t { kHere, kTop, kEnd };  // at its t, at t = 0, or as t grows

// Works out the sets, the objective and the proof of optimality of `answer`, from the data and the
// iterate's multipliers. `theta` is the answer in the model's units, before any rounding. At the
// top, the iterate's own point stands in for it in the proof. Throws PrecisionFailure if the proof
// fails.
Solution certify(const Iterate& iterate, Place place, const Vector& theta, const Returned& answer);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
