// The wide numbers against exact answers. A compiler that contracts their operations, or a product
// whose error is not exact, leaves far fewer digits than these tests ask for.
#include "base/double_double.hpp"
#include "base/product_error.hpp"
#include "base/quad_double.hpp"
#include "problems.hpp"

namespace quantilepath::tests {
namespace {

constexpr int kTrials = 20000;

// A whole number of exactly 53 bits.
std::uint64_t full_integer(std::mt19937_64& generator) {
  return (generator() >> 11U) | (std::uint64_t{1} << 52U);
}

// The error has at most 53 bits, so the low 64 bits of the two products determine it.
bool products_are_exact(int seed) {
  std::mt19937_64 generator(seed);
  for (int trial = 0; trial < kTrials; ++trial) {
    const std::uint64_t a = full_integer(generator);
    const std::uint64_t b = full_integer(generator);
    const double scale = std::ldexp(trial % 2 == 0 ? 1 : -1, (trial % 1701) - 850);
    const auto left = static_cast<double>(a);
    const auto right = static_cast<double>(b);
    const auto low_bits = static_cast<std::uint64_t>(std::fmod(left * right, 0x1p64));
    const auto error = static_cast<double>(static_cast<std::int64_t>((a * b) - low_bits));
    if (detail::product_error(left * scale, right, left * scale * right) != error * scale) {
      return false;
    }
  }
  return true;
}

template <class Number>
void check_digits(Tally& tally, const std::string& name, double tolerance) {
  std::mt19937_64 generator(name.size());
  const auto from_one_to_two = [&] {
    return static_cast<double>(full_integer(generator)) / 0x1p52;
  };
  const auto is_near = [&](Number a, Number b) { return abs(a - b) <= tolerance; };
  bool distributes = true;
  bool divides = true;
  bool takes_roots = true;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Number a = Number(from_one_to_two()) / from_one_to_two();
    const Number b = Number(from_one_to_two()) / from_one_to_two();
    distributes = distributes && is_near((a + b) * (a - b), (a * a) - (b * b));
    divides = divides && is_near(a / b * b, a);
    takes_roots = takes_roots && is_near(sqrt(a * a), a);
  }
  tally.expect(distributes, name + ": sums and products");
  tally.expect(divides, name + ": quotients");
  tally.expect(takes_roots, name + ": roots");
  tally.expect(Number(1) + (tolerance / 1000) - 1 == tolerance / 1000, name + ": a small term");
}

// The library's own copy of the arithmetic, with the flags of the build that is in use.
void check_solver(Tally& tally, const std::string& precision, const Data& data) {
  PathOptions options;
  options.overrides.precision = precision;
  const Path path = fit_path(data.problem(), options);
  const std::int64_t segment = path.size() / 2;
  FitOptions in_double;
  in_double.lambda = path.record().breakpoints[segment];
  const auto objective = [&](const Solution& solution) {
    return data.objective(solution.coef.data(), solution.intercept, in_double.lambda);
  };
  tally.expect(path.statistics().precisions == std::vector{precision} &&
                   is_close(objective(path.solution(segment, in_double.lambda)),
                            objective(fit(data.problem(), in_double))),
               "a path in " + precision);
}

}  // namespace
}  // namespace quantilepath::tests

int main() {
  namespace tests = quantilepath::tests;
  tests::Tally tally;
  tally.expect(tests::products_are_exact(1), "the error of a product");
  tests::check_digits<quantilepath::detail::DoubleDouble>(tally, "double-double", 1e-30);
  tests::check_digits<quantilepath::detail::QuadDouble>(tally, "quad-double", 1e-61);
  for (const char* precision : {"double-double", "quad-double"}) {
    tests::check_solver(tally, precision, tests::Data(40, 12, 1, 1, false));
    tests::check_solver(tally, precision, tests::Data(80, 80, 0, 4, false));
  }
  return tally.finish();
}
