// The ops by which lanes pass values to each other.

#include "simulator/Ops/Combiner.h"
#include "simulator/Ops/Gpu.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace stepwell::sim {

void LaneExchange::emit(Translator &t, Value value, Value result) const {
  t.emit([exchange = *this, from = t.cells(value), to = t.cells(result),
          poison = Element::in(value.getType()).undefinedCell()](Frame &f) {
    Workgroup &group = Workgroup::get();
    group.gatherSubgroup(f, [&](Workgroup::Lanes lanes, int64_t) {
      for (int64_t lane = 0; lane < std::ssize(lanes); ++lane) {
        Frame &own = *lanes[lane];
        int64_t source = exchange.findSource(own, lane, group.shape.chip.subgroup);
        if (source >= 0 && source < std::ssize(lanes))
          std::copy_n((*lanes[source])[from], to.count, own[to]);
        else if (exchange.fill)
          exchange.fill(own, lane, {own[to], to.count});
        else
          std::fill_n(own[to], to.count, poison);
      }
    });
  });
}

void emitBlockLoads(Translator &t, const Address &rows, bool isTransposed, Value result) {
  constexpr int64_t kLanes = 32, kRowBytes = 16;
  Fragment to = getFragment(t, result);
  int64_t blocks = to.slot.count * to.cellBits / 32;
  if (32 % to.cellBits != 0 || (blocks != 1 && blocks != 2 && blocks != 4))
    unsupported("it cannot load " + formatType(result.getType()));
  t.emit([rows, isTransposed, to, blocks](Frame &f) {
    Workgroup &group = Workgroup::get();
    group.gatherAll(f, kLanes, [&](Workgroup::Lanes lanes, int64_t first) {
      SmallVector<ByteRun, kLanes> loaded;
      for (auto [lane, frame] : llvm::enumerate(lanes.take_front(8 * blocks)))
        group.issue({first + static_cast<int64_t>(lane)}, [&] {
          Bytes memory((*frame)[rows.array]);
          loaded.push_back(memory.read(locateBytes(*frame, rows, memory), kRowBytes, kRowBytes));
        });
      auto mask = llvm::maskTrailingOnes<uint64_t>(to.cellBits);
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        Cell *cell = (*lanes[lane])[to.slot];
        for (int64_t block = 0; block < blocks; ++block) {
          auto getHalf = [&](int64_t half) {
            int64_t row = lane / 4, column = lane % 4 * 2 + half;
            if (isTransposed)
              std::swap(row, column);
            return loaded[8 * block + row].getBits(16 * column, 16);
          };
          Cell low = getHalf(0), high = getHalf(1);
          for (int64_t shift = 0; shift < 32; shift += to.cellBits)
            *cell++ = {(low.bits | high.bits << 16) >> shift & mask,
                       (low.undefined | high.undefined << 16) >> shift & mask};
        }
      }
    });
  });
}

static int64_t findPartner(gpu::ShuffleMode mode, int64_t lane, int64_t offset) {
  switch (mode) {
  case gpu::ShuffleMode::XOR:
    return lane ^ offset;
  case gpu::ShuffleMode::UP:
    return lane - offset;
  case gpu::ShuffleMode::DOWN:
    return lane + offset;
  case gpu::ShuffleMode::IDX:
    return offset;
  }
  llvm_unreachable("unknown mode");
}

/// A subgroup is `width` threads in a row.
static void translateShuffle(Translator &t, gpu::ShuffleOp op) {
  t.emit([mode = op.getMode(), value = t.cells(op.getValue()), offset = t.index(op.getOffset()),
          width = t.index(op.getWidth()), to = t.cells(op.getShuffleResult()),
          valid = t.cells(op.getValid()),
          poison = Element::in(op.getValue().getType()).undefinedCell()](Frame &f) {
    if (f[width] < 1)
      illegal("a subgroup cannot have " + Twine(f[width]) + " lanes");
    Workgroup::get().gather(f, f[width], [&](Workgroup::Lanes lanes, int64_t) {
      for (auto [lane, frame] : llvm::enumerate(lanes)) {
        int64_t partner = findPartner(mode, static_cast<int64_t>(lane), (*frame)[offset]);
        bool isValid = partner >= 0 && partner < std::ssize(lanes);
        frame->setIndex(valid, isValid);
        for (uint32_t i = 0; i < to.count; ++i)
          (*frame)[to][i] = isValid ? (*lanes[partner])[value][i] : poison;
      }
    });
  });
}

static void translateRotate(Translator &t, gpu::RotateOp op) {
  int64_t offset = op.getOffset(), width = op.getWidth();
  LaneExchange{[=](Frame &, int64_t lane, int64_t) {
    return lane < width ? (lane + offset) % width : -1;
  }}.emit(t, op.getValue(), op.getRotateResult());
  t.emit([width, valid = t.cells(op.getValid())](Frame &f) {
    const Workgroup &group = Workgroup::get();
    f.setIndex(valid, group.thread() % group.shape.chip.subgroup < width);
  });
}

static void emitBroadcast(Translator &t, Value value, OpFoldResult lane, Value result) {
  LaneExchange{[source = t.index(lane)](Frame &f, int64_t, int64_t) { return f[source]; }}.emit(
      t, value, result);
}

static arith::AtomicRMWKind getKind(gpu::AllReduceOperation operation, Type type) {
  using From = gpu::AllReduceOperation;
  using enum arith::AtomicRMWKind;
  switch (operation) {
  case From::ADD:
    return type.isFloat() ? addf : addi;
  case From::MUL:
    return type.isFloat() ? mulf : muli;
  case From::MINUI:
    return minu;
  case From::MINSI:
    return mins;
  case From::MINNUMF:
    return minnumf;
  case From::MAXUI:
    return maxu;
  case From::MAXSI:
    return maxs;
  case From::MAXNUMF:
    return maxnumf;
  case From::AND:
    return andi;
  case From::OR:
    return ori;
  case From::XOR:
    return xori;
  case From::MINIMUMF:
    return minimumf;
  case From::MAXIMUMF:
    return maximumf;
  }
  llvm_unreachable("unknown operation");
}

/// Combines `next` into `total`, using the frame as it likes.
using Combine = std::function<void(Frame &, Cell *total, const Cell *next)>;

static Combine getCombine(gpu::AllReduceOperation operation, Type type) {
  Type element = getElementTypeOrSelf(type);
  Kernel kernel = getCombiner(getKind(operation, element), element);
  return [kernel, count = Element::of(type).cells / kernel.result.cells](Frame &f, Cell *total,
                                                                         const Cell *next) {
    kernel(f.machine, count, total, total, next);
  };
}

/// A cluster is `size` lanes that lie `stride` apart.
static void reduceClusters(Workgroup::Lanes lanes, int64_t size, int64_t stride,
                           const Combine &combine, CellSlot from, CellSlot to) {
  for (int64_t lane = 0; lane < std::ssize(lanes); ++lane) {
    Frame &own = *lanes[lane];
    if (int64_t leader = lane - lane / stride % size * stride; leader != lane) {
      std::copy_n((*lanes[leader])[to], to.count, own[to]);
      continue;
    }
    std::copy_n(own[from], to.count, own[to]);
    for (int64_t i = 1; i < size && lane + i * stride < std::ssize(lanes); ++i)
      combine(own, own[to], (*lanes[lane + i * stride])[from]);
  }
}

static void translateSubgroupReduce(Translator &t, gpu::SubgroupReduceOp op) {
  t.emit([combine = getCombine(op.getOp(), op.getType()), size = op.getClusterSize(),
          stride = int64_t{op.getClusterStride()}, from = t.cells(op.getValue()),
          to = t.cells(op)](Frame &f) {
    Workgroup &group = Workgroup::get();
    int64_t width = group.shape.chip.subgroup, cluster = size.value_or(width);
    if (cluster > width / stride)
      illegal("a cluster of " + Twine(cluster) + " lanes, " + Twine(stride) +
              " apart, does not fit a subgroup of " + Twine(width));
    group.gatherSubgroup(f, [&](Workgroup::Lanes lanes, int64_t) {
      reduceClusters(lanes, cluster, stride, combine, from, to);
    });
  });
}

static Combine translateCombiningRegion(Translator &t, Region &region) {
  SmallVector<Slot> pair = t.slots(region.getArguments());
  Slot result = t.temporarySlot(region.getArgument(0).getType());
  return [pair, result, body = t.region(region, result)](Frame &f, Cell *total, const Cell *next) {
    std::copy_n(total, result.cells.count, f[pair[0].cells]);
    std::copy_n(next, result.cells.count, f[pair[1].cells]);
    body(f);
    std::copy_n(f[result.cells], result.cells.count, total);
  };
}

static void translateAllReduce(Translator &t, gpu::AllReduceOp op) {
  t.emit([combine = op.getOp() ? getCombine(*op.getOp(), op.getType())
                               : translateCombiningRegion(t, op.getBody()),
          from = t.cells(op.getValue()), to = t.cells(op)](Frame &f) {
    Workgroup &group = Workgroup::get();
    group.gather(f, group.threads, [&](Workgroup::Lanes all, int64_t) {
      reduceClusters(all, group.threads, 1, combine, from, to);
    });
  });
}

void addGpuLaneRules(Rules &rules) {
  rules.add(translateShuffle);
  rules.add(translateRotate);
  rules.add(translateSubgroupReduce);
  rules.add(translateAllReduce);
  rules.add([](Translator &t, gpu::SubgroupBroadcastOp op) {
    OpFoldResult lane = op.getLane();
    emitBroadcast(t, op.getSrc(), lane ? lane : Builder(op).getIndexAttr(0), op);
  });
  rules.addByName("rocdl.readlane", [](Translator &t, Operation *op) {
    emitBroadcast(t, op->getOperand(0), op->getOperand(1), op->getResult(0));
  });
  rules.addByName("rocdl.readfirstlane", [](Translator &t, Operation *op) {
    emitBroadcast(t, op->getOperand(0), Builder(op).getIndexAttr(0), op->getResult(0));
  });
}

} // namespace stepwell::sim
