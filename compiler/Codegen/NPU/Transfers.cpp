// Each operand's walk is first written as all the loops of the kernel around one object. As many of
// the innermost as a descriptor holds then fold into it, and the rest are unrolled:
//   [4 rows of tiles][4 columns: 0][8 chunks: 128][64 rows: 1024][128]
//   ->  4 transfers of [4: 0][8: 128][64: 1024][128]

#include "compiler/Codegen/NPU/Transfers.h"

#include <map>

namespace stepwell::npu {

Pattern simplify(ArrayRef<Dimension> pattern) {
  Pattern simple;
  for (Dimension dimension : pattern) {
    if (dimension.size == 1)
      continue;
    if (!simple.empty() && simple.back().stride == dimension.size * dimension.stride)
      dimension.size *= simple.pop_back_val().size;
    simple.push_back(dimension);
  }
  return simple;
}

static int64_t findLargestDivisor(int64_t number, int64_t most) {
  int64_t divisor = std::min(number, most);
  while (number % divisor != 0)
    --divisor;
  return divisor;
}

/// Takes from the inner end of `walk` what one descriptor can do.
static Pattern takeDescriptor(Pattern &walk, int64_t elementBytes) {
  int64_t perWord = NpuChip::kWordBytes / elementBytes;
  Pattern taken = {{1, 0}, {1, 0}, {1, 0}, {perWord, 1}};
  auto take = [&](int64_t slot, int64_t size) {
    taken[slot] = {size, size > 1 || slot == 3 ? walk.back().stride : 0};
    walk.back() = {walk.back().size / size, walk.back().stride * size};
    if (walk.back().size == 1)
      walk.pop_back();
  };
  // A row of one 32-bit element has no loop of its own.
  if (walk.empty() || walk.back().stride != 1)
    walk.push_back({1, 1});
  // A contiguous transfer has only a length.
  int64_t words = walk.back().size / perWord;
  take(3, perWord * (walk.size() == 1 ? words : findLargestDivisor(words, NpuChip::kWrap)));
  for (int64_t slot : {2, 1, 0}) {
    if (walk.empty() || walk.back().stride > NpuChip::kShimStride * perWord)
      break;
    // Only the outermost can send the same again.
    if (slot == 0 || walk.back().stride != 0)
      take(slot, findLargestDivisor(walk.back().size,
                                    slot == 0 ? NpuChip::kShimRepeats : NpuChip::kWrap));
  }
  return taken;
}

static int64_t countPoints(ArrayRef<Dimension> pattern) {
  int64_t count = 1;
  for (Dimension dimension : pattern)
    count *= dimension.size;
  return count;
}

static int64_t locate(ArrayRef<Dimension> pattern, int64_t point) {
  int64_t offset = 0;
  for (Dimension dimension : llvm::reverse(pattern)) {
    offset += point % dimension.size * dimension.stride;
    point /= dimension.size;
  }
  return offset;
}

namespace {

/// What one channel moves of one operand, for each tile of the result.
struct Feed {
  const NpuOperand *operand;
  int64_t offset;
  Pattern pattern;
  /// The time of its first object within a tile, and from one object to the next.
  int64_t start;
  int64_t objects = 1;
  int64_t interval = 1;
};

/// Time counts the objects that a core takes: for each tile the inputs', the factors' of each step,
/// and then the result.
class Planner {
public:
  explicit Planner(const NpuPlan &plan) : plan(plan), kernel(*plan.kernel) {}

  SmallVector<Transfer> run() {
    for (auto [input, stream] : llvm::zip_equal(kernel.inputs, kernel.getStreams()))
      kernel.isContraction() ? addPassenger(input) : addTiles(input, stream);
    for (auto [stream, factor] : llvm::enumerate(kernel.factors))
      addFactor(factor, static_cast<int64_t>(stream));
    period += kernel.isContraction() ? plan.countSteps() : 0;
    addTiles(kernel.result, Channel::kResults);

    for (const auto &[channel, own] : feeds)
      for (const Feed &feed : own)
        addTransfers(channel, feed, /*isAlone=*/own.size() == 1);
    return llvm::to_vector(llvm::make_second_range(transfers));
  }

private:
  /// From one core to the next in its column, and in its row.
  Dimension getRows(const NpuOperand &operand) const {
    return {plan.rows, plan.getTile(plan.rowLoop) * operand.strides[plan.rowLoop]};
  }
  Dimension getColumns(const NpuOperand &operand) const {
    int64_t cores = plan.rowLoop == plan.columnLoop ? plan.rows : 1;
    return {plan.columns, cores * plan.getTile(plan.columnLoop) * operand.strides[plan.columnLoop]};
  }
  Dimension getWithinTile(const NpuOperand &operand, int64_t loop) const {
    return {plan.getTile(loop), operand.strides[loop]};
  }
  Dimension getTrips(const NpuOperand &operand, int64_t loop) const {
    return {plan.getTrips(loop), plan.getSpan(loop) * operand.strides[loop]};
  }

  /// Gives a copy of `feed` to each row of cores, or to each column.
  void addToLines(int64_t stream, Feed feed) {
    Dimension lines =
        kernel.isContraction() && stream == 0 ? getRows(*feed.operand) : getColumns(*feed.operand);
    for (int64_t line = 0; line < lines.size; ++line) {
      feed.offset = line * lines.stride;
      feeds[{stream, line}].push_back(feed);
    }
  }

  /// The tiles of a column's cores, one after another.
  void addTiles(const NpuOperand &operand, int64_t stream) {
    addToLines(stream, {.operand = &operand,
                        .pattern = {getRows(operand), getWithinTile(operand, kernel.getM()),
                                    getWithinTile(operand, kernel.getN())},
                        .start = period++});
  }

  void addPassenger(const NpuOperand &input) {
    NpuPlan::Passenger passenger = plan.getPassenger(input);
    Dimension cores = passenger.stream == 0 ? getColumns(input) : getRows(input);
    Pattern pattern = {{passenger.repeats, 0}, {passenger.parts, cores.stride}};
    for (int64_t loop : {kernel.getM(), kernel.getN()})
      if (input.uses(loop))
        pattern.push_back(getWithinTile(input, loop));
    addToLines(
        passenger.stream,
        {.operand = &input, .pattern = pattern, .start = period, .objects = passenger.objects});
    period += passenger.objects;
  }

  void addFactor(const NpuOperand &factor, int64_t stream) {
    Pattern pattern;
    for (int64_t loop = kernel.parallelLoops; loop < kernel.getK(); ++loop)
      pattern.push_back(getTrips(factor, loop));
    int64_t stride = factor.strides[kernel.getK()];
    Dimension own = getWithinTile(factor, stream == 0 ? kernel.getM() : kernel.getN());
    Dimension depth = {plan.steps * plan.k, stride};
    pattern.push_back({kernel.sizes.back() / depth.size, depth.size * stride});
    pattern.append(factor.inner == kernel.getK() ? Pattern{own, depth} : Pattern{depth, own});
    addToLines(stream, {.operand = &factor,
                        .pattern = pattern,
                        .start = period,
                        .objects = plan.countSteps() / plan.steps,
                        .interval = plan.steps});
  }

  /// Feeds that take turns on a channel cannot fold the loops over tiles.
  void addTransfers(Channel channel, const Feed &feed, bool isAlone) {
    Pattern tiles;
    for (int64_t loop = 0; loop < kernel.parallelLoops; ++loop)
      tiles.push_back(getTrips(*feed.operand, loop));
    Pattern walk = isAlone ? tiles : Pattern();
    walk.append(feed.pattern);
    walk = simplify(walk);
    Pattern descriptor = takeDescriptor(walk, feed.operand->getBytes());
    if (!isAlone)
      walk.insert(walk.begin(), tiles.begin(), tiles.end());

    int64_t perObject = countPoints(feed.pattern) / feed.objects;
    for (int64_t i = 0, count = countPoints(walk); i < count; ++i) {
      int64_t object = i * countPoints(descriptor) / perObject;
      transfers.emplace(
          object / feed.objects * period + feed.start + object % feed.objects * feed.interval,
          Transfer{channel, feed.operand->argument, feed.offset + locate(walk, i), descriptor});
    }
  }

  const NpuPlan &plan;
  const NpuKernel &kernel;
  std::map<Channel, SmallVector<Feed, 1>> feeds;
  int64_t period = 0;
  /// By the time at which the cores need the first object of each, or have made it.
  std::multimap<int64_t, Transfer> transfers;
};

} // namespace

SmallVector<Transfer> planTransfers(const NpuPlan &plan) { return Planner(plan).run(); }

} // namespace stepwell::npu
