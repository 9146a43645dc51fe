// One workgroup while it runs: its threads, how they wait for each other, and the memory that they
// share. It watches every access that they make.

#ifndef STEPWELL_SIMULATOR_GPU_WORKGROUP_H
#define STEPWELL_SIMULATOR_GPU_WORKGROUP_H

#include "simulator/Gpu/Races.h"
#include "simulator/Gpu/Traffic.h"
#include "simulator/Interpreter/Frame.h"

#include <list>

namespace stepwell::sim {

struct LaunchShape {
  /// Along x, y and z: the threads of a workgroup, and the workgroups of the grid.
  Sizes size;
  Sizes count;
  GpuChip chip;
  int64_t dynamicSharedBytes = 0;
  /// Unless they do, threads run one after another, and may write no element twice.
  bool doThreadsCooperate = true;
  /// Whether to refuse more threads or shared memory than the chip has.
  bool checksLimits = false;
};

/// The chip of the target that `op` is compiled for, or else that of `Options::gpu`.
GpuChip findChip(const Machine &machine, Operation *op);

class Workgroup : AccessObserver {
public:
  /// Calls `body` on each thread. A fault is told which thread it came from.
  static void run(Machine &machine, const LaunchShape &shape, ArrayRef<int64_t> id,
                  function_ref<void()> body);
  /// The one that is running. `find` may give null, where `get` throws.
  static Workgroup *find();
  static Workgroup &get();

  /// The running thread's number, and its place along x, y and z.
  int64_t thread() const { return machine.thread.number; }
  Sizes getThreadId() const;

  /// One array for each `key`, however many threads ask.
  Array allocateShared(const void *key, function_ref<Array()> allocate);
  /// The bytes that the launch asks for, as elements of i8.
  Array getDynamicShared(MLIRContext *context);
  /// Waits until every thread has reached this same op.
  void meet(Operation *barrier);
  /// Lets the other threads run until `isReady`. `what` is such as "the barrier".
  void waitUntil(StringRef what, function_ref<bool()> isReady);

  /// The frames of threads in a row, which all wait at one op.
  using Lanes = ArrayRef<Frame *>;
  /// Waits until the caller's run of `width` threads, or all that the workgroup has of it, is at
  /// this op. The last to come calls `instruction`, with the number of the run's first thread.
  void gather(Frame &frame, int64_t width, function_ref<void(Lanes, int64_t first)> instruction);
  /// The same, for an instruction that needs all `width` of them.
  void gatherAll(Frame &frame, int64_t width, function_ref<void(Lanes, int64_t first)> instruction);
  /// The same for a subgroup, at an op that a chip can also run with some lanes switched off. That
  /// is not simulated, but it is no fault of the program's.
  void gatherSubgroup(Frame &frame, function_ref<void(Lanes, int64_t first)> instruction);

  /// Who makes an access, if that is not just the running thread.
  struct Issuer {
    int64_t thread = 0;
    int64_t threads = 1;
    /// For an access that goes on while they do: when it is over.
    std::optional<Moment> end = std::nullopt;
    /// Whether an engine of Hopper's moves the bytes in bulk. Lanes and banks do not matter then,
    /// and `Order::fenceProxy` does.
    bool isBulk = false;
  };
  /// Counts the accesses that `accesses` makes as those of `issuer`.
  void issue(const Issuer &issuer, function_ref<void()> accesses);

  /// What a family of ops keeps for this workgroup. It is made from the workgroup on first use.
  template <typename State>
  State &getState() {
    static char key;
    std::shared_ptr<void> &state = states[&key];
    if (!state)
      state = std::make_shared<State>(*this);
    return *static_cast<State *>(state.get());
  }

  Machine &machine;
  const LaunchShape &shape;
  const ArrayRef<int64_t> id;
  const int64_t threads;
  Order order;
  /// The machine's, or some that nobody reads.
  GpuCounters &counters;

private:
  Workgroup(Machine &machine, const LaunchShape &shape, ArrayRef<int64_t> id, bool findsRaces);

  void runThreads(function_ref<void()> body);
  std::string describeThread(int64_t number) const;
  void note(const Array &array, int64_t firstBit, int64_t step, int64_t count,
            bool isWrite) override;
  void noteRun(const Array &array, int64_t firstBit, int64_t bits, bool isWrite);

  const bool findsRaces;
  /// A buffer from before this is global memory.
  const uint64_t birth;
  GpuCounters unread;
  std::optional<Traffic> traffic;
  const Issuer *issuer = nullptr;

  DenseMap<const void *, Array> shared;
  int64_t sharedBytes = 0;
  std::list<RaceDetector> detectors;
  /// It waits for the end, since it may prove to be half of a race.
  std::optional<Fault> uninitialisedRead;

  /// How many threads wait at an op, by the first thread and the length of their run.
  DenseMap<std::tuple<Operation *, int64_t, int64_t>, int64_t> arrivals;
  DenseMap<Operation *, Thread> firstAtBarrier;
  /// Of each thread that is gathered, or that waits at a barrier.
  std::vector<Frame *> frames;
  std::vector<uint8_t> isHeld;
  int64_t waitingForSubgroups = 0;
  DenseMap<const void *, std::shared_ptr<void>> states;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_GPU_WORKGROUP_H
