// The one policy for work that its precision cannot verify: go back to the last verified point, and
// repeat the work with twice the digits.
#pragma once

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "base/precision_failure.hpp"
#include "plan/plan.hpp"
#include "quantilepath/errors.hpp"

namespace quantilepath::detail {

// A path that can be walked in stretches, each in a precision of its own.
class Walker {
 public:
  Walker() = default;
  Walker(const Walker&) = delete;
  Walker& operator=(const Walker&) = delete;
  virtual ~Walker() = default;

  // Goes on from the last verified point, or from the top, for about so many pivots. Returns
  // whether the path is complete.
  virtual bool walk(Precision precision, Offset pivots) = 0;
  // How many pivots have been verified, or zero if the walker does not count them.
  [[nodiscard]] virtual Offset verified_pivots() const { return 0; }
  // Drops whatever has been recorded since the last verified point.
  virtual void go_back() = 0;
  // Makes the top of the path the last verified point. Returns false if the walk never left it.
  virtual bool start_over() = 0;
};

class Recovery {
 public:
  // The precisions that are used, and the causes of failures, are noted in `statistics`.
  Recovery(Precision least, Statistics& statistics) : least_(least), statistics_(statistics) {}

  // Returns work(precision) from the first precision that verifies it. Throws NumericalFailure if
  // none does.
  template <class Work>
  auto attempt(Work work) {
    for (Precision precision = least_;; precision = wider(precision)) {
      try {
        note(statistics_.precisions, kPrecisionNames.at(precision));
        return work(precision);
      } catch (const PrecisionFailure& failure) {
        note(failure);
        if (precision == kWidest) throw NumericalFailure(failure.what());
      }
    }
  }

  // Walks a whole path. Wider arithmetic is slow, so it takes only a stretch. The stretches grow
  // while failures follow each other closely, and shrink again once they are rare. If no precision
  // can go on, this throws the last PrecisionFailure, and the walker holds the verified part.
  void follow(Walker& walker) {
    constexpr Offset kShortestStretch = 100;
    Offset stretch = kShortestStretch;
    for (Precision precision = least_;; walker.go_back()) {
      const Offset before = walker.verified_pivots();
      try {
        note(statistics_.precisions, kPrecisionNames.at(precision));
        const Offset pivots = precision > least_ ? stretch : std::numeric_limits<Offset>::max();
        if (walker.walk(precision, pivots)) return;
        stretch += stretch / 2;
        precision = least_;
      } catch (const PrecisionFailure& failure) {
        note(failure);
        if (precision == least_ && walker.verified_pivots() - before > 2 * stretch)
          stretch = std::max(stretch / 4, kShortestStretch);
        const bool may_go_on = precision < kWidest;
        if (may_go_on && failure.cause != Cause::kMissedDescent) {
          precision = wider(precision);
        } else if (least_ < kWidest && failure.cause != Cause::kLargeCoefficients &&
                   (walker.start_over() || may_go_on)) {
          // The basis that a narrower precision has handed over may itself be at fault, so the path
          // starts over in a wider one. That cannot help if the optimum has coefficients too large
          // to be returned.
          precision = least_ = wider(least_);
        } else {
          walker.go_back();
          throw;
        }
      }
    }
  }

  void note(const PrecisionFailure& failure) {
    note(statistics_.recoveries, kCauseNames.at(static_cast<std::size_t>(failure.cause)));
  }
  // Adds a name to a list of the statistics, unless it is there already.
  static void note(std::vector<std::string>& names, const std::string& name) {
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
  }

 private:
  static Precision wider(Precision precision) { return static_cast<Precision>(precision + 1); }

  Precision least_;
  Statistics& statistics_;
};

}  // namespace quantilepath::detail
