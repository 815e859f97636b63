#pragma once

#include "base/monitor.hpp"
#include "quantilepath/quantilepath.hpp"

namespace quantilepath::detail {

// A monitor for work that finds no segments, which reports a fixed parameter.
inline Monitor reporting(const Progress& progress, double parameter) {
  return Monitor([&progress, parameter] {
    if (progress) progress(0, parameter);
  });
}

}  // namespace quantilepath::detail
