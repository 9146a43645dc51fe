// A contraction, with a tile of sums in each thread's registers. Operands come from the evaluator,
// so windows, pads and dequantisations need no code here. A staged loop is a pipeline of two steps:
//
//   next = load(0)
//   for each step:  shared = next;  barrier;  next = load(step + 1);  multiply;  barrier

#include "compiler/Codegen/Common/Body.h"
#include "compiler/Codegen/GPU/Expand.h"
#include "compiler/Dialect/Contraction.h"
#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Narrow/Bits.h"
#include "compiler/Schedule/Gpu.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace stepwell {

/// Neighbours that a thread holds: 16 bytes of sums.
constexpr int64_t kRun = 4;

void addOuterProduct(Emitter &b, MutableArrayRef<Value> sums, ArrayRef<Value> lhs,
                     ArrayRef<Value> rhs) {
  for (auto [i, sum] : llvm::enumerate(sums)) {
    Value x = lhs[i / rhs.size()];
    Value y = rhs[i % rhs.size()];
    constexpr auto kFused = arith::FastMathFlags::contract;
    sum = isa<FloatType>(sum.getType())
              ? Value(arith::AddFOp::create(b, sum, arith::MulFOp::create(b, x, y, kFused), kFused))
              : arith::AddIOp::create(b, sum, arith::MulIOp::create(b, x, y));
  }
}

namespace {

/// An input, and the loops of the result that it has: m or n.
struct Side {
  unsigned input;
  FlatLoops wide;
  /// Of this workgroup's tile.
  Index first = 0;

  /// If it is staged: how threads share the load of one step, as [wide, depth], and where it goes.
  TileLayout loading = {};
  Points loaded = {};
  Shared shared = {};
};

class GpuMatmulEmitter {
public:
  GpuMatmulEmitter(Evaluator &evaluator, linalg::GenericOp op, sw::GpuMatmulAttr schedule)
      : evaluator(evaluator), b(evaluator.b), op(op), contraction(*Contraction::match(op)),
        schedule(schedule), sizes(evaluator.getLoopSizes(op)),
        type(contraction.getElementType(Contraction::kOutput)), group(getGroupDepth(schedule)),
        depth(evaluator.math, schedule.getK(), sizes),
        sides{Side{schedule.getSwapped() ? 1U : 0U, {evaluator.math, schedule.getM(), sizes}},
              Side{schedule.getSwapped() ? 0U : 1U, {evaluator.math, schedule.getN(), sizes}}},
        loops(sizes.size()) {
    ArrayRef<int64_t> threads = schedule.getThreads();
    ArrayRef<int64_t> tile = schedule.getTile();
    layout = TileLayout::spread({threads[0] * tile[0], threads[1] * tile[1]}, threads,
                                {std::min(tile[0], kRun), std::min(tile[1], kRun)}, 1);
  }

  void run() {
    FlatLoops batches(
        evaluator.math,
        listOthers(std::ssize(sizes), {schedule.getM(), schedule.getN(), schedule.getK()}), sizes);
    SmallVector<Index> counts = {batches.size};
    for (auto [i, side] : llvm::enumerate(sides))
      counts.push_back(ceilDiv(side.wide.size, layout.getExtent(i)));

    Workgroup::launch(b, product(counts), layout.countThreads(), [&](Workgroup &workgroup) {
      SmallVector<Index> at = delinearize(workgroup.number, counts);
      batches.locateRun(at[0], 1).front().enter(loops);
      for (auto [i, side] : llvm::enumerate(sides))
        side.first = at[i + 1] * layout.getExtent(i);
      Values sums(schedule.getTile()[0] * schedule.getTile()[1], zeroOf(b, type));
      auto multiply = [&] {
        return schedule.getStaged() ? multiplyStaged(workgroup, sums)
                                    : multiplyInPlace(workgroup, sums);
      };
      finish(workgroup, emitIf(b, depth.size > 0, multiply, sums));
    });
  }

private:
  Points locate(const Workgroup &workgroup, int64_t i) const {
    return sides[i].wide.locate(sides[i].first, layout, workgroup.thread, i);
  }

  /// The factors at `wide` for each group of `deep`, by group. Past the end of k they are zeros.
  Values read(const Side &side, const Points &wide, const Points &deep) {
    OpOperand &operand = op->getOpOperand(side.input);
    Values factors(wide.size() * deep.size() / group);
    for (auto [k, along] : llvm::enumerate(deep)) {
      along.enter(loops);
      for (auto [i, across] : llvm::enumerate(wide)) {
        across.enter(loops);
        Value value =
            evaluator.evaluate(operand.get(), evaluator.getPosition(operand, loops, 1), {});
        value = widen(b, value, type, group > 1 || contraction.isUnsigned(side.input));
        if (!along.isInside.is(true))
          value = arith::SelectOp::create(b, along.isInside.get(b), value, zeroOf(b, type));
        Value &factor = factors[k / group * wide.size() + i];
        factor = factor ? Bits(b, factor) | Bits(b, value) << 8 * (k % group) : value;
      }
    }
    return factors;
  }

  void multiply(MutableArrayRef<Value> sums, ArrayRef<Value> lhs, ArrayRef<Value> rhs) {
    if (group == 1)
      return addOuterProduct(b, sums, lhs, rhs);
    auto wrap = [&](Value word) -> Value {
      return vector::FromElementsOp::create(b, VectorType::get({1}, type), word);
    };
    auto unpack = [&](Value word) -> Value {
      return vector::BitCastOp::create(b, VectorType::get({group}, b.getI8Type()), wrap(word));
    };
    Values rows(llvm::map_range(lhs, unpack));
    Values columns(llvm::map_range(rhs, unpack));
    for (auto [i, sum] : llvm::enumerate(sums))
      sum = vector::ExtractOp::create(
          b,
          sw::MmaOp::create(b, VectorType::get({1}, type), schedule.getInstruction(),
                            ArrayRef<int64_t>{1, 1, 1, group}, rows[i / rhs.size()],
                            columns[i % rhs.size()], wrap(sum), false),
          0);
  }

  Values multiplyInPlace(Workgroup &workgroup, ValueRange zeros) {
    std::array own = {locate(workgroup, 0), locate(workgroup, 1)};
    return emitFor(b, 0, depth.size, schedule.getDepth(), zeros, [&](Index first, Values sums) {
      Points deep = depth.locate(first, schedule.getDepth());
      Values lhs = read(sides[0], own[0], deep);
      Values rhs = read(sides[1], own[1], deep);
      for (int64_t k : llvm::seq(schedule.getDepth() / group))
        multiply(sums, ArrayRef(lhs).slice(k * own[0].size(), own[0].size()),
                 ArrayRef(rhs).slice(k * own[1].size(), own[1].size()));
      return sums;
    });
  }

  /// Neighbouring threads load neighbouring runs of up to 16 bytes.
  TileLayout chooseLoading(const Side &side, int64_t extent) const {
    int64_t fastest = contraction.isContiguous(schedule.getK(), side.input) ? 1 : 0;
    std::array shape = {extent, schedule.getDepth()};
    std::array<int64_t, 2> runs = {1, group};
    int64_t count = layout.countThreads();
    int64_t share = shape[0] * shape[1] / count / runs[1 - fastest];
    int64_t widest = 128 / getStoredBits(contraction.getElementType(side.input));
    runs[fastest] = std::max(runs[fastest], std::min({shape[fastest], share, widest}));
    std::array<int64_t, 2> threads = {};
    for (int64_t i : {fastest, 1 - fastest})
      count /= threads[i] = std::min(shape[i] / runs[i], count);
    return TileLayout::spread(shape, threads, runs, fastest);
  }

  /// Shared memory holds a step as [group of k][wide].
  static int64_t getRowLength(const Side &side) {
    return side.loading.getExtent(0) + kStagedPadding;
  }

  void storeStep(const Side &side, Index thread, ValueRange &factors) const {
    SmallVector<int64_t> wide = side.loading.getOffsets(0);
    SmallVector<int64_t> deep = side.loading.getOffsets(1);
    Index start = side.loading.getStart(thread, 1) / group * getRowLength(side) +
                  side.loading.getStart(thread, 0);
    for (size_t k = 0; k < deep.size(); k += group) {
      for (int64_t offset : wide) {
        side.shared.store(start + (deep[k] / group * getRowLength(side) + offset), factors.front());
        factors = factors.drop_front();
      }
    }
  }

  Values multiplyStaged(Workgroup &workgroup, ValueRange zeros) {
    Index thread = workgroup.thread;
    int64_t step = schedule.getDepth();
    for (auto [i, side] : llvm::enumerate(sides)) {
      side.loading = chooseLoading(side, layout.getExtent(i));
      side.loaded = side.wide.locate(side.first, side.loading, thread, 0);
      side.shared = workgroup.allocate(type, step / group * getRowLength(side));
    }
    auto withLoaded = [&](Values sums, Index first) {
      for (const Side &side : sides)
        sums.append(read(side, side.loaded, depth.locate(first, side.loading, thread, 1)));
      return sums;
    };
    auto readShared = [&](int64_t i, Index k) {
      Index start = k * getRowLength(sides[i]) + layout.getStart(thread, i);
      return Values(llvm::map_range(layout.getOffsets(i), [&](int64_t offset) {
        return sides[i].shared.load(start + offset);
      }));
    };

    Index last = roundDown(depth.size - 1, step);
    Values state =
        emitFor(b, 0, depth.size, step, withLoaded(zeros, 0), [&](Index first, ValueRange before) {
          ValueRange factors = before.drop_front(zeros.size());
          for (const Side &side : sides) {
            int64_t loaders = side.loading.countThreads();
            emitIf(b, loaders == workgroup.threads ? true : thread < loaders,
                   [&] { storeStep(side, thread, factors); });
          }
          workgroup.meet();
          // The last step loads itself again, which spares a branch around loads in flight.
          Values next = last.is(0) ? Values() : withLoaded({}, min(first + step, last));
          Values sums = emitFor(b, 0, step / group, 1, before.take_front(zeros.size()),
                                [&](Index k, Values running) {
                                  Values lhs = readShared(0, k);
                                  multiply(running, lhs, readShared(1, k));
                                  return running;
                                });
          workgroup.meet();
          sums.append(next);
          return sums;
        });
    state.truncate(zeros.size());
    return state;
  }

  void finish(Workgroup &workgroup, ArrayRef<Value> sums) {
    OpOperand &destination = *op.getDpsInitOperand(0);
    Points rows = locate(workgroup, 0);
    Points columns = locate(workgroup, 1);
    forEachInside(b, rows, [&](size_t row) {
      rows[row].enter(loops);
      forEachInside(b, columns, [&](size_t column) {
        columns[column].enter(loops);
        Position position = evaluator.getPosition(destination, loops, 1);
        Value sum = add(b, evaluator.evaluate(destination.get(), position, {}),
                        sums[row * columns.size() + column]);
        evaluator.finish(op.getResult(0), position, sum, {});
      });
    });
  }

  Evaluator &evaluator;
  Emitter &b;
  linalg::GenericOp op;
  Contraction contraction;
  sw::GpuMatmulAttr schedule;
  ArrayRef<Index> sizes;
  Type type;
  int64_t group;
  FlatLoops depth;
  std::array<Side, 2> sides;
  /// Of the sums, as [m, n].
  TileLayout layout;
  Position loops;
};

} // namespace

void expand(Evaluator &evaluator, sw::KernelOp kernel, sw::GpuMatmulAttr schedule) {
  GpuMatmulEmitter(evaluator, cast<linalg::GenericOp>(getMainOp(kernel)), schedule).run();
}

} // namespace stepwell
