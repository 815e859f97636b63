#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <utility>

#include "base/types.hpp"

namespace quantilepath::detail {

// Other threads, on which the solver can run the parts of a job.
class Helpers {
 public:
  using Job = std::function<void(Index part, bool is_on_calling_thread)>;

  Helpers() = default;
  Helpers(const Helpers&) = delete;
  Helpers& operator=(const Helpers&) = delete;
  virtual ~Helpers() = default;

  [[nodiscard]] virtual Index threads() const = 0;  // with the calling one
  // Returns once every part is done, or throws what one of them threw.
  virtual void run(Index parts, const Job& job) = 0;
};

// The solver's link to its caller. It gives the caller a turn now and then, to show progress or to
// stop the work by throwing, and it spreads long loops over the threads that the caller has lent.
class Monitor {
 public:
  explicit Monitor(std::function<void()> poll, Helpers* helpers = nullptr)
      : poll_(std::move(poll)), helpers_(helpers) {}

  // Like `look`, for steps so short that reading the clock each time would slow them.
  void tick() {
    if (++ticks_ % kTicksPerLook == 0) look();
  }

  // Polls the caller, unless it was polled within the last kInterval.
  void look() {
    if (!poll_) return;
    const Clock::time_point now = Clock::now();
    if (now - last_ < kInterval) return;
    last_ = now;
    poll_();
  }

  // Calls work(first, length) for ranges that together cover [0, size), perhaps at the same time.
  // Each begins at a multiple of 8, and none is longer than `longest`, itself such a multiple. The
  // work must not use the monitor.
  template <class Work>
  void split(Index size, Index longest, Work work) {
    const Index threads = helpers_ == nullptr ? 1 : helpers_->threads();
    run_ranges(size, divided_up(size, longest * threads) * threads, std::ref(work), true);
  }

  // The same for a loop within a pivot, which reads so many `entries` in all. It is split only among
  // as many threads as can repay the handing over.
  template <class Work>
  void split_short(Index size, Offset entries, Work work) {
    constexpr Offset kEntriesPerThread = 1 << 13;
    if (helpers_ == nullptr || entries < 2 * kEntriesPerThread) return work(0, size);
    const auto parts = std::min<Offset>(helpers_->threads(), entries / kEntriesPerThread);
    run_ranges(size, static_cast<Index>(parts), std::ref(work), false);
  }

 private:
  static Index divided_up(Index size, Index part) { return (size + part - 1) / part; }

  void run_ranges(Index size, Index parts, const std::function<void(Index, Index)>& work, bool looks) {
    constexpr Index kAlignment = 8;
    if (size == 0) return;
    const Index length = divided_up(size, parts * kAlignment) * kAlignment;
    parts = divided_up(size, length);
    const auto job = [&](Index part, bool is_on_calling_thread) {
      if (looks && is_on_calling_thread) look();
      work(part * length, std::min(length, size - part * length));
    };
    if (helpers_ != nullptr) return helpers_->run(parts, std::cref(job));
    for (Index part = 0; part < parts; ++part) job(part, true);
  }

  using Clock = std::chrono::steady_clock;
  static constexpr unsigned kTicksPerLook = 4;
  static constexpr std::chrono::milliseconds kInterval{50};

  std::function<void()> poll_;
  Helpers* helpers_;
  Clock::time_point last_ = Clock::now();
  unsigned ticks_ = 0;
};

}  // namespace quantilepath::detail
