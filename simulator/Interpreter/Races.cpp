#include "simulator/Interpreter/Races.h"

#include "simulator/Interpreter/Iterations.h"
#include "simulator/Interpreter/Team.h"

namespace stepwell::sim {

RaceDetector::RaceDetector(const Machine &machine, const Array &shared)
    : machine(machine), buffer(shared.buffer), unit(std::max<int64_t>(shared.element.stride(), 8)),
      histories(llvm::divideCeil(8 * buffer->size, unit)) {
  buffer->races = this;
}

void RaceDetector::note(const Array &array, int64_t position, int64_t step, int64_t count,
                        bool isWrite) {
  static constexpr std::array kVerbs = {"reads", "writes", "updates"};
  int64_t meeting = machine.thread.team->countMeetings();
  auto thread = static_cast<int16_t>(machine.thread.number);
  Kind kind = isAtomic() ? Atomic : isWrite ? Write : Read;
  auto touch = [&](int64_t element) {
    History &history = histories[element];
    if (std::exchange(history.meeting, meeting) != meeting)
      history.threads.fill({kNobody, kNobody});
    for (Kind earlier : {Read, Write, Atomic})
      for (int16_t other : history.threads[earlier])
        if (other != kNobody && other != thread && (earlier != kind || kind == Write))
          throw Race(Fault::Illegal,
                     ("race on shared memory: thread " + Twine(other) + " " + kVerbs[earlier] +
                      " element " + Twine(element) + " and thread " + Twine(thread) + " " +
                      kVerbs[kind] + " it, with no barrier between")
                         .str());
    auto &[first, second] = history.threads[kind];
    (first == kNobody || first == thread ? first : second) = thread;
  };
  int64_t stride = array.element.stride();
  for (int64_t i = 0; i < count; ++i) {
    int64_t bit = 8 * array.origin + (position + i * step) * stride;
    llvm::for_each(llvm::seq_inclusive(bit / unit, (bit + stride - 1) / unit), touch);
  }
}

} // namespace stepwell::sim
