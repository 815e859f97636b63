// Paths on several threads, for ThreadSanitizer to watch.
#include <stdexcept>

#include "problems.hpp"

namespace quantilepath::tests {
namespace {

double objective_at(const Path& path, double lambda) {
  const PathRecord& record = path.record();
  std::size_t segment = 0;
  while (record.breakpoints[segment] > lambda) ++segment;
  return record.loss[segment] + (lambda * record.penalty[segment]);
}

void check_threads(Tally& tally, const std::string& name, const Data& data,
                   bool is_in_stretches = true) {
  PathOptions options;
  options.threads = 8;
  options.progress = [](std::int64_t, double) {};
  const Path alone = fit_path(data.problem());
  const Path shared = fit_path(data.problem(), options);
  const Path restored(data.problem(), shared.record());
  tally.expect((shared.statistics().stretches > 1) == is_in_stretches,
               name + ": how the work is shared");
  for (std::int64_t segment = 0; segment < alone.size(); segment += (alone.size() / 9) + 1) {
    const double lambda = alone.record().breakpoints[segment];
    tally.expect(is_close(objective_at(restored, lambda), objective_at(alone, lambda)), name);
  }
}

void check_cancellation(Tally& tally, const Data& data) {
  PathOptions options;
  options.threads = 4;
  options.progress = [](std::int64_t segments, double) {
    if (segments > 300) throw std::range_error("cancelled");
  };
  tally.expect(throws<std::range_error>([&] { fit_path(data.problem(), options); }),
               "cancellation");
}

}  // namespace
}  // namespace quantilepath::tests

int main() {
  namespace tests = quantilepath::tests;
  tests::Tally tally;
  tests::check_threads(tally, "tall", tests::Data(30000, 20, 1, 0, false));
  tests::check_threads(tally, "wide", tests::Data(200, 1200, 1, 0, false));
  tests::check_threads(tally, "sparse and tied", tests::Data(3000, 200, 0.02, 0, true));
  tests::check_threads(tally, "large df", tests::Data(450, 560, 1, 0, false), false);
  tests::check_cancellation(tally, tests::Data(3000, 1500, 1, 0, false));
  tests::check_cancellation(tally, tests::Data(30000, 300, 1, 0, false));
  return tally.finish();
}
