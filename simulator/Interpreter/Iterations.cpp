// A clock ticks at the start of each iteration, at any depth, and a write stamps its elements with
// it. An element was then written by an earlier iteration of a running loop if its stamp lies
// between the start of that loop and the start of that loop's current iteration.

#include "simulator/Interpreter/Iterations.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/SetVector.h"

namespace stepwell::sim {

constinit thread_local uint64_t watch::clock = 0;
constinit thread_local uint64_t watch::watchedBefore = 0;

namespace {

class WatchedLoop;
constinit thread_local WatchedLoop *innermostLoop = nullptr;
constinit thread_local int atomicDepth = 0;

class WatchedLoop {
public:
  /// A loop with no `noun` is sequential.
  WatchedLoop(ArrayRef<int64_t> counts, StringRef noun)
      : outer(innermostLoop), counts(counts), noun(noun), start(++watch::clock),
        iterationStart(start) {
    innermostLoop = this;
  }
  WatchedLoop(const WatchedLoop &) = delete;
  WatchedLoop &operator=(const WatchedLoop &) = delete;
  ~WatchedLoop() {
    innermostLoop = outer;
    watch::watchedBefore = outer ? outer->iterationStart : 0;
  }

  void begin(int64_t number) {
    constexpr size_t kLongestHistory = size_t{1} << 16;
    watch::watchedBefore = iterationStart = ++watch::clock;
    current = number;
    if (history.size() < kLongestHistory)
      history.emplace_back(iterationStart, number);
  }

  bool wroteEarlier(uint64_t time) const { return time >= start && time < iterationStart; }

  std::string describeOverlap(uint64_t time) const {
    auto next = llvm::partition_point(history, [&](auto &entry) { return entry.first <= time; });
    std::string first = next == history.end() ? "an earlier " + noun.str()
                                              : noun.str() + " " + name(std::prev(next)->second);
    return "the writes of " + first + " and " + noun.str() + " " + name(current) + " overlap";
  }

  /// Makes undefined all that the iterations which did not run might have written.
  void abandon() const {
    for (Buffer *buffer : written) {
      int64_t unit = buffer->stampedBits;
      for (auto [i, stamp] : llvm::enumerate(buffer->stamps)) {
        if (buffer->birth + stamp >= start && !reused.contains(buffer))
          continue;
        int64_t bit = static_cast<int64_t>(i) * unit;
        if (unit < 8)
          buffer->undefined[bit / 8] |= ((1 << unit) - 1) << bit % 8;
        else
          std::memset(buffer->undefined + bit / 8, 0xFF,
                      std::min(unit / 8, buffer->size - bit / 8));
      }
    }
  }

  WatchedLoop *const outer;
  const ArrayRef<int64_t> counts;
  const StringRef noun;
  const uint64_t start;
  uint64_t iterationStart;
  llvm::SmallSetVector<Buffer *, 4> written;
  /// Of a sequential loop: the buffers that serve each iteration as scratch, and whether one has
  /// read what another wrote.
  llvm::SmallPtrSet<Buffer *, 4> reused;
  bool isDependent = false;

private:
  std::string name(int64_t number) const { return formatIndices(delinearize(number, counts)); }

  int64_t current = 0;
  SmallVector<std::pair<uint64_t, int64_t>> history;
};

/// The steps since it was made, with the work of whole-array ops counted in.
class Meter {
public:
  explicit Meter(Machine &machine) : machine(machine), first(now()) {}

  uint64_t spent() const { return now() - first; }
  double estimate(int64_t done, int64_t count) const {
    return static_cast<double>(spent()) / static_cast<double>(done) * static_cast<double>(count);
  }

private:
  uint64_t now() const { return machine.steps + machine.points / 32; }

  Machine &machine;
  uint64_t first;
};

} // namespace

/// The first iteration, the last, the other corners of the three outermost loops, and four more.
static SmallVector<int64_t> chooseSample(ArrayRef<int64_t> counts) {
  int64_t total = countElements(counts);
  llvm::SmallSetVector<int64_t, 16> corners;
  corners.insert(0);
  Sizes strides = getDenseStrides(counts);
  for (auto [count, stride] : llvm::zip_equal(counts, strides))
    for (size_t i = 0, known = corners.size(); i < known && known < 8; ++i)
      corners.insert(corners[i] + (count - 1) * stride);

  llvm::SmallSetVector<int64_t, 16> sample;
  sample.insert(0);
  sample.insert(total - 1);
  // One at random comes early, since costly iterations cut the sample short.
  std::mt19937_64 random(total);
  sample.insert(static_cast<int64_t>(random() % total));
  sample.insert_range(corners);
  for (int i = 0; i < 3; ++i)
    sample.insert(static_cast<int64_t>(random() % total));
  return SmallVector<int64_t>(sample.getArrayRef());
}

static bool isSampleSpent(const Machine &machine, const Meter &meter, int64_t done) {
  return done >= 3 && meter.spent() > 2 * machine.options.samplingBudget;
}

static void finishSample(Machine &machine, const WatchedLoop &loop, const Meter &meter,
                         int64_t done) {
  int64_t total = countElements(loop.counts);
  if (done == total)
    return;
  loop.abandon();
  constexpr double kCountless = 0x1p60;
  machine.stepsSkipped +=
      1 + std::llround(std::min(meter.estimate(done, total - done), kCountless));
  machine.sampledLoops.emplace_back(loop.counts).push_back(done);
}

bool isSampling(const Machine &machine) {
  return machine.options.samplingBudget != 0 && !innermostLoop && !machine.thread.team;
}

void runInParallel(Machine &machine, ArrayRef<int64_t> counts, StringRef noun, Iteration iteration,
                   bool maySample) {
  int64_t total = countElements(counts);
  // The threads of a team each run such a loop, and are not in step.
  if (total <= 1 || machine.thread.team)
    return forEachPoint(counts, iteration);

  SmallVector<int64_t> sample;
  if (maySample && isSampling(machine))
    sample = chooseSample(counts);
  WatchedLoop loop(counts, noun);
  Meter meter(machine);
  int64_t done = 0;
  for (; done < std::ssize(sample) && !isSampleSpent(machine, meter, done); ++done) {
    loop.begin(sample[done]);
    iteration(delinearize(sample[done], counts));
  }
  if (done > 0 && meter.estimate(done, total) > static_cast<double>(machine.options.samplingBudget))
    return finishSample(machine, loop, meter, done);

  Sizes point(counts.size());
  for (int64_t number = 0; number < total; ++number, advance(point, counts)) {
    if (llvm::is_contained(sample, number))
      continue;
    loop.begin(number);
    iteration(point);
  }
}

/// Returns how many iterations it has dealt with.
static int64_t runWhileIndependent(Machine &machine, int64_t count,
                                   function_ref<bool(int64_t)> iteration) {
  WatchedLoop loop(count, "");
  Meter meter(machine);
  auto budget = static_cast<double>(machine.options.samplingBudget);
  auto run = [&](int64_t number) {
    loop.begin(number);
    return iteration(number) && !loop.isDependent;
  };
  int64_t next = 0;
  // Long enough for a dependence to show.
  while (next < 2 || meter.spent() < machine.options.samplingBudget / 8 ||
         meter.estimate(next, count) <= budget) {
    bool isIndependent = run(next++);
    if (!isIndependent || next == count)
      return next;
  }
  // A loop that writes nothing has nothing to sample, and may be endless.
  if (loop.written.size() == loop.reused.size())
    return next;

  int64_t done = next;
  SmallVector<int64_t> sample = chooseSample(count);
  llvm::sort(sample);
  for (int64_t number : sample) {
    if (number < next || (number < count - 1 && isSampleSpent(machine, meter, done)))
      continue;
    if (!run(number))
      unsupported("this loop is too long to run whole, and its iterations depend on each other");
    ++done;
  }
  finishSample(machine, loop, meter, done);
  return count;
}

void runInSequence(Machine &machine, int64_t count, function_ref<bool(int64_t)> iteration) {
  int64_t next = count > 2 ? runWhileIndependent(machine, count, iteration) : 0;
  for (; next < count; ++next)
    iteration(next);
}

AtomicScope::AtomicScope() { ++atomicDepth; }
AtomicScope::~AtomicScope() { --atomicDepth; }
bool isAtomic() { return atomicDepth > 0; }

/// Calls `visit` with the stamp of each unit that an access touches, and the element's position.
template <typename Visit>
static void forEachStamp(const Array &array, int64_t position, int64_t step, int64_t count,
                         Visit visit) {
  int64_t stride = array.element.stride();
  int shift = llvm::countr_zero<uint64_t>(array.buffer->stampedBits);
  uint32_t *stamps = array.buffer->stamps.data();
  for (int64_t i = 0; i < count; ++i, position += step) {
    int64_t bit = 8 * array.origin + position * stride;
    for (int64_t unit = bit >> shift; unit <= (bit + stride - 1) >> shift; ++unit)
      visit(stamps[unit], position);
  }
}

/// Makes the buffer's stamps as fine as this array's elements, and able to hold the time.
static void prepareStamps(const Array &array) {
  Buffer &buffer = *array.buffer;
  if (watch::clock - buffer.birth > UINT32_MAX) {
    buffer.birth = watch::clock - UINT32_MAX / 2;
    llvm::fill(buffer.stamps, 0);
  }
  int64_t unit = int64_t{1} << llvm::countr_zero<uint64_t>(array.element.storedBits |
                                                           8 * array.origin | buffer.stampedBits);
  if (unit == buffer.stampedBits)
    return;
  std::vector<uint32_t> finer(llvm::divideCeil(8 * buffer.size, unit));
  for (size_t i = 0; !buffer.stamps.empty() && i < finer.size(); ++i)
    finer[i] = buffer.stamps[i / (buffer.stampedBits / unit)];
  buffer.stamps = std::move(finer);
  buffer.stampedBits = unit;
}

static std::string describePosition(const Array &array, int64_t position) {
  Sizes indices(array.rank());
  auto order = llvm::to_vector(llvm::seq(array.rank()));
  llvm::sort(order, [&](int64_t a, int64_t b) { return array.strides[a] > array.strides[b]; });
  int64_t rest = position - array.offset;
  for (int64_t i : order) {
    if (array.strides[i] > 0 && array.sizes[i] > 1)
      rest -= (indices[i] = rest / array.strides[i]) * array.strides[i];
  }
  return "index " + formatIndices(indices) + " of sizes " + formatIndices(array.sizes) +
         ", which is element " + std::to_string(position) + " of its buffer";
}

/// iree-amd-aie lets all iterations share a buffer in a memory tile or a core, which are its memory
/// spaces 1 and 2, until it gives each tile its own.
static bool isOnChipScratch(const Buffer &buffer) {
  auto made = dyn_cast_if_present<memref::AllocOp>(buffer.madeBy);
  auto space = made ? dyn_cast_if_present<IntegerAttr>(made.getType().getMemorySpace()) : nullptr;
  return space && space.getType().isInteger(32) && (space.getInt() == 1 || space.getInt() == 2);
}

void watch::noteWrite(const Array &array, int64_t position, int64_t step, int64_t count) {
  prepareStamps(array);
  Buffer *buffer = array.buffer.get();
  uint64_t birth = buffer->birth;
  WatchedLoop *outermost = innermostLoop;
  while (outermost->outer)
    outermost = outermost->outer;
  if (birth < outermost->start)
    outermost->written.insert(buffer);

  auto now = static_cast<uint32_t>(clock - birth);
  forEachStamp(array, position, step, count, [&](uint32_t &stamp, int64_t at) {
    bool isRecent = stamp != 0 && stamp != now && birth + stamp >= outermost->start;
    for (WatchedLoop *loop = innermostLoop; isRecent && loop; loop = loop->outer) {
      if (!loop->wroteEarlier(birth + stamp))
        continue;
      if (loop->noun.empty() || atomicDepth > 0 || (buffer->isPerWorkgroup && !loop->outer) ||
          isOnChipScratch(*buffer))
        loop->reused.insert(buffer);
      else
        illegal(loop->describeOverlap(birth + stamp) + ", at " + describePosition(array, at));
    }
    stamp = now;
  });
  // Any iteration may add to it, so no sample knows any of it.
  if (atomicDepth > 0)
    outermost->reused.insert(buffer);
}

void watch::noteRead(const Array &array, int64_t position, int64_t step, int64_t count) {
  WatchedLoop *loop = innermostLoop;
  while (loop->outer)
    loop = loop->outer;
  if (!loop->noun.empty() || !loop->written.contains(array.buffer.get()))
    return;
  forEachStamp(array, position, step, count, [&](uint32_t stamp, int64_t) {
    loop->isDependent |= loop->wroteEarlier(array.buffer->birth + stamp);
  });
}

void watch::forget(Buffer &buffer) {
  for (WatchedLoop *loop = innermostLoop; loop; loop = loop->outer) {
    loop->written.remove(&buffer);
    loop->reused.erase(&buffer);
  }
  buffer.stamps = {};
}

} // namespace stepwell::sim
