// How a problem is solved. None of this changes the optimal value, only the time taken.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace quantilepath {

/// Forces parts of the plan, for tests and measurements. Whatever is unset is chosen as usual. A
/// choice that cannot serve the problem throws std::invalid_argument.
struct Overrides {
  /// "dense", "schur", "sparse", "forest" or "spline"; or "tableau", for a dense basis with which
  /// a path goes on in windows.
  std::optional<std::string> basis;
  /// The guesses that a fit may try: any of "subsample", "smoothed", "path", "trial", "interior"
  /// and "interpolating". With none, it starts cold.
  std::optional<std::vector<std::string>> starts;
  /// The first precision to try: "double", "double-double" or "quad-double".
  std::optional<std::string> precision;
  std::optional<bool> screens_rows;
  std::optional<bool> screens_columns;
};

/// What a call ran, under the names of `Overrides`.
struct Statistics {
  std::string basis;
  /// The guesses that gave a start, in order. The first is "cold" or "warm".
  std::vector<std::string> starts;
  std::vector<std::string> precisions;  ///< Those that were used, in the order of first use.
  std::vector<std::string> recoveries;  ///< Why work had to be repeated; each cause stands once.
  bool screens_rows = false;
  bool screens_columns = false;
  std::int64_t pivots = 0;
  std::int64_t stretches = 1;  ///< The parts in which threads walked a path.
};

}  // namespace quantilepath
