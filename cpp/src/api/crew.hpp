#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/monitor.hpp"

namespace quantilepath::detail {

// Threads that take parts of the jobs of one leading thread. A job may last less than a
// millisecond, so an idle helper spins for a while before it sleeps. The leader takes any part that
// no helper has claimed, and so never waits for one to wake.
class Crew final : public Helpers {
 public:
  // `threads` counts the leader too.
  explicit Crew(int threads);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() override { dismiss(); }

  [[nodiscard]] Index threads() const override { return count(helpers_) + 1; }
  void run(Index parts, const Job& job) override;

 private:
  void dismiss();
  void help();
  // Returns whether there was a part left to take.
  bool take_part(bool is_leader);
  void do_part(Index part, bool is_leader);

  // Whoever has claimed a part may read `job_`, which stays as it is until all parts are finished.
  const Job* job_ = nullptr;
  std::atomic<Index> unclaimed_ = 0;  // the parts from 1 to this number
  std::atomic<Index> unfinished_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr error_;  // written only by the part that set `has_failed_`

  std::mutex mutex_;
  std::condition_variable woken_;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> is_dismissed_ = false;
  std::vector<std::thread> helpers_;
};

}  // namespace quantilepath::detail
