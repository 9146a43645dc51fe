// A core's program or the runtime sequence, on the interpreter. It has a stack of its own, so that
// any op can wait, and a machine of its own, since a core shares no globals and no step limit.

#ifndef STEPWELL_SIMULATOR_NPU_PROCESS_H
#define STEPWELL_SIMULATOR_NPU_PROCESS_H

#include "simulator/Interpreter/Fiber.h"
#include "simulator/Interpreter/Translator.h"
#include "simulator/Npu/Cost.h"
#include "simulator/Npu/Design.h"

namespace stepwell::sim::npu {

class Process : public Actor, public Machine, private AccessObserver {
public:
  /// `tile` is null for the sequence.
  Process(Design &design, Tile *tile, Program &program, const Options &options);
  ~Process() override;

  /// The one whose frame this is.
  static Process &of(Frame &frame) { return static_cast<Process &>(frame.machine); }

  /// Makes it due. It calls `function` with `arguments`.
  void start();
  bool isDone() const { return fiber.isDone(); }
  /// Leaves a process that has not ended, and closes its span in the trace.
  void stop();

  /// Notes work, whose time passes at the next `spend`.
  void add(const Work &more) { work += more; }
  /// Lets the time of all noted work pass, and then `cycles` more.
  void spend(int64_t cycles = 0);
  /// As `spend`, if so much is noted that the others must get a turn.
  void spendIfLong();
  /// Waits until `isReady`, which is asked again whenever something wakes this. `why` says what it
  /// is waiting for, in words that follow "waits for ". `label` names that in the trace.
  void waitUntil(function_ref<bool()> isReady, function_ref<Wait()> why, StringRef label);
  void acquire(Lock &lock, int64_t amount, bool isExact);
  /// For a loop that neither ends nor waits.
  [[noreturn]] void spin();

  /// Makes a core hold at least `count` objects of a FIFO, or give up `count`.
  void acquire(FifoEnd &end, int64_t count);
  void release(FifoEnd &end, int64_t count);

  void step() override;
  Wait explain() const override;

  Design &design;
  Tile *const tile;
  Function function;
  std::vector<Datum> arguments;
  /// Whether it has touched memory or called a kernel.
  bool hasWorked = false;

private:
  /// An object of one of the core's FIFOs.
  struct Object {
    const FifoEnd *end;
    int64_t holds = 0;
  };

  void note(const Array &array, int64_t firstBit, int64_t step, int64_t count,
            bool isWrite) override;
  void runBody();
  void pause();
  void addSpan(StringRef name);

  std::function<void()> body = [this] { runBody(); };
  Fiber fiber{body};
  bool hasStarted = false;
  bool isStopping = false;
  std::exception_ptr failure;
  int64_t hostBytesSeen = 0;

  Work work;
  int64_t spanStart = 0;
  /// Set while it waits.
  function_ref<Wait()> reason;
  DenseMap<const Buffer *, Object> objects;
};

} // namespace stepwell::sim::npu

#endif // STEPWELL_SIMULATOR_NPU_PROCESS_H
