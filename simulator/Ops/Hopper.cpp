// The `mbarrier`, `tma` and `warpgroup` ops of the `nvgpu` dialect, and the fences and waits of
// `nvvm` that go with them. Each does what upstream's lowering makes of it.

#include "simulator/Gpu/Warpgroup.h"
#include "simulator/Ops/Gpu.h"

#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "llvm/Support/ScopedPrinter.h"

namespace stepwell::sim {

/// Runs `step` unless there is a `predicate` that is false.
static void emitIf(Translator &t, Value predicate, Step step) {
  if (!predicate)
    return t.emit(std::move(step));
  t.emit([condition = t.cells(predicate), step = std::move(step)](Frame &f) {
    if (f.test(condition))
      step(f);
  });
}

//===--- Phased barriers ----------------------------------------------------------------------===//

namespace {
/// A group of barriers is held as a shared array of i64.
struct BarrierAddress {
  template <typename Op>
  BarrierAddress(Translator &t, Op op)
      : group(t.array(op.getBarriers())), number(t.index(op.getMbarId())) {}

  int64_t locate(Frame &f) const { return 8 * f[group].locate(f[number]); }
  PhasedBarrier &find(Frame &f) const { return PhasedBarrier::find(Bytes(f[group]), locate(f)); }

  ArraySlot group;
  IndexSlot number;
};
} // namespace

template <typename Op>
static void emitArrival(Translator &t, Op op, OpFoldResult count) {
  t.emit([at = BarrierAddress(t, op), count = t.index(count), context = op.getContext(),
          to = t.array(op.getToken())](Frame &f) {
    f[to] = makeToken(context, at.find(f).arrive(f[count]));
  });
}

static void translateTest(Translator &t, nvgpu::MBarrierTestWaitOp op) {
  t.emit([at = BarrierAddress(t, op), token = t.array(op.getToken()), to = t.cells(op)](Frame &f) {
    Cell phase;
    f[token].load({}, &phase);
    // A loop around this would otherwise never let another thread arrive.
    bool hasPaused = false;
    Workgroup::get().waitUntil("its turn", [&] { return std::exchange(hasPaused, true); });
    f.setIndex(to, at.find(f).test(static_cast<int64_t>(phase.bits % 2)));
  });
}

static void addMbarrierRules(Rules &rules) {
  rules.add([](Translator &t, nvgpu::MBarrierCreateOp op) {
    t.emit([op, count = int64_t{op.getType().getNumBarriers()}, to = t.array(op),
            word = Element::of(Builder(op).getI64Type())](Frame &f) {
      f[to] = Workgroup::get().allocateShared(op, [&] { return Array::allocate(word, count); });
    });
  });
  rules.add([](Translator &t, nvgpu::MBarrierInitOp op) {
    emitIf(t, op.getPredicate(),
           [at = BarrierAddress(t, op), count = t.index(op.getCount())](Frame &f) {
             PhasedBarrier::initialize(Bytes(f[at.group]), at.locate(f), f[count]);
           });
  });
  rules.add([](Translator &t, nvgpu::MBarrierArriveOp op) {
    emitArrival(t, op, Builder(op).getIndexAttr(1));
  });
  rules.add([](Translator &t, nvgpu::MBarrierArriveNoCompleteOp op) {
    emitArrival(t, op, op.getCount());
  });
  rules.add([](Translator &t, nvgpu::MBarrierArriveExpectTxOp op) {
    emitIf(t, op.getPredicate(),
           [at = BarrierAddress(t, op), bytes = t.index(op.getTxcount())](Frame &f) {
             at.find(f).arrive(1, f[bytes]);
           });
  });
  rules.add([](Translator &t, nvgpu::MBarrierTryWaitParityOp op) {
    t.emit([at = BarrierAddress(t, op), parity = t.cells(op.getPhaseParity())](Frame &f) {
      at.find(f).await(f.test(parity));
    });
  });
  rules.add(translateTest);
}

//===--- TMA ----------------------------------------------------------------------------------===//

// A tensor map is held as the memref that it describes. Its type says the rest.

static int64_t getSwizzleBytes(nvgpu::TensorMapDescriptorType map) {
  return int64_t{16} << llvm::to_underlying(map.getSwizzle());
}

static void translateTensorMap(Translator &t, nvgpu::TmaCreateDescriptorOp op) {
  t.emit([from = t.array(op.getTensor()), box = t.indices(ValueRange(op.getBoxDimensions())),
          type = op.getType().getTensor(), element = Element::in(op.getType().getTensor()),
          to = t.array(op)](Frame &f) {
    const Array &tensor = f[from];
    if (tensor.rank() != type.getRank() || tensor.element.stride() != element.stride() ||
        ArrayRef(f[box]) != type.getShape())
      illegal("a box of " + formatShape(f[box]) + " in a tensor of " + formatShape(tensor.sizes) +
              " is not the " + formatType(type) + " of the descriptor's type");
    if (!tensor.isDense())
      unsupported("the simulator's tensor maps cannot have gaps");
    f[to] = tensor;
  });
}

/// Coordinates come innermost first, as in PTX.
template <typename Op>
static std::function<TensorBox(Frame &)> translateBox(Translator &t, Op op) {
  nvgpu::TensorMapDescriptorType map = op.getTensorMapDescriptor().getType();
  Element element = Element::in(map.getTensor());
  if (map.getInterleave() != nvgpu::TensorMapInterleaveKind::INTERLEAVE_NONE ||
      map.getOob() != nvgpu::TensorMapOOBKind::OOB_ZERO || element.stride() % 8 != 0)
    unsupported("the simulator does not know 'interleave', 'oob = nan' or parts of bytes");
  if (map.getTensor().getRank() == 0 ||
      std::ssize(op.getCoordinates()) != map.getTensor().getRank())
    illegal("it needs a coordinate for each dimension");
  return [tensor = t.array(op.getTensorMapDescriptor()), sizes = Sizes(map.getTensor().getShape()),
          position = t.indices(ValueRange(op.getCoordinates())), bytes = element.bytesFor(1),
          swizzle = getSwizzleBytes(map)](Frame &f) {
    return TensorBox{f[tensor].sizes, Sizes(llvm::reverse(f[position])), sizes, bytes, swizzle};
  };
}

static void addTmaRules(Rules &rules) {
  rules.add(translateTensorMap);
  rules.add([](Translator &t, nvgpu::TmaAsyncLoadOp op) {
    if (op.getMulticastMask())
      unsupported("the simulator does not know 'multicast_mask'");
    emitIf(t, op.getPredicate(),
           [getBox = translateBox(t, op), tensor = t.array(op.getTensorMapDescriptor()),
            to = t.array(op.getDst()), barrier = BarrierAddress(t, op)](Frame &f) {
             Bytes shared(f[to]);
             getBox(f).load(Bytes(f[tensor]), shared, shared.first, barrier.find(f));
           });
  });
  rules.add([](Translator &t, nvgpu::TmaAsyncStoreOp op) {
    emitIf(t, op.getPredicate(),
           [getBox = translateBox(t, op), tensor = t.array(op.getTensorMapDescriptor()),
            from = t.array(op.getSrc())](Frame &f) {
             Bytes shared(f[from]);
             getBox(f).store(shared, shared.first, Bytes(f[tensor]),
                             Workgroup::get().getState<StoreGroups>().getOpenEnd());
           });
  });
  rules.addByName("nvvm.cp.async.bulk.commit.group",
                  [](Translator &t, Operation *) { emitCommit<StoreGroups>(t); });
  rules.addByName("nvvm.cp.async.bulk.wait_group", [](Translator &t, Operation *op) {
    emitAwait<StoreGroups>(t, getCount(op, "group"));
  });
  rules.addByName("nvvm.fence.proxy", [](Translator &t, Operation *op) {
    std::string kind = llvm::to_string(op->getAttr("kind"));
    if (StringRef(kind).contains("async") && !StringRef(kind).contains("global"))
      t.emit([](Frame &) { Workgroup::get().order.fenceProxy(Workgroup::get().thread()); });
  });
}

//===--- Warpgroups ---------------------------------------------------------------------------===//

// A thread's part of an accumulator is held as a tensor of i64, with a row of cells for each 64
// rows of the matrix. A matrix descriptor is held as its memref.

constexpr int64_t kInstructionRows = 64;

static MatrixInstruction describeSums(Value accumulator) {
  VectorType type = cast<nvgpu::WarpgroupAccumulatorType>(accumulator.getType()).getFragmented();
  if (type.getRank() != 2 || type.getDimSize(0) % kInstructionRows != 0 ||
      type.getDimSize(0) > 4096 || type.getDimSize(1) > 256 || type.getDimSize(1) % 8 != 0 ||
      Element::in(type).bits != 32)
    unsupported("the simulator knows no accumulator of type " + formatType(type));
  return {.family = MatrixInstruction::Family::Wgmma,
          .m = kInstructionRows,
          .n = type.getDimSize(1),
          .sum = Element::in(type)};
}

namespace {
/// The tiles of one operand of an `nvgpu.warpgroup.mma`.
struct DescribedTiles {
  DescribedTiles(Translator &t, TypedValue<nvgpu::WarpgroupMatrixDescriptorType> descriptor,
                 bool isTransposed)
      : memory(t.array(descriptor)), type(descriptor.getType().getTensor()) {
    auto made = descriptor.getDefiningOp<nvgpu::WarpgroupGenerateDescriptorOp>();
    if (!made || type.getRank() != 2 || !type.hasStaticShape())
      unsupported("a descriptor must come straight from 'nvgpu.warpgroup.generate.descriptor'");
    nvgpu::TensorMapDescriptorType map = made.getTensorMap().getType();
    int64_t swizzle = getSwizzleBytes(map);
    if (map.getSwizzle() == nvgpu::TensorMapSwizzleKind::SWIZZLE_NONE)
      unsupported("upstream's descriptors describe only tiles with a swizzle");
    first = {0, swizzle, isTransposed, 8 * swizzle, map.getTensor().getShape().front() * swizzle};
  }

  Factor read(Frame &f, int64_t offset, const MatrixInstruction &instruction,
              MatrixInstruction::Operand operand, int64_t firstThread) const {
    Bytes bytes(f[memory]);
    SharedTile tile = first;
    tile.place = bytes.first + offset;
    return tile.read(bytes, instruction, operand, firstThread);
  }

  ArraySlot memory;
  MemRefType type;
  SharedTile first;
};
} // namespace

/// A fence, an instruction for each 64 rows and 16 of k, a commit, and a wait.
static void translateWarpgroupMma(Translator &t, nvgpu::WarpgroupMmaOp op) {
  using Operand = MatrixInstruction::Operand;
  constexpr int64_t kDepth = 64, kRowBytes = 128;
  DescribedTiles a(t, op.getDescriptorA(), op.getTransposeA().value_or(false));
  DescribedTiles b(t, op.getDescriptorB(), op.getTransposeB().value_or(false));
  MatrixInstruction instruction = describeSums(op.getMatrixC());
  instruction.a = MatrixElement::of(a.type.getElementType());
  instruction.b = MatrixElement::of(b.type.getElementType());
  instruction.k = 16;
  // Upstream steps from one instruction's tiles to the next by strides that are right only then.
  if (instruction.a.element.bits != 16 || a.type.getDimSize(1) != kDepth ||
      a.first.swizzle != kRowBytes || b.first.swizzle != kRowBytes || a.first.isTransposed ||
      !b.first.isTransposed)
    unsupported("the simulator knows only 64 of k in 16-bit rows of 128 bytes, with 'transposeB'");
  CellSlot staged = t.temporary(instruction.countElements(Operand::C));
  t.emit([unit = MatrixUnit(instruction), a, b, staged, from = t.array(op.getMatrixC()),
          pending = static_cast<int64_t>(op.getWaitGroup() & INT32_MAX),
          to = t.array(op)](Frame &f) {
    Workgroup &group = Workgroup::get();
    auto &groups = group.getState<MultiplyGroups>();
    const MatrixInstruction &shape = unit.instruction;
    std::vector<Cell> sums = f[from].readAll();
    for (int64_t block = 0; block < f[from].sizes[0]; ++block) {
      std::copy_n(&sums[block * staged.count], staged.count, f[staged]);
      group.gatherAll(f, kWarpgroupThreads, [&](Workgroup::Lanes lanes, int64_t first) {
        for (int64_t k = 0; k < kDepth; k += shape.k) {
          int64_t inA = block * kInstructionRows * kRowBytes + k * kRowBytes / kDepth;
          Factor lhs = a.read(f, inA, shape, Operand::A, first);
          unit.accumulate(lanes, lhs, b.read(f, k * kRowBytes, shape, Operand::B, first), staged,
                          staged);
        }
      });
      std::copy_n(f[staged], staged.count, &sums[block * staged.count]);
    }
    setPendingGroup(sums.data(), groups.getOpenEnd().time);
    f[to] = Array::fromCells(f[from].element, f[from].sizes, sums.data());
    groups.commit();
    groups.await(pending);
  });
}

static void translateWarpgroupStore(Translator &t, nvgpu::WarpgroupMmaStoreOp op) {
  MatrixInstruction instruction = describeSums(op.getMatrixD());
  if (op.getDstMemref().getType().getElementType() != instruction.sum.type)
    unsupported("a store that converts its sums");
  t.emit([instruction, from = t.array(op.getMatrixD()), to = t.array(op.getDstMemref())](Frame &f) {
    Workgroup &group = Workgroup::get();
    std::vector<Cell> sums = f[from].readAll();
    if (!group.order.knows(group.thread(),
                           group.getState<MultiplyGroups>().getEnd(getPendingGroup(sums.data()))))
      illegal("it reads the result of an asynchronous matrix instruction before its wait: with "
              "'waitGroup' above 0, an 'nvvm.wgmma.wait.group.sync.aligned 0' must come first");
    for (int64_t i = 0, length = f[from].sizes[1]; i < std::ssize(sums); ++i) {
      auto [row, column] = instruction.locate(MatrixInstruction::Operand::C,
                                              group.thread() % kWarpgroupThreads, i % length);
      f[to].store({i / length * kInstructionRows + row, column}, &sums[i]);
    }
  });
}

static void addWarpgroupRules(Rules &rules) {
  rules.add([](Translator &t, nvgpu::WarpgroupGenerateDescriptorOp op) {
    t.emitMoves(op->getOperands().take_front(), op->getResults());
  });
  rules.add([](Translator &t, nvgpu::WarpgroupMmaInitAccumulatorOp op) {
    int64_t length = describeSums(op).countElements(MatrixInstruction::Operand::C);
    Sizes sizes = {op.getType().getFragmented().getDimSize(0) / kInstructionRows, length};
    t.emit([word = Element::of(Builder(op).getI64Type()), sizes, to = t.array(op)](Frame &f) {
      f[to] = Array::allocate(word, sizes, Buffer::Contents::Zeros);
    });
  });
  rules.add(translateWarpgroupMma);
  rules.add(translateWarpgroupStore);
  rules.addByName("nvvm.wgmma.commit.group.sync.aligned",
                  [](Translator &t, Operation *) { emitCommit<MultiplyGroups>(t); });
  rules.addByName("nvvm.wgmma.wait.group.sync.aligned", [](Translator &t, Operation *op) {
    emitAwait<MultiplyGroups>(t, getCount(op, "group"));
  });
}

void addHopperRules(Rules &rules) {
  addMbarrierRules(rules);
  addTmaRules(rules);
  addWarpgroupRules(rules);
  // Hints, and fences that the ops above or a barrier imply.
  for (StringRef name :
       {"nvgpu.tma.prefetch.descriptor", "nvgpu.tma.fence.descriptor", "nvvm.setmaxregister",
        "nvvm.fence.mbarrier.init", "nvvm.wgmma.fence.aligned"})
    rules.addByName(name, [](Translator &, Operation *) {});
}

} // namespace stepwell::sim
