#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "api/recovery.hpp"
#include "lp/engine/engine.hpp"
#include "lp/simplex/start.hpp"
#include "results/recorder.hpp"

namespace quantilepath::detail {

// Walks one path, or one stretch of it, into a recorder.
class Tracer final : public Walker {
 public:
  Tracer(std::shared_ptr<const Model> model, const Objective& objective, Recorder& recorder,
         Monitor monitor);

  // Without a start, it makes the guesses that the plan names. The record moves into the path.
  Path run(const Start* start = nullptr);
  // The same, but empty if double precision fails before it has verified a segment.
  std::optional<Path> run_unless_top_fails();

  bool walk(Precision precision, Offset pivots) override;
  [[nodiscard]] Offset verified_pivots() const override { return verified_.log_size / 2; }
  void go_back() override { recorder_.return_to(verified_); }
  bool start_over() override;

 private:
  Start guess();
  bool walk_until(Precision precision, Pause pause);
  Path finish();

  std::shared_ptr<const Model> model_;
  const Objective& objective_;
  Recorder& recorder_;
  PathRecord& record_;
  Monitor monitor_;
  Statistics statistics_;
  Start start_;
  Recorder::Mark top_, verified_;
  bool gives_up_at_top_ = false;
};

}  // namespace quantilepath::detail
