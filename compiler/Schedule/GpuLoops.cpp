// Decides which threads share a reduction, and how many neighbouring elements each one takes.

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Dialect/Generic.h"
#include "compiler/Schedule/CpuLoops.h"
#include "compiler/Schedule/Gpu.h"
#include "compiler/Schedule/Streams.h"

namespace stepwell {

/// About as many threads as keep a large GPU busy.
constexpr int64_t kEnoughThreads = 64 << 10;
constexpr int64_t kLongestRun = 32;
constexpr int64_t kMostParts = 1024;

int64_t countWords(Type element) { return llvm::divideCeil(getStoredBits(element), 32); }

bool arePowersWithin(ArrayRef<int64_t> counts, int64_t most) {
  return llvm::all_of(counts, [&](int64_t count) {
    bool isRight = count > 0 && llvm::isPowerOf2_64(count) && count <= most;
    most /= isRight ? count : 1;
    return isRight;
  });
}

static SmallVector<linalg::GenericOp> getReductions(sw::KernelOp kernel) {
  return llvm::filter_to_vector(kernel.getOps<linalg::GenericOp>(), isReduction);
}

static bool canBeShared(linalg::GenericOp reduction) { return !getCombiners(reduction).empty(); }

bool isSearch(linalg::GenericOp reduction) {
  auto isHarmless = [](Operation &op) {
    return isPure(&op) && op.getNumRegions() == 0 && !isa<tensor::ExtractOp>(op);
  };
  auto picks = [](Value next) {
    return isa_and_present<arith::SelectOp, arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp,
                           arith::MinNumFOp, arith::MaxSIOp, arith::MinSIOp, arith::MaxUIOp,
                           arith::MinUIOp>(next.getDefiningOp());
  };
  Block &body = *reduction.getBody();
  return !canBeShared(reduction) && llvm::all_of(body.without_terminator(), isHarmless) &&
         llvm::all_of(body.getTerminator()->getOperands(), picks);
}

static int64_t estimateLength(linalg::GenericOp reduction) {
  return getGroupSize(getReducedLoops(reduction), estimateLoopSizes(reduction));
}

namespace {

class GpuLoopScheduler {
public:
  GpuLoopScheduler(sw::KernelOp kernel, const GpuChip &chip)
      : kernel(kernel), chip(chip), root(getRootOp(kernel)), reductions(getReductions(kernel)),
        threads(llvm::bit_floor<uint64_t>(
            std::min<int64_t>(chip.threads, chip.isSoftware ? 64 : 256))) {}

  Attribute run() {
    if (runsAsWritten(root))
      return make({}, 1, false, 1, 1);
    sizes = estimateSizes(cast<ShapedType>(getWalkedTensor(root).getType()).getShape());
    streams = analysis.getAccesses(root);
    if (!reductions.empty())
      return scheduleRows();
    if (Attribute transpose = scheduleTranspose())
      return transpose;
    return make(getDimensions(), 1, false, chooseRun(), 1);
  }

private:
  SmallVector<int64_t> getDimensions() const {
    return llvm::to_vector(llvm::seq<int64_t>(std::ssize(sizes)));
  }

  Attribute make(ArrayRef<int64_t> rows, int64_t team, bool interleaved, int64_t run,
                 int64_t parts) const {
    return sw::GpuLoopsAttr::get(root->getContext(), threads, rows, team, interleaved, run, parts);
  }

  /// Enough for the widest load, and for whole words of the narrowest result.
  int64_t chooseRun() {
    constexpr int64_t kMostRepeatedCost = 256;
    int64_t widest = 8;
    for (const Stream &stream : streams)
      if (stream.kind == Stream::Kind::Memory)
        widest = std::max(widest, stream.bits);
    int64_t cost = 1;
    for (auto op : kernel.getOps<linalg::GenericOp>())
      cost += estimateCost(op);
    int64_t run =
        std::clamp<int64_t>(kMostRepeatedCost / cost, 1, std::max<int64_t>(128 / widest, 1));
    for (Type type : root->getResultTypes())
      run = std::max(run, 32 / getStoredBits(getElementTypeOrSelf(type)));
    return static_cast<int64_t>(llvm::bit_floor<uint64_t>(run));
  }

  Attribute scheduleTranspose() {
    constexpr int64_t kShortestSide = 8;
    SmallVector<int64_t> moving =
        llvm::filter_to_vector(getDimensions(), [&](int64_t i) { return sizes[i] > 1; });
    if (!chip.hasFastSharedMemory || moving.size() < 2 || sizes[moving.back()] < kShortestSide)
      return nullptr;
    // What is read across the lanes, less what is read along them.
    auto countGain = [&](int64_t dimension) {
      int64_t gain = 0;
      for (const Stream &stream : analysis.getReads(getWalkedTensor(root)))
        if (stream.kind == Stream::Kind::Memory && stream.strides[dimension] != 0 &&
            stream.strides[moving.back()] != 0)
          gain += int{stream.strides[dimension] == 1} - int{stream.strides[moving.back()] == 1};
      return sizes[dimension] < kShortestSide ? 0 : gain;
    };
    int64_t read = *llvm::max_element(
        moving, [&](int64_t x, int64_t y) { return countGain(x) < countGain(y); });
    for (int64_t side : {32, 16}) {
      auto schedule =
          sw::GpuTransposeAttr::get(root->getContext(), threads, side, read, moving.back());
      if (countGain(read) > 0 && fits(schedule, kernel, chip))
        return schedule;
    }
    return nullptr;
  }

  Attribute scheduleRows() {
    SmallVector<int64_t> rows;
    SmallVector<int64_t> inner;
    for (int64_t dimension : getDimensions()) {
      bool isRow = llvm::any_of(streams, [&](const Stream &stream) {
        return stream.kind == Stream::Kind::Reduction && stream.strides[dimension] != 0;
      });
      (isRow ? rows : inner).push_back(dimension);
    }
    int64_t rowCount = std::max<int64_t>(getGroupSize(rows, sizes), 1);
    int64_t length = getGroupSize(inner, sizes);
    bool isAlongMemory = false;
    for (linalg::GenericOp op : llvm::make_filter_range(reductions, canBeShared)) {
      length = std::max(length, estimateLength(op));
      isAlongMemory |= planReduction(op, analysis).prefersOwnVectors;
    }
    // A team repeats each block that holds a find, so it gains only on a long search.
    constexpr int64_t kLeastSearch = 1024;
    for (linalg::GenericOp op : llvm::make_filter_range(reductions, isSearch)) {
      if (estimateLength(op) >= kLeastSearch && rowCount < kEnoughThreads / 64) {
        length = std::max(length, estimateLength(op));
        isAlongMemory = true;
      }
    }

    // Neighbouring threads read neighbouring elements: of one row, or else of neighbouring rows.
    constexpr int64_t kNeighbours = 32;
    constexpr int64_t kLeastShare = 8;
    bool interleaved = !isAlongMemory && rowCount > 1;
    int64_t wanted = (chip.isSoftware ? kNeighbours : kEnoughThreads) / rowCount;
    int64_t team = interleaved ? std::min(wanted, threads / std::min(rowCount, kNeighbours))
                               : std::max(wanted, chip.isSoftware ? 1 : kNeighbours);
    // A driver on a CPU may end a long loop early.
    if (chip.isSoftware)
      team = std::min(std::max(team, length >> 14), length >> 14 ? threads : chip.subgroup);
    team = static_cast<int64_t>(llvm::bit_floor<uint64_t>(
        std::clamp<int64_t>(std::min(team, length / kLeastShare), 1, threads)));

    constexpr int64_t kLeastSplitLength = 16 << 10;
    bool isDynamic = reductions.front().hasDynamicShape();
    bool splits = reductions.size() == 1 && canBeShared(reductions.front()) &&
                  (length >= kLeastSplitLength || (isDynamic && length >= kAssumedSize)) &&
                  rowCount * team < kEnoughThreads / 4;
    int64_t parts = splits ? std::min(kEnoughThreads / (rowCount * team), kMostParts) : 1;
    int64_t run = interleaved ? 1 : std::min<int64_t>(chooseRun(), 8);
    Attribute schedule;
    do
      schedule = make(rows, team, interleaved, run, parts);
    while (!fits(cast<sw::GpuLoopsAttr>(schedule), kernel, chip) && (team /= 2) > 0);
    return schedule;
  }

  sw::KernelOp kernel;
  const GpuChip &chip;
  Operation *root;
  SmallVector<linalg::GenericOp> reductions;
  int64_t threads;
  StreamAnalysis analysis;
  SmallVector<int64_t> sizes;
  Streams streams;
};

} // namespace

Attribute scheduleGpuLoops(sw::KernelOp kernel, const GpuChip &chip) {
  return GpuLoopScheduler(kernel, chip).run();
}

bool fits(sw::GpuLoopsAttr schedule, sw::KernelOp kernel, const GpuChip &chip) {
  Operation *root = getRootOp(kernel);
  ArrayRef<int64_t> rows = schedule.getRows();
  int64_t rank = cast<ShapedType>(getWalkedTensor(root).getType()).getRank();
  SmallVector<linalg::GenericOp> reductions = getReductions(kernel);
  // A team exchanges values through one array for each type.
  llvm::SmallSetVector<Type, 2> types;
  for (linalg::GenericOp op : reductions)
    if (isSearch(op))
      types.insert(IntegerType::get(op.getContext(), 32));
    else
      types.insert_range(op.getBody()->getTerminator()->getOperandTypes());
  int64_t words = 0;
  for (Type type : types)
    words += schedule.getTeam() > 1 ? countWords(type) : 0;
  return !isa<sw::AttentionOp>(root) && arePowersWithin(schedule.getThreads(), chip.threads) &&
         arePowersWithin(schedule.getTeam(), schedule.getThreads()) &&
         arePowersWithin(schedule.getRun(), kLongestRun) &&
         4 * words * schedule.getThreads() <= chip.sharedBytes &&
         std::ranges::adjacent_find(rows, std::greater_equal()) == rows.end() &&
         (rows.empty() || (rows.front() >= 0 && rows.back() < rank)) &&
         (schedule.getParts() == 1 ||
          (schedule.getParts() > 1 && schedule.getParts() <= kMostParts && reductions.size() == 1 &&
           canBeShared(reductions.front())));
}

bool fits(sw::GpuTransposeAttr schedule, sw::KernelOp kernel, const GpuChip &chip) {
  Operation *root = getRootOp(kernel);
  auto type = cast<ShapedType>(getWalkedTensor(root).getType());
  int64_t side = schedule.getSide();
  auto isDimension = [&](int64_t i) { return i >= 0 && i < type.getRank(); };
  return !runsAsWritten(root) && root->getNumResults() == 1 && getReductions(kernel).empty() &&
         isDimension(schedule.getRead()) && isDimension(schedule.getWritten()) &&
         schedule.getRead() != schedule.getWritten() &&
         arePowersWithin(schedule.getThreads(), chip.threads) &&
         arePowersWithin(side, schedule.getThreads()) && side * side >= schedule.getThreads() &&
         side * side <= kMostThreadTile * schedule.getThreads() &&
         4 * countWords(type.getElementType()) * side * (side + 1) <= chip.sharedBytes;
}

} // namespace stepwell
