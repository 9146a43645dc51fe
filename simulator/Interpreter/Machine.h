// All that one run changes, apart from its frames: globals, counters, and what it has shown.

#ifndef STEPWELL_SIMULATOR_INTERPRETER_MACHINE_H
#define STEPWELL_SIMULATOR_INTERPRETER_MACHINE_H

#include "simulator/Interpreter/Array.h"

#include "mlir/IR/BuiltinAttributeInterfaces.h"

#include <any>
#include <map>
#include <random>
#include <typeindex>

namespace stepwell::sim {

struct GpuCounters;
class Program;
class Team;
namespace npu {
struct Context;
} // namespace npu

inline constexpr uint64_t kDefaultStepLimit = 1'000'000'000;

struct Options {
  /// A step is one op, on a scalar, a vector or a whole array.
  uint64_t stepLimit = kDefaultStepLimit;
  /// Unless zero, an outermost loop that would take more steps than this runs only a sample of its
  /// iterations. What the others might have written becomes undefined. See Iterations.h.
  uint64_t samplingBudget = 0;
  /// Unless zero, every float that an op rounds is also moved at random, by about the error that a
  /// sound compiler may add there. The spread of such runs is a result's tolerance.
  uint64_t noiseSeed = 0;

  /// Whether the steps of a launch's workgroup are forgotten when it ends, so that the limit stops
  /// an endless loop but no large grid.
  bool limitsEachWorkgroup = false;

  /// The `#sw.target` of the GPU that runs kernels which name none. It may be null.
  Attribute gpu;
  /// If it is set, what workgroups do is added to it.
  GpuCounters *counters = nullptr;
  /// Whether a read of shared memory that nothing has written is a fault, even if it is not used.
  bool refusesUninitialised = false;

  /// The settings and the counters of the NPU's designs. Null for the defaults.
  npu::Context *npu = nullptr;

  /// What `sw.machine` gives.
  int64_t workers = 3;
  std::array<int64_t, 3> cacheBytes = {int64_t{32} << 10, int64_t{512} << 10, int64_t{32} << 20};
  /// What `sw.tile_sizes` gives for its three types. Without it, {4, 8, 2}.
  std::function<std::array<int64_t, 3>(Type, Type, Type)> tileSizes;

  /// Gives a constant whose elements the IR lacks: a parameter, or an elided resource. It may
  /// throw.
  std::function<Array(Attribute value, ShapedType type)> supply;
  /// Receives what the program prints.
  std::function<void(StringRef)> print;
  /// An earlier form of the program. When an `sw.kernel` has been sampled, the one of that name
  /// here computes the rest of its results, so that later kernels have inputs.
  Program *standIns = nullptr;
};

/// A result, or a value that a program checks or prints.
struct Observation {
  /// Such as "result 0".
  std::string name;
  /// A tensor. A scalar has rank 0.
  Array value;
};

/// One of several threads of execution. See Team.h.
struct Thread {
  Team *team = nullptr;
  int64_t number = 0;
  /// The op that it is at, and a hash of how often each loop around that has gone round. Threads
  /// that agree in both are at one instruction of a machine that runs them in step.
  Operation *op = nullptr;
  uint64_t trip = 0;
};

/// While it lives, `Thread::trip` covers one more loop.
class TripCounter {
public:
  explicit TripCounter(Thread &thread) : trip(thread.trip), outer(trip) { advance(); }
  TripCounter(const TripCounter &) = delete;
  TripCounter &operator=(const TripCounter &) = delete;
  ~TripCounter() { trip = outer; }

  void advance() { trip = (outer + 1) * 0x9E3779B97F4A7C15 + count++; }

private:
  uint64_t &trip;
  uint64_t outer;
  uint64_t count = 0;
};

class Machine {
public:
  Machine(Program &program, Options options);

  void countSteps(uint64_t count) {
    steps += count;
    if (steps > options.stepLimit) [[unlikely]]
      runOutOfSteps();
  }

  /// A `dense`, `sparse` or resource constant, or what `options.supply` gives; as a tensor.
  Array getConstant(Attribute value, ShapedType type);
  /// The global that `declaration` defines. Its first use sets it to `initial()`.
  Datum &getGlobal(Operation *declaration, function_ref<Datum()> initial);
  /// What a dialect's ops share in this run, made on first use.
  template <typename State>
  State &getState() {
    std::any &state = states[typeid(State)];
    return state.has_value() ? *std::any_cast<State>(&state) : state.emplace<State>();
  }

  /// Keeps the tensor, or a copy of the memref that the caller makes, for bisection to compare.
  void observe(std::string name, Array value);
  /// A failed check. The call goes on, and fails when it ends.
  void failExpectation(Operation *op, const Twine &message);
  /// Remembers the first source of poison, as a hint for when some reaches a result.
  void notePoison(Operation *op, const char *reason);

  bool isNoisy() const { return options.noiseSeed != 0; }
  /// Uniform between -1 and 1.
  double drawNoise();
  /// Rounds `value` after moving it by up to `error` epsilons.
  uint64_t roundWithNoise(double value, const Element &element, double error);
  /// Moves each float x by up to `relative * |x| + absolute`, both counted in epsilons.
  void perturb(Cell *cells, size_t count, const Element &element, double relative, double absolute);

  Program &program;
  const Options options;
  /// The one that is running.
  Thread thread;

  uint64_t steps = 0;
  /// The points that whole-array ops have computed.
  uint64_t points = 0;
  /// About how many steps sampling has saved. Zero if every iteration ran.
  uint64_t stepsSkipped = 0;
  /// For each loop that was sampled, its iteration counts and then how many ran. Where these are
  /// equal, so are the samples.
  std::vector<Sizes> sampledLoops;

  std::vector<Observation> observations;
  /// Each is ready to print, location included.
  std::vector<std::string> failedExpectations;
  std::string firstPoison;
  int callDepth = 0;

private:
  [[noreturn]] void runOutOfSteps() const;

  std::mt19937_64 noise;
  std::map<Operation *, Datum> globals;
  std::map<std::type_index, std::any> states;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_INTERPRETER_MACHINE_H
