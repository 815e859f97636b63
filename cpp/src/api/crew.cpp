#include "api/crew.hpp"

#include <chrono>

namespace quantilepath::detail {
namespace {

// Returns whether the condition came true within a few thousand reads. If not, it lets other
// threads have the core first.
template <class Condition>
bool spin_until(Condition condition) {
  constexpr int kReads = 4096;
  for (int read = 0; read < kReads; ++read) {
    if (condition()) return true;
  }
  std::this_thread::yield();
  return false;
}

}  // namespace

Crew::Crew(int threads) {
  try {
    while (count(helpers_) + 1 < threads) helpers_.emplace_back([this] { help(); });
  } catch (...) {
    dismiss();
    throw;
  }
}

void Crew::dismiss() {
  {
    const std::lock_guard lock(mutex_);
    is_dismissed_ = true;
  }
  woken_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void Crew::run(Index parts, const Job& job) {
  job_ = &job;
  unfinished_ = parts;
  unclaimed_ = parts - 1;
  if (sleepers_ > 0) {
    const std::lock_guard lock(mutex_);
    woken_.notify_all();
  }
  do_part(0, true);
  while (take_part(true)) {
  }
  while (!spin_until([this] { return unfinished_ == 0; })) {
  }
  if (has_failed_.exchange(false)) std::rethrow_exception(std::exchange(error_, nullptr));
}

bool Crew::take_part(bool is_leader) {
  for (Index part = unclaimed_; part > 0;) {
    if (!unclaimed_.compare_exchange_weak(part, part - 1)) continue;
    do_part(part, is_leader);
    return true;
  }
  return false;
}

void Crew::do_part(Index part, bool is_leader) {
  try {
    if (!has_failed_) (*job_)(part, is_leader);
  } catch (...) {
    if (!has_failed_.exchange(true)) error_ = std::current_exception();
  }
  --unfinished_;
}

void Crew::help() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kPatience{2};
  const auto is_wanted = [this] { return unclaimed_ > 0 || is_dismissed_; };
  for (Clock::time_point idle_since = Clock::now(); !is_dismissed_;) {
    if (spin_until(is_wanted)) {
      while (take_part(false)) {
      }
      idle_since = Clock::now();
    } else if (Clock::now() - idle_since > kPatience) {
      std::unique_lock lock(mutex_);
      ++sleepers_;
      woken_.wait(lock, is_wanted);
      --sleepers_;
      idle_since = Clock::now();
    }
  }
}

}  // namespace quantilepath::detail
