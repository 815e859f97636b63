// Restores and uses damaged records of every kind of basis, for the sanitizers to watch. A record
// may be refused, but only by std::invalid_argument, and a solution that it certifies is optimal.
#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <set>

#include "problems.hpp"

namespace quantilepath::tests {
namespace {

class Vandal {
 public:
  explicit Vandal(int seed) : generator_(seed) {}

  std::int64_t below(std::size_t bound) { return static_cast<std::int64_t>(generator_() % bound); }

  void damage(PathRecord& record) {
    // Most blind changes are refused at once, so most of the damage keeps the log well formed.
    const std::int64_t kind = below(8);
    if (kind < 4) {
      exchange_rows(record);
    } else if (kind == 4) {
      change_side(record);
    } else {
      change_entry(record);
    }
  }

 private:
  // Two rows trade their whole histories, which gives bases of the right size but other rows.
  void exchange_rows(PathRecord& record) {
    const auto any_row = [&] {
      const std::size_t rows = record.first_status.size();
      if (below(2) == 0 || record.log_row.empty()) return static_cast<std::int32_t>(below(rows));
      // An earlier blow may have put a row of the log out of range.
      const auto logged = static_cast<std::size_t>(record.log_row[below(record.log_row.size())]);
      return static_cast<std::int32_t>(logged % rows);
    };
    const std::int32_t first = any_row();
    const std::int32_t second = any_row();
    std::swap(record.first_status[first], record.first_status[second]);
    for (std::int32_t& row : record.log_row) {
      if (row == first || row == second) row = first + second - row;
    }
  }

  void change_side(PathRecord& record) {
    auto& statuses =
        below(2) == 0 || record.log_row.empty() ? record.first_status : record.log_status;
    constexpr std::array<std::int8_t, 3> kSides{-2, -1, 1};
    statuses[below(statuses.size())] = kSides.at(below(kSides.size()));
  }

  template <class Value>
  void change(std::vector<Value>& values) {
    if (values.empty()) return;
    using Limits = std::numeric_limits<Value>;
    Value& value = values[below(values.size())];
    const std::array<Value, 7> options{values[below(values.size())],
                                       static_cast<Value>(below(5) - 2),
                                       static_cast<Value>(below(100)),
                                       static_cast<Value>(value / 2),
                                       Limits::max(),
                                       Limits::lowest(),
                                       Limits::quiet_NaN()};
    value = options.at(below(options.size()));
  }

  void change_entry(PathRecord& record) {
    std::int64_t skipped = below(16);
    const auto change_one = [&](auto&... arrays) {
      ((skipped-- == 0 ? change(arrays) : void()), ...);
    };
    change_one(record.breakpoints, record.loss, record.linear, record.penalty, record.intercept,
               record.df, record.extended, record.log_begin, record.log_end, record.first_status,
               record.log_parameter, record.log_row, record.log_status, record.change_end,
               record.change_column, record.change_value);
  }

  std::mt19937 generator_;
};

// Consecutive segments are rebuilt by updates of the factors, and distant ones afresh.
void rebuild_coefficients(const Path& path, std::int64_t first) {
  constexpr std::int64_t kRun = 12;
  std::vector<std::int64_t> segments(std::min(kRun, path.size() - first));
  std::iota(segments.begin(), segments.end(), first);
  segments.push_back(path.size() - 1);
  std::vector<double> rows(segments.size() * path.features());
  path.coefficients(segments, rows.data());
}

void fuzz(Tally& tally, const std::string& name, const Problem& problem, const Path& path,
          int rounds) {
  const PathRecord& whole = path.record();
  int refused = 0;
  int opened = 0;
  for (int seed = 0; seed < rounds; ++seed) {
    Vandal vandal(seed);
    PathRecord record = whole;
    if (seed % 4 != 1) record.change_end.clear();  // This makes `coefficients` replay the log.
    for (int blows = seed == 0 ? 0 : 1 + (seed % 3); blows > 0; --blows) vandal.damage(record);
    const std::int64_t segment = vandal.below(path.size());
    const double parameter = whole.breakpoints[segment];
    const auto objective = [&](const Solution& solution) {
      return solution.loss + ((whole.in_tau ? whole.lambda : parameter) * solution.penalty);
    };
    const bool is_refused = throws<std::invalid_argument>([&] {
      const Path restored(problem, record);
      ++opened;
      refused += throws<std::invalid_argument>([&] { rebuild_coefficients(restored, segment); });
      const Solution found = restored.solution(segment, parameter);
      tally.expect(is_close(objective(found), objective(path.solution(segment, parameter))),
                   name + ": a certified solution is optimal, seed " + std::to_string(seed));
    });
    refused += static_cast<int>(is_refused);
    if (seed == 0) tally.expect(refused == 0, name + ": the undamaged record is usable");
  }
  tally.expect(refused > rounds / 4 && opened > rounds / 10,
               name + ": the damage reaches both the checks and the factorisations");
}

void fuzz_every_basis(Tally& tally, bool is_rounded, int rounds) {
  constexpr int kPoints = 48;  // A much smaller identity would count as a dense X.
  std::set<std::string> bases;
  // A path is stored with the problem as it shows it.
  const auto fuzz_stored = [&](const Path& path, int count) {
    path.visit_problem([&](const Problem& problem) {
      fuzz(tally, *bases.insert(path.statistics().basis).first, problem, path, count);
    });
  };
  const auto fuzz_path = [&](const Data& data, int count) {
    fuzz_stored(fit_path(data.problem()), count);
  };
  fuzz_path(Data(30, 6, 1, 0, is_rounded), rounds);
  fuzz_path(Data(20, 8, 1, 1, is_rounded).rising(0), rounds);
  fuzz_path(Data(60, 70, 0.04, 0, is_rounded), rounds);
  fuzz_path(Data(6, 420, 1, 1, is_rounded), rounds / 5);
  for (int degree = 1; degree <= 4; ++degree) {
    Data data(kPoints, kPoints, 0, degree, is_rounded);
    for (int row = 0; row < kPoints; ++row) data.y[row] += std::floor(row / 6.0);
    fuzz_path(data, rounds);
    fuzz_stored(fit_process(data.problem(), degree % 2), rounds / 2);
    if (degree > 2) continue;
    fuzz_path(data.rising(0), rounds);
    Matrix closing_edge(1, kPoints);  // With it, D is no longer that of a trend.
    closing_edge(0, 0) = 1;
    closing_edge(0, kPoints - 1) = -1;
    data.D = stacked(data.D, closing_edge);
    fuzz_path(data, rounds);
  }
  tally.expect(bases.size() == 5, "every kind of basis is covered");

  const Data data(30, 3, 1, 0, is_rounded);
  for (const double lambda : {0.0, 0.5}) {
    fuzz_stored(fit_process(data.problem(), lambda), rounds);
  }
}

void check_malformed_records(Tally& tally) {
  const Data data(30, 4, 1, 0, false);
  const PathRecord whole = fit_path(data.problem()).record();
  const auto entry =
      std::find(whole.log_status.begin(), whole.log_status.end(), 0) - whole.log_status.begin();
  const auto expect_refusal = [&](const char* what, auto damage) {
    PathRecord record = whole;
    damage(record);
    tally.expect(throws<std::invalid_argument>([&] { return Path(data.problem(), record); }), what);
  };
  expect_refusal("no segments", [](PathRecord& record) { record = {}; });
  expect_refusal("a short array", [](PathRecord& record) { record.loss.pop_back(); });
  expect_refusal("NaN", [](PathRecord& record) { record.loss[0] = std::nan(""); });
  expect_refusal("rising breakpoints", [](PathRecord& record) { record.breakpoints[0] = 0; });
  expect_refusal("an artificial row with a side",
                 [](PathRecord& record) { record.first_status.back() = 1; });
  expect_refusal("no entering row", [&](PathRecord& record) { record.log_status[entry] = 1; });
  expect_refusal("half a pivot", [&](PathRecord& record) { record.log_end[0] = entry; });
}

}  // namespace
}  // namespace quantilepath::tests

// An argument sets the number of damaged records of each path.
int main(int argc, char** argv) {
  namespace tests = quantilepath::tests;
  const int rounds = argc > 1 ? std::stoi(argv[1]) : 150;
  tests::Tally tally;
  tests::check_malformed_records(tally);
  tests::fuzz_every_basis(tally, false, rounds);
  tests::fuzz_every_basis(tally, true, rounds);
  return tally.finish();
}
