#pragma once

#include <chrono>
#include <functional>
#include <utility>

namespace quantilepath::detail {

// Gives the caller a turn now and then, to show progress or to stop the work by throwing.
class Monitor {
 public:
  explicit Monitor(std::function<void()> poll) : poll_(std::move(poll)) {}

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

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr unsigned kTicksPerLook = 4;
  static constexpr std::chrono::milliseconds kInterval{50};

  std::function<void()> poll_;
  Clock::time_point last_ = Clock::now();
  unsigned ticks_ = 0;
};

}  // namespace quantilepath::detail
