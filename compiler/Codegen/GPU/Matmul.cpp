// A contraction, with a tile of sums in each thread's registers. Operands come from the evaluator,
// so windows, pads and dequantisations need no code here. A staged loop is a pipeline of two steps:
//
//   next = load(0)
//   for each step:  shared = next;  barrier;  next = load(step + 1);  multiply;  barrier

#include "compiler/Codegen/Common/Body.h"
#include "compiler/Codegen/GPU/Expand.h"
#include "compiler/Codegen/GPU/Sketches.h"
#include "compiler/Codegen/GPU/TiledMatmul.h"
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

/// How threads share the load of one step of an input, as [wide, depth], and where it goes.
struct Staging {
  TileLayout loading = {};
  Points loaded = {};
  Shared shared = {};
};

class GpuMatmulEmitter : TiledMatmul {
public:
  GpuMatmulEmitter(Evaluator &evaluator, Operation *op, sw::GpuMatmulAttr schedule)
      : TiledMatmul(evaluator, op, schedule,
                    {schedule.getThreads()[0] * schedule.getTile()[0],
                     schedule.getThreads()[1] * schedule.getTile()[1]}),
        schedule(schedule), type(contraction.getElementType(Contraction::kOutput)),
        group(getGroupDepth(schedule)) {
    ArrayRef<int64_t> tile = schedule.getTile();
    layout = TileLayout::spread({sides[0].extent, sides[1].extent}, schedule.getThreads(),
                                {std::min(tile[0], kRun), std::min(tile[1], kRun)}, 1);
  }

  void run() {
    sketchLayout(b, "The sums", layout);
    Workgroup::launch(b, countTiles(), layout.countThreads(), [&](Workgroup &workgroup) {
      enterTile(workgroup.number, 1);
      Values sums(schedule.getTile()[0] * schedule.getTile()[1], zeroOf(b, type));
      auto multiply = [&] {
        return schedule.getStaged() ? multiplyStaged(workgroup, sums)
                                    : multiplyInPlace(workgroup, sums);
      };
      finish(layout, workgroup.thread, emitIf(b, depth.size > 0, multiply, sums));
    });
  }

private:
  Points locate(const Workgroup &workgroup, int64_t i) const {
    return sides[i].wide.locate(sides[i].first, layout, workgroup.thread, i);
  }

  /// The factors at `wide` for each group of `deep`, by group. Past the end of k they are zeros.
  Values readFactors(const Side &side, const Points &wide, const Points &deep) {
    Values factors(wide.size() * deep.size() / group);
    for (auto [k, along] : llvm::enumerate(deep)) {
      along.enter(loops);
      for (auto [i, across] : llvm::enumerate(wide)) {
        across.enter(loops);
        Value value = group > 1 ? Bits(b, read(side, b.getI8Type())).as(type) : read(side, type);
        value = along.zeroIfOutside(b, value);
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
      Values lhs = readFactors(sides[0], own[0], deep);
      Values rhs = readFactors(sides[1], own[1], deep);
      for (int64_t k : llvm::seq(schedule.getDepth() / group))
        multiply(sums, ArrayRef(lhs).slice(k * own[0].size(), own[0].size()),
                 ArrayRef(rhs).slice(k * own[1].size(), own[1].size()));
      return sums;
    });
  }

  /// Neighbouring threads load neighbouring runs of up to 16 bytes.
  TileLayout chooseLoading(const Side &side) const {
    int64_t fastest = contraction.isContiguous(schedule.getK(), side.input) ? 1 : 0;
    std::array shape = {side.extent, schedule.getDepth()};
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
  static int64_t getRowLength(const Staging &side) {
    return side.loading.getExtent(0) + kStagedPadding;
  }

  void storeStep(const Staging &side, Index thread, ValueRange &factors) const {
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
    std::array<Staging, 2> staged;
    for (auto [side, own] : llvm::zip_equal(sides, staged)) {
      own.loading = chooseLoading(side);
      own.loaded = side.wide.locate(side.first, own.loading, thread, 0);
      own.shared = workgroup.allocate(type, step / group * getRowLength(own));
      sketchPaddedBanks(b, "Input " + Twine(side.input) + ", as k by its other side", step / group,
                        side.extent, getRowLength(own) - side.extent);
    }
    auto withLoaded = [&](Values sums, Index first) {
      for (auto [side, own] : llvm::zip_equal(sides, staged))
        sums.append(readFactors(side, own.loaded, depth.locate(first, own.loading, thread, 1)));
      return sums;
    };
    auto readShared = [&](int64_t i, Index k) {
      Index start = k * getRowLength(staged[i]) + layout.getStart(thread, i);
      return Values(llvm::map_range(layout.getOffsets(i), [&](int64_t offset) {
        return staged[i].shared.load(start + offset);
      }));
    };

    Index last = roundDown(depth.size - 1, step);
    Values state =
        emitFor(b, 0, depth.size, step, withLoaded(zeros, 0), [&](Index first, ValueRange before) {
          ValueRange factors = before.drop_front(zeros.size());
          for (const Staging &side : staged) {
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

  sw::GpuMatmulAttr schedule;
  Type type;
  int64_t group;
  /// Of the sums, as [m, n].
  TileLayout layout;
};

} // namespace

void expand(Evaluator &evaluator, sw::KernelOp kernel, sw::GpuMatmulAttr schedule) {
  GpuMatmulEmitter(evaluator, getMainOp(kernel), schedule).run();
}

} // namespace stepwell
