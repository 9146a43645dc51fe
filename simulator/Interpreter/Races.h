// Finds races on memory that a team shares: two threads touch an element, one of them writes it,
// and no barrier lies between. It does not matter in which order they happen to run here.

#ifndef STEPWELL_SIMULATOR_INTERPRETER_RACES_H
#define STEPWELL_SIMULATOR_INTERPRETER_RACES_H

#include "simulator/Interpreter/Machine.h"

namespace stepwell::sim {

struct Race : Fault {
  using Fault::Fault;
};

/// Watches one buffer for as long as it lives, which is at most as long as one team does.
class RaceDetector {
public:
  RaceDetector(const Machine &machine, const Array &shared);
  RaceDetector(const RaceDetector &) = delete;
  RaceDetector &operator=(const RaceDetector &) = delete;
  ~RaceDetector() { buffer->races = nullptr; }

  /// Takes what `Array::read` does, once that is known to be in bounds.
  void note(const Array &array, int64_t position, int64_t step, int64_t count, bool isWrite);

private:
  enum Kind : uint8_t { Read, Write, Atomic };
  static constexpr int16_t kNobody = -1;

  /// Since one barrier, for each kind of access: two of the threads that made one. That is enough
  /// to find, for any thread, another.
  struct History {
    int64_t meeting = -1;
    std::array<std::array<int16_t, 2>, 3> threads = {};
  };

  const Machine &machine;
  BufferRef buffer;
  /// In bits: the size of the elements that it was allocated for.
  int64_t unit;
  std::vector<History> histories;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_INTERPRETER_RACES_H
