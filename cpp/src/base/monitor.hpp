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
  void split(Index size, Index longest, const std::function<void(Index, Index)>& work) {
    constexpr Index kAlignment = 8;
    if (size == 0) return;
    const Index threads = helpers_ == nullptr ? 1 : helpers_->threads();
    const Index even_parts = divided_up(size, longest * threads) * threads;
    const Index length = divided_up(size, even_parts * kAlignment) * kAlignment;
    const Helpers::Job job = [&](Index part, bool is_on_calling_thread) {
      if (is_on_calling_thread) look();
      work(part * length, std::min(length, size - part * length));
    };
    if (helpers_ != nullptr) return helpers_->run(divided_up(size, length), job);
    for (Index part = 0; part < divided_up(size, length); ++part) job(part, true);
  }

 private:
  static Index divided_up(Index size, Index part) { return (size + part - 1) / part; }

  using Clock = std::chrono::steady_clock;
  static constexpr unsigned kTicksPerLook = 4;
  static constexpr std::chrono::milliseconds kInterval{50};

  std::function<void()> poll_;
  Helpers* helpers_;
  Clock::time_point last_ = Clock::now();
  unsigned ticks_ = 0;
};

}  // namespace quantilepath::detail
