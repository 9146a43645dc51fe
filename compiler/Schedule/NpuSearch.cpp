// Tries the tiles and the rectangles of cores that suit a kernel's sizes, and keeps the plan with
// the fewest cycles. A kernel takes as long as the slowest of its cores, its streams and the host's
// memory, plus the time to fill the array and to drain it, plus what the host needs for padding.

#include "compiler/Schedule/Npu.h"

namespace stepwell {

using Numbers = SmallVector<int64_t, 16>;

/// What a core loses between one block of registers and the next, and between steps.
constexpr double kCyclesPerBlock = 24;
constexpr double kCyclesPerStep = 40;
/// The instructions in a block of registers.
constexpr double kBlockInstructions = 8;
/// Of a pass over an operand on the host, besides its bytes.
constexpr double kCyclesPerHostKernel = 20000;
/// The host's memory is read in bursts, and a shorter row wastes some of each.
constexpr int64_t kBurstBytes = 256;

static double real(int64_t number) { return static_cast<double>(number); }

/// A stream moves a word in each cycle.
static double streamCycles(int64_t bytes) { return real(bytes) / NpuChip::kWordBytes; }

static double estimatePadding(const NpuPlan &plan) {
  const NpuKernel &kernel = *plan.kernel;
  auto estimate = [&](const NpuOperand &operand) {
    bool isPadded = false;
    double bytes = real(operand.getBytes());
    for (int64_t loop = 0; loop <= kernel.getK(); ++loop) {
      if (operand.uses(loop)) {
        isPadded |= plan.getPaddedSize(loop) != kernel.sizes[loop];
        bytes *= real(kernel.sizes[loop]);
      }
    }
    return isPadded ? kCyclesPerHostKernel + 2 * bytes / plan.chip->hostBytesPerCycle : 0;
  };
  double cycles = estimate(kernel.result);
  for (const NpuOperand &operand : llvm::concat<const NpuOperand>(kernel.factors, kernel.inputs))
    cycles += estimate(operand);
  return cycles;
}

static double estimateContraction(const NpuPlan &plan) {
  const NpuKernel &kernel = *plan.kernel;
  const NpuInstruction &shape = *plan.instruction;
  std::array<int64_t, 2> object = {plan.countBytes(kernel.factors[0]),
                                   plan.countBytes(kernel.factors[1])};
  int64_t result = plan.countBytes(kernel.result);
  int64_t steps = plan.countSteps();

  // Odd numbers of instructions leave smaller blocks of registers.
  int64_t down = plan.m / shape.m;
  int64_t across = plan.n / shape.n;
  double block = kBlockInstructions / (down % 2 + 1.0) / (across % 2 + 1.0);
  double step = real(plan.m * plan.n * plan.k) / real(shape.multipliesPerCycle) +
                real(down * across) / block * kCyclesPerBlock + kCyclesPerStep;
  double onCore = real(steps) * std::max(step, streamCycles(std::max(object[0], object[1])));
  std::array<int64_t, 2> sent = {steps * object[0], steps * object[1]};
  for (const NpuOperand &input : kernel.inputs) {
    NpuPlan::Passenger passenger = plan.getPassenger(input);
    sent[passenger.stream] += passenger.objects * object[passenger.stream];
    onCore += streamCycles(passenger.objects * object[passenger.stream] + passenger.bytes);
  }
  if (plan.results == 1 && !plan.needsAccumulator())
    onCore += streamCycles(result);

  double onHost = real(plan.rows * sent[0] + plan.columns * (sent[1] + plan.rows * result)) /
                  plan.chip->hostBytesPerCycle;
  double drain = std::max(streamCycles(plan.rows * result),
                          real(plan.columns * plan.rows * result) / plan.chip->hostBytesPerCycle);
  double fill = 2 * streamCycles(std::max(object[0], object[1]));
  double tile = std::max({onCore, onHost, drain});
  return fill + real(plan.countTiles() - 1) * tile + std::max(onCore, onHost - drain) + drain;
}

static double estimateElementwise(const NpuPlan &plan) {
  const NpuKernel &kernel = *plan.kernel;
  std::array<int64_t, 3> bytes = {0, 0, plan.rows * plan.countBytes(kernel.result)};
  for (auto [input, stream] : llvm::zip_equal(kernel.inputs, kernel.getStreams()))
    bytes[stream] += plan.rows * plan.countBytes(input);
  constexpr double kLanes = 16;
  double onCore = real(plan.m * plan.n * std::ssize(kernel.body->getOperations())) / kLanes;
  double onHost =
      real(plan.columns * (bytes[0] + bytes[1] + bytes[2])) / plan.chip->hostBytesPerCycle;
  double tile = std::max({onCore, onHost, streamCycles(std::ranges::max(bytes))});
  // A tile passes four streams on its way there and back.
  return real(plan.countTiles() + 3) * (tile + kCyclesPerBlock + kCyclesPerStep);
}

/// Multiples of `unit` up to `most`. Each is the least that covers `size` in some number of trips,
/// and those that need padding are thinned out.
static Numbers listTiles(int64_t size, int64_t unit, int64_t most) {
  Numbers tiles;
  auto units = static_cast<int64_t>(llvm::divideCeil(size, unit));
  for (int64_t count = 1; count <= std::min(units, std::max<int64_t>(most / unit, 1)); ++count) {
    bool isLeast =
        llvm::divideCeil(units, llvm::divideCeil(units, count)) == static_cast<uint64_t>(count);
    bool isSpaced = tiles.empty() || count * unit * 4 >= tiles.back() * 5;
    if (isLeast && (isSpaced || units % count == 0))
      tiles.push_back(count * unit);
  }
  return tiles;
}

namespace {

class Search {
public:
  Search(const NpuKernel &kernel, const NpuChip &chip)
      : kernel(kernel), plan{.kernel = &kernel, .chip = &chip}, best(plan) {}

  NpuPlan run() {
    if (kernel.isContraction())
      searchContractions();
    else
      searchElementwise();
    assert(best.isLegal() && "the smallest tile on one core always fits");
    return best;
  }

  /// The few best, by their cycles.
  std::multimap<double, NpuPlan> leaders;

private:
  void consider() {
    double cycles = estimatePadding(plan) +
                    (plan.instruction ? estimateContraction(plan) : estimateElementwise(plan));
    constexpr size_t kMostLeaders = 24;
    if (leaders.size() < kMostLeaders || cycles < leaders.rbegin()->first)
      leaders.emplace(cycles, plan);
    if (leaders.size() > kMostLeaders)
      leaders.erase(std::prev(leaders.end()));
    if (cycles < fewest) {
      fewest = cycles;
      best = plan;
    }
  }

  /// The share of `loop` that falls to one core.
  int64_t getShare(int64_t loop) const {
    return static_cast<int64_t>(
        llvm::divideCeil(kernel.sizes[loop], (loop == plan.rowLoop ? plan.rows : 1) *
                                                 (loop == plan.columnLoop ? plan.columns : 1)));
  }

  /// The loops along which cores can share `operand`, and how many cores are worth trying.
  SmallVector<std::pair<int64_t, int64_t>> listSpreads(const NpuOperand &operand, int64_t tiled,
                                                       int64_t unit, int64_t most) const {
    // Fewer than all only serve to avoid padding, which costs little in a long loop.
    constexpr int64_t kLongLoop = 4096;
    SmallVector<std::pair<int64_t, int64_t>> spreads = {{tiled, 1}};
    for (int64_t loop = 0; loop < kernel.parallelLoops; ++loop) {
      int64_t size = kernel.sizes[loop];
      auto room = std::min<int64_t>(most, llvm::divideCeil(size, loop == tiled ? unit : 1));
      for (int64_t count = 2; count <= room && !operand.uses(loop); ++count)
        if (count == room || (size % count == 0 && size < kLongLoop))
          spreads.emplace_back(loop, count);
    }
    return spreads;
  }

  void searchContractions() {
    plan.instruction = plan.chip->findInstruction(kernel.factors[0].element);
    const NpuInstruction &shape = *plan.instruction;
    Numbers depths = listTiles(kernel.sizes.back(), shape.k, NpuChip::kWrap);
    for (auto down : listSpreads(kernel.factors[1], kernel.getM(), shape.m, NpuChip::kRows)) {
      std::tie(plan.rowLoop, plan.rows) = down;
      for (auto across :
           listSpreads(kernel.factors[0], kernel.getN(), shape.n, plan.chip->columns)) {
        std::tie(plan.columnLoop, plan.columns) = across;
        Numbers widths = listTiles(getShare(kernel.getN()), shape.n, NpuChip::kCoreWrap + 1);
        for (int64_t m : listTiles(getShare(kernel.getM()), shape.m, NpuChip::kCoreWrap)) {
          for (int64_t n : widths) {
            plan.m = m;
            plan.n = n;
            searchDepths(depths);
          }
        }
      }
    }
    deepenMemoryTile();
  }

  /// Only the few deepest steps that fit can win, and the deepest that needs no padding.
  void searchDepths(ArrayRef<int64_t> depths) {
    constexpr int64_t kTried = 3;
    for (plan.results = 2; plan.results > 0; --plan.results) {
      const int64_t *end = llvm::partition_point(depths, [&](int64_t depth) {
        plan.k = depth;
        return plan.isLegal();
      });
      int64_t tried = 0;
      for (int64_t depth : llvm::reverse(ArrayRef(depths.begin(), end))) {
        bool isExact = kernel.sizes.back() % depth == 0;
        plan.k = depth;
        if ((++tried <= kTried || isExact) && plan.isLegal())
          consider();
        if (tried >= kTried && isExact)
          break;
      }
    }
  }

  /// Lets a memory tile fetch rows along k that fill a burst.
  void deepenMemoryTile() {
    plan = best;
    bool hasShortRows =
        llvm::is_contained({kernel.factors[0].inner, kernel.factors[1].inner}, kernel.getK());
    int64_t most = hasShortRows ? kBurstBytes / (plan.k * kernel.factors[0].getBytes()) : 1;
    // The first object is fetched before any core starts.
    constexpr int64_t kFewestObjects = 8;
    most = std::min(most, plan.countTiles() * plan.countSteps() / kFewestObjects);
    for (plan.steps = 2; plan.steps <= most; ++plan.steps)
      if (plan.isLegal())
        best = plan;
  }

  void searchElementwise() {
    int64_t narrowest = kernel.result.getBytes();
    for (const NpuOperand &input : kernel.inputs)
      narrowest = std::min(narrowest, input.getBytes());
    constexpr int64_t kMostElements = 4096;
    for (int64_t loop : {kernel.getM(), kernel.getN()}) {
      plan.rowLoop = plan.columnLoop = loop;
      for (plan.rows = 1; plan.rows <= 2; ++plan.rows) {
        for (plan.columns = 1; plan.columns <= plan.chip->columns; ++plan.columns) {
          for (int64_t n :
               listTiles(getShare(kernel.getN()), NpuChip::kWordBytes / narrowest, kMostElements)) {
            for (int64_t m : listTiles(getShare(kernel.getM()), 1, kMostElements / n)) {
              plan.m = m;
              plan.n = n;
              if (plan.isLegal())
                consider();
            }
          }
        }
      }
    }
  }

  const NpuKernel &kernel;
  NpuPlan plan;
  NpuPlan best;
  double fewest = std::numeric_limits<double>::infinity();
};

} // namespace

NpuPlan planForNpu(const NpuKernel &kernel, const NpuChip &chip) {
  return Search(kernel, chip).run();
}

SmallVector<Attribute> listNeighbours(const NpuPlan &plan) {
  SetVector<Attribute> found;
  for (auto [steps, results] : {std::pair(plan.steps, 3 - plan.results),
                                {plan.steps * 2, plan.results},
                                {plan.steps / 2, plan.results}}) {
    NpuPlan other = plan;
    other.steps = steps;
    other.results = results;
    if (other.isLegal())
      found.insert(other.getAttr());
  }
  Search search(*plan.kernel, *plan.chip);
  search.run();
  for (const NpuPlan &leader : llvm::make_second_range(search.leaders))
    found.insert(leader.getAttr());
  found.remove(plan.getAttr());
  return llvm::to_vector_of<Attribute>(found);
}

} // namespace stepwell
