#include "report/Schedules.h"

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Dialect/Generic.h"
#include "compiler/Dialect/Npu.h"
#include "compiler/Dialect/Sizes.h"
#include "compiler/Schedule/CpuLoops.h"
#include "compiler/Schedule/CpuMatmul.h"
#include "compiler/Schedule/GpuMma.h"
#include "compiler/Schedule/Npu.h"
#include "compiler/Schedule/Streams.h"
#include "compiler/Schedule/Tuned.h"
#include "compiler/Target/CpuInstructions.h"
#include "runtime/Machine.h"

#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace stepwell::report {

namespace {

constexpr int64_t kDynamic = ShapedType::kDynamic;
using Role = sw::AttentionOp::Role;

std::string spell(int64_t size) { return size == kDynamic ? "?" : std::to_string(size); }
int64_t within(int64_t part, int64_t whole) {
  return whole == kDynamic ? part : std::min(part, whole);
}

class Accountant {
public:
  Accountant(sw::KernelOp kernel, ArrayRef<Type> operands)
      : kernel(kernel), mainOp(getMainOp(kernel)), operands(operands) {}

  ScheduleAccount run() {
    if (kernel->hasAttr(kFromTuningAttr))
      say("The tuning file chose this schedule, since it measured faster than the default.");
    TypeSwitch<Attribute>(kernel.getScheduleAttr())
        .Case<sw::MatmulScheduleAttr, sw::AttentionScheduleAttr, sw::LoopScheduleAttr,
              sw::GpuLoopsAttr, sw::GpuTransposeAttr, sw::GpuMatmulAttr, sw::GpuMmaAttr,
              sw::GpuAttentionAttr, sw::GpuMmaAttentionAttr, sw::NpuScheduleAttr>(
            [&](auto schedule) { account(schedule); });
    return result;
  }

private:
  template <typename... Values>
  void say(const char *format, Values... values) {
    result.reasons.push_back(llvm::formatv(format, values...));
  }

  /// No level is larger than the one around it.
  void cut(std::string name, int64_t rows, int64_t columns, std::string note = "") {
    if (!result.levels.empty()) {
      rows = rows == kDynamic ? result.levels.back().rows : within(rows, result.levels.back().rows);
      columns = within(columns, result.levels.back().columns);
    }
    result.levels.push_back({std::move(name), rows, columns, std::move(note)});
  }

  /// A dynamic size is known if it is that of an argument, or of what is read with the same loop.
  int64_t getSize(Value tensor, int64_t dimension) const {
    int64_t size = cast<ShapedType>(tensor.getType()).getDimSize(dimension);
    if (size != kDynamic)
      return size;
    if (auto argument = dyn_cast<BlockArgument>(tensor))
      return cast<ShapedType>(operands[argument.getArgNumber()]).getDimSize(dimension);
    auto op = tensor.getDefiningOp<DestinationStyleOpInterface>();
    return op ? getSize(op.getTiedOpOperand(cast<OpResult>(tensor))->get(), dimension) : kDynamic;
  }

  int64_t getLoopSize(int64_t loop) const {
    auto attention = dyn_cast<sw::AttentionOp>(mainOp);
    SmallVector<AffineMap> maps = attention ? attention.getIndexingMapsArray()
                                            : cast<linalg::LinalgOp>(mainOp).getIndexingMapsArray();
    for (auto [operand, map] : llvm::zip(mainOp->getOperands(), maps))
      if (auto dimension = map.getResultPosition(getAffineDimExpr(loop, map.getContext())))
        if (int64_t size = getSize(operand, *dimension); size != kDynamic)
          return size;
    return kDynamic;
  }

  static int64_t multiply(auto sizes) {
    int64_t total = 1;
    for (int64_t size : sizes)
      if (size == kDynamic || llvm::MulOverflow(total, size, total))
        return kDynamic;
    return total;
  }
  int64_t measure(ArrayRef<int64_t> loops) const {
    return multiply(llvm::map_range(loops, [&](int64_t loop) { return getLoopSize(loop); }));
  }
  int64_t measure(Role role) const {
    return measure(listLoops(cast<sw::AttentionOp>(mainOp), role));
  }
  int64_t measureResult(ArrayRef<int64_t> dimensions) const {
    Value walked = getWalkedTensor(getRootOp(kernel));
    return multiply(llvm::map_range(dimensions, [&](int64_t i) { return getSize(walked, i); }));
  }
  Loops listOtherDimensions(ArrayRef<int64_t> taken) const {
    int64_t rank = cast<ShapedType>(getWalkedTensor(getRootOp(kernel)).getType()).getRank();
    return Loops(llvm::make_filter_range(llvm::seq(rank),
                                         [&](int64_t i) { return !llvm::is_contained(taken, i); }));
  }

  void startMatmul(auto schedule) {
    Contraction contraction = *Contraction::match(mainOp);
    bool hasWindow = contraction.getAccess(0).hasWindow() || contraction.getAccess(1).hasWindow();
    say("Its indexing maps make it a matmul with m = {0}, n = {1} and k = {2}{3}.",
        spell(measure(schedule.getM())), spell(measure(schedule.getN())),
        spell(measure(schedule.getK())),
        hasWindow
            ? ". The convolution's windows are gathered as they are read, with no im2col buffer"
            : "");
    if (schedule.getSwapped())
      say("The inputs swap roles, so that n runs along the first.");
    cut("result", measure(schedule.getM()), measure(schedule.getN()));
  }

  void startAttention() {
    say("Two contractions with a softmax between them run as one online softmax over {0} keys, so "
        "the "
        "scores never exist whole.",
        spell(measure(Role::Key)));
    cut("scores", measure(Role::Row), measure(Role::Key), "rows by keys");
  }

  void account(sw::MatmulScheduleAttr schedule) {
    startMatmul(schedule);
    bool isPacked = llvm::any_of(kernel.getArgumentTypes(), [](Type type) {
      return getPacking(type) && getPacking(type).getTile() > 1;
    });
    int64_t rows = measure(schedule.getM());
    if (!isPacked && rows != kDynamic && rows <= schedule.getMostRowsInPlace()) {
      const CpuInstruction &instruction = *findCpuInstruction(schedule.getInPlaceInstruction());
      say("With up to {0} rows, packing the rhs would cost more than it saves, so it is read once, "
          "in place.",
          schedule.getMostRowsInPlace());
      cut("registers", schedule.getInPlaceTile()[0],
          schedule.getInPlaceTile()[1] * instruction.getWidth());
      return cut(instruction.name.str(), instruction.m, instruction.getWidth());
    }
    const CpuInstruction &instruction = *findCpuInstruction(schedule.getInstruction());
    ArrayRef<int64_t> tile = schedule.getTile();
    int64_t width = tile[1] * instruction.getWidth();
    say("{0} is the first instruction in the target's table that holds these types. Of its "
        "register "
        "tiles, {1} rows by {2} vectors takes the fewest cycles over this shape, edges included.",
        instruction.name, tile[0], tile[1]);
    say(isPacked
            ? "The rhs is a constant, so it was packed into panels when the module was written."
            : "The rhs is packed into panels inside the kernel, a cache block at a time.");
    if (!isPacked && rows == kDynamic && schedule.getMostRowsInPlace() > 0)
      say("A call with up to {0} rows reads it in place instead.", schedule.getMostRowsInPlace());
    CacheSizes caches = cacheSizes(allowedCpus(), 1);
    int64_t bytes = getElementBytes(getScalarType(kernel.getContext(), instruction.operand));
    int64_t depth =
        std::max<int64_t>(within(*getStripRowBytes(caches.l1Bytes, tile[0]).known() / bytes,
                                 measure(schedule.getK())),
                          1);
    int64_t block = *countBlockPanels(caches.l2Bytes, depth * width * bytes).known() * width;
    say("Cache blocks follow the machine that runs it. These are the largest, under many rows, for "
        "an L1 of {0} KiB "
        "and an L2 of {1} KiB.",
        caches.l1Bytes >> 10, caches.l2Bytes >> 10);
    cut("rhs in L2", kDynamic, block, "k " + spell(depth));
    cut("lhs in L1", tile[0], block, "k " + spell(depth));
    cut("registers", tile[0], width);
    cut(instruction.name.str(), instruction.m, instruction.getWidth(), "k " + spell(instruction.k));
  }

  void account(sw::AttentionScheduleAttr schedule) {
    startAttention();
    int64_t lanes = findCpuInstruction(schedule.getInstruction())->getWidth();
    int64_t rows = measure(Role::Row);
    if (rows != kDynamic && rows <= schedule.getMostRowsInPlace()) {
      say("With up to {0} rows memory bounds it, so keys and values are read in place.",
          schedule.getMostRowsInPlace());
      return cut("registers", schedule.getInPlaceRows(), lanes);
    }
    say("Each lane holds one row, so maxima and sums never cross lanes. {0} keys and values at a "
        "time stay in L1.",
        schedule.getKeys());
    cut("panel by block", schedule.getTile()[1] * lanes, schedule.getKeys());
    cut("registers", schedule.getTile()[1] * lanes, schedule.getTile()[0]);
    cut(schedule.getInstruction().str(), lanes, 1);
  }

  void account(sw::LoopScheduleAttr schedule) {
    if (schedule.getNests().empty())
      return say("It updates its result in place, so it runs as written, one element at a time.");
    say("It has no contraction that an instruction fits, so it takes the loop schedule.");
    if (schedule.getNests().size() > 1)
      say("A long reduction with few results runs first, in parts that threads share.");
    sw::LoopNestAttr nest = schedule.getNests().back();
    Loops along;
    for (int64_t i = nest.getAlong();
         i >= 0 && (i == nest.getAlong() || !llvm::is_contained(nest.getOrder(), i)); --i)
      along.push_back(i);
    if (nest.getLanes() > 1)
      say("Vectors of {0} lanes run along dimension {1}, where reads and writes cost least.",
          nest.getLanes(), nest.getAlong());
    if (nest.getRows() > 1)
      say("{0} rows along dimension {1} go together, so that they share their loads.",
          nest.getRows(), nest.getAcross());
    if (llvm::any_of(getNumberedOps(kernel), isReduction))
      say("Reductions run where their values are needed, up to {0} elements at a time.",
          schedule.getReductionLanes());
    cut("result", measureResult(listOtherDimensions(along)), measureResult(along));
    std::array<int64_t, 2> tile = {1, 1};
    for (auto [dimension, size] : llvm::zip_equal(nest.getOrder(), nest.getTiles())) {
      int64_t &side = tile[dimension == nest.getAlong() ? 1 : 0];
      side = std::min<int64_t>(
          side * (size > 0 ? size : std::max<int64_t>(measureResult(dimension), nest.getLanes())),
          INT32_MAX);
    }
    cut("a thread's tile", tile[0], tile[1]);
    cut("one step", nest.getRows(), nest.getLanes());
  }

  void account(sw::GpuLoopsAttr schedule) {
    say("It is no matmul, so it takes the loop schedule, with {0} threads to a workgroup.",
        schedule.getThreads());
    if (schedule.getTeam() > 1)
      say("A team of {0} shares each row.", schedule.getTeam());
    say("A thread takes {0} neighbouring elements at a time.", schedule.getRun());
    if (schedule.getParts() > 1)
      say("Its reduction has few results, so an earlier launch cuts it in up to {0} parts.",
          schedule.getParts());
    cut("result", measureResult(schedule.getRows()),
        measureResult(listOtherDimensions(schedule.getRows())));
    cut("workgroup", schedule.getThreads() / schedule.getTeam(),
        schedule.getTeam() * schedule.getRun());
    cut("thread", 1, schedule.getRun());
  }

  void account(sw::GpuTransposeAttr schedule) {
    say("It reads along dimension {0} and writes along dimension {1}, so squares turn round in "
        "shared memory, and both sides are coalesced.",
        schedule.getRead(), schedule.getWritten());
    cut("result", measureResult(schedule.getRead()), measureResult(schedule.getWritten()));
    cut("workgroup", schedule.getSide(), schedule.getSide());
  }

  void account(sw::GpuMatmulAttr schedule) {
    startMatmul(schedule);
    ArrayRef<int64_t> tile = schedule.getTile();
    say("No matrix instruction of this chip suits its types and sizes, so each thread holds {0} by "
        "{1} sums, within its registers.",
        tile[0], tile[1]);
    say(schedule.getStaged()
            ? "Shared memory is faster than the caches here, so each step is staged in it."
            : "Operands are read through the caches, with no staging.");
    cut("workgroup", schedule.getThreads()[0] * tile[0], schedule.getThreads()[1] * tile[1],
        "k " + spell(schedule.getDepth()));
    cut("thread", tile[0], tile[1]);
  }

  void describePipeline(int64_t stages, bool isAsynchronous) {
    say("Shared memory holds {0} steps, which get there {1}.", stages,
        isAsynchronous ? "straight from memory, since they are aligned and need no conversion"
                       : "through registers");
  }

  void cutInstruction(StringRef name) {
    const MatrixInstruction &row = *findMatrixInstruction(getGpuChip(getTarget(kernel)), name);
    cut("instruction", row.getM(), row.getN(), "k " + spell(row.k));
    say("{0} is the chip's matrix instruction for the narrowest type that holds both inputs.",
        name);
  }

  void account(sw::GpuMmaAttr schedule) {
    startMatmul(schedule);
    ArrayRef<int64_t> tile = schedule.getTile();
    cut("workgroup", tile[0], tile[1], "k " + spell(schedule.getDepth()));
    cut("subgroup", tile[0] / schedule.getSubgroups()[0], tile[1] / schedule.getSubgroups()[1]);
    cutInstruction(schedule.getInstruction());
    if (MmaRequest::find(mainOp->getLoc()))
      say("The program has a lowering_config, which is followed if it fits.");
    else
      say("With tiles of {0} by {1}, the busiest of {2} cores is done first, counting its products "
          "and its loads.",
          tile[0], tile[1], getGpuChip(getTarget(kernel)).cores);
    describePipeline(schedule.getStages(), schedule.getAsynchronous());
    if (schedule.getSplits() > 1)
      say("There are too few tiles for the cores, so k is split in {0}.", schedule.getSplits());
  }

  void account(sw::GpuAttentionAttr schedule) {
    startAttention();
    ArrayRef<int64_t> tile = schedule.getTile();
    say("No matrix instruction suits it, so threads hold the scores and pass the weights through "
        "shared memory.");
    cut("workgroup", schedule.getThreads()[0] * tile[0], schedule.getThreads()[1] * tile[1]);
    cut("thread", tile[0], tile[1]);
  }

  void account(sw::GpuMmaAttentionAttr schedule) {
    startAttention();
    cut("workgroup", schedule.getTile()[0], schedule.getTile()[1]);
    cut("subgroup", schedule.getTile()[0] / schedule.getSubgroups(), schedule.getTile()[1]);
    cutInstruction(schedule.getInstruction());
    describePipeline(schedule.getStages(), schedule.getAsynchronous());
  }

  void account(sw::NpuScheduleAttr schedule) {
    NpuKernel shape = *NpuKernel::read(kernel);
    NpuPlan plan = NpuPlan::get(shape, *findNpuChip(getTarget(kernel)), schedule);
    say("Of the tiles and the rectangles of cores that fit the memories, the model of the cores, "
        "the streams and the "
        "host's memory gives the fewest cycles to {0} by {1} cores.",
        plan.rows, plan.columns);
    say(plan.results == 2
            ? "A core has two buffers for its result, and goes on while one leaves."
            : "A core has one buffer for its result, which leaves room for larger tiles.");
    std::string depth = shape.isContraction() ? "k " + spell(plan.k) : "";
    cut("result, padded", shape.sizes[shape.getM()], shape.sizes[shape.getN()]);
    cut("array", plan.getSpan(shape.getM()), plan.getSpan(shape.getN()));
    cut("core", plan.m, plan.n, depth);
    if (plan.instruction)
      cut("instruction", plan.instruction->m, plan.instruction->n,
          "k " + spell(plan.instruction->k));
  }

  sw::KernelOp kernel;
  Operation *mainOp;
  ArrayRef<Type> operands;
  ScheduleAccount result;
};

} // namespace

ScheduleAccount accountForSchedule(sw::KernelOp kernel, ArrayRef<Type> operands) {
  return Accountant(kernel, operands).run();
}

} // namespace stepwell::report
