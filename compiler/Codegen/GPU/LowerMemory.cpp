// Reaches memory by words. Loads, or stores, of neighbouring elements in one block become one
// access of up to 16 bytes, where the first is known to be aligned for it:
//   4 x memref.load %m[4 * %i + j] : memref<?xi8>  ->  memref.load %words[%i] : memref<?xi32>, and
//   shifts
// A store to part of a word is atomic where the chip has no narrow ones, since other threads may
// own the rest. Every buffer is aligned to 16 bytes.

#include "compiler/Codegen/GPU/Launches.h"
#include "compiler/Codegen/Passes.h"
#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Narrow/Bits.h"
#include "compiler/Narrow/Divisibility.h"
#include "compiler/Schedule/Gpu.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/RegionUtils.h"

#include <map>

namespace stepwell {

#define GEN_PASS_DEF_LOWERGPUMEMORYPASS
#include "compiler/Codegen/Passes.h.inc"

static Value takeElement(Emitter &b, ValueRange words, Type element, int64_t number) {
  int64_t stride = getStoredBits(element);
  Bits bits = Bits(b, words[number * stride / 32]) >> number * stride % 32;
  for (int64_t i = 1; i < stride / 32; ++i)
    bits = bits.resize(stride) | Bits(b, words[number * stride / 32 + i]).resize(stride) << 32 * i;
  return bits.as(element);
}

/// The host passes a scalar as words, and a constant not at all. The barrier keeps later folds from
/// reaching past the words.
static void passScalars(gpu::LaunchOp launch) {
  SetVector<Value> outside;
  getUsedValuesDefinedAbove(launch.getBody(), outside);
  Emitter host(launch.getLoc(), launch);
  Emitter b = Emitter::atBlockBegin(launch.getLoc(), &launch.getBody().front());
  auto hide = [&](Values words) {
    for (Value &word : words)
      word = sw::BarrierOp::create(host, word.getType(), word);
    return words;
  };
  for (Value value : outside) {
    Value inside = value;
    if (matchPattern(value, m_Constant()))
      inside = b.clone(*value.getDefiningOp())->getResult(0);
    else if (value.getType().isIntOrFloat())
      inside = takeElement(b, hide(toWords(host, value)), value.getType(), 0);
    replaceAllUsesInRegionWith(value, inside, launch.getBody());
  }
}

/// Each element gets whole words, so that no two threads share one.
static void lowerShared(Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  if (type.getElementType().isInteger(32))
    return;
  int64_t count = countWords(type.getElementType());
  buffer.setType(
      type.clone({type.getNumElements() * count}, IntegerType::get(type.getContext(), 32)));
  for (Operation *op : llvm::to_vector(buffer.getUsers())) {
    Emitter b(op->getLoc(), op);
    Index first = Index(b, op->getOperands().back()) * count;
    Values words = op->getNumResults() ? Values(count) : toWords(b, op->getOperand(0));
    for (auto [i, word] : llvm::enumerate(words)) {
      Value index = (first + static_cast<int64_t>(i)).get(b);
      if (word)
        memref::StoreOp::create(b, word, buffer, index);
      else
        word = memref::LoadOp::create(b, buffer, index);
    }
    for (Value result : op->getResults())
      result.replaceAllUsesWith(takeElement(b, words, type.getElementType(), 0));
    op->erase();
  }
}

namespace {

/// An index as a constant plus multiples of values that are no sums.
struct LinearForm {
  std::map<const void *, int64_t> terms;
  int64_t constant = 0;
};

/// Accesses of one kind whose indices differ by constants, and which may be reordered.
struct Cluster {
  std::map<const void *, int64_t> terms;
  bool stores;
  std::map<int64_t, Operation *> members;
};

class GlobalLowering {
public:
  explicit GlobalLowering(gpu::LaunchOp launch)
      : launch(launch), chip(getGpuChip(getTarget(launch))) {}

  void run() {
    findClusters(launch.getBody().front());
    // An index may use what another load gave, so all alignments are found before any goes.
    std::vector<SmallVector<Operation *>> runs;
    for (const Cluster &cluster : clusters)
      cutIntoRuns(cluster, runs);
    SmallVector<std::pair<Operation *, int64_t>> anchors;
    for (ArrayRef<Operation *> run : runs) {
      auto isBefore = std::mem_fn(&Operation::isBeforeInBlock);
      const auto *anchor = isa<memref::StoreOp>(run.front()) ? llvm::max_element(run, isBefore)
                                                             : llvm::min_element(run, isBefore);
      anchors.emplace_back(*anchor, anchor - run.begin());
    }
    for (auto [run, anchor] : llvm::zip_equal(runs, anchors))
      lower(run, anchor.first, anchor.second);
  }

private:
  static Value getBuffer(Operation *op) {
    return isa<memref::LoadOp, memref::StoreOp>(op)
               ? getWholeBuffer(op->getOperand(op->getNumOperands() - 2))
               : nullptr;
  }

  const LinearForm &findForm(Value index) {
    if (auto known = forms.find(index.getAsOpaquePointer()); known != forms.end())
      return known->second;
    LinearForm form;
    auto add = [&](Value term, int64_t factor) {
      const LinearForm &other = findForm(term);
      form.constant = plus(form.constant, times(other.constant, factor));
      for (auto [value, own] : other.terms) {
        form.terms[value] = plus(form.terms[value], times(own, factor));
        if (form.terms[value] == 0)
          form.terms.erase(value);
      }
    };
    Operation *op = index.getDefiningOp();
    std::optional<int64_t> factor =
        isa_and_present<arith::MulIOp>(op) ? getConstantIntValue(op->getOperand(1)) : std::nullopt;
    if (std::optional<int64_t> constant = getConstantIntValue(index)) {
      form.constant = *constant;
    } else if (isa_and_present<arith::AddIOp, arith::SubIOp>(op)) {
      add(op->getOperand(0), 1);
      add(op->getOperand(1), isa<arith::AddIOp>(op) ? 1 : -1);
    } else if (factor) {
      add(op->getOperand(0), *factor);
    } else {
      form.terms[index.getAsOpaquePointer()] = 1;
    }
    return forms[index.getAsOpaquePointer()] = std::move(form);
  }

  /// A cluster stays open until something may touch what it does, and one of the two writes.
  void findClusters(Block &block) {
    DenseMap<Value, SmallVector<size_t>> open;
    for (Operation &op : block) {
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          findClusters(inner);
      if (op.getNumRegions() > 0 || isa<gpu::BarrierOp>(op))
        op.walk([&](Operation *inner) { close(open, inner); });
      Value buffer = getBuffer(&op);
      if (!buffer || cast<MemRefType>(buffer.getType()).getMemorySpace())
        continue;

      const LinearForm &form = findForm(op.getOperands().back());
      bool stores = isa<memref::StoreOp>(op);
      SmallVector<size_t> &own = open[buffer];
      llvm::erase_if(own, [&](size_t i) {
        const Cluster &other = clusters[i];
        return other.terms == form.terms ? other.members.contains(form.constant)
                                         : stores || other.stores;
      });
      const size_t *found = llvm::find_if(own, [&](size_t i) {
        return clusters[i].stores == stores && clusters[i].terms == form.terms;
      });
      if (found == own.end()) {
        clusters.push_back({form.terms, stores});
        found = &own.emplace_back(clusters.size() - 1);
      }
      clusters[*found].members[form.constant] = &op;
      // A load moves up to the first of its cluster, and must not pass a store of its element.
      if (stores)
        for (size_t i : own)
          if (!clusters[i].stores)
            clusters[i].members[form.constant] = nullptr;
    }
  }

  void close(DenseMap<Value, SmallVector<size_t>> &open, Operation *op) {
    if (isa<gpu::BarrierOp>(op))
      open.clear();
    else if (Value buffer = getBuffer(op))
      llvm::erase_if(open[buffer],
                     [&](size_t i) { return clusters[i].stores || isa<memref::StoreOp>(op); });
  }

  static int64_t getStride(Operation *op) {
    return getStoredBits(getElementTypeOrSelf(op->getOperand(op->getNumOperands() - 2)));
  }

  void cutIntoRuns(const Cluster &cluster, std::vector<SmallVector<Operation *>> &runs) {
    for (auto next = cluster.members.begin(); next != cluster.members.end();) {
      if (!next->second) {
        ++next;
        continue;
      }
      SmallVector<Operation *> &run = runs.emplace_back();
      int64_t most = 128 / getStride(next->second);
      while (most > 1 && !divisibility.isMultiple(next->second->getOperands().back(), most))
        most /= 2;
      for (auto at = next; at != cluster.members.end() && at->second && std::ssize(run) < most &&
                           at->first == next->first + std::ssize(run);
           ++at)
        run.push_back(at->second);
      run.truncate(llvm::bit_floor(run.size()));
      std::advance(next, run.size());
    }
  }

  /// `whole` as integers of `bits`.
  Value view(Value whole, int64_t bits) {
    Value &made = views[{whole, bits}];
    if (!made) {
      Emitter b(launch.getLoc(), launch);
      made = sw::ViewOp::create(b, MemRefType::get({ShapedType::kDynamic}, b.getIntegerType(bits)),
                                whole, 0, ceilDiv(countBufferBytes(b, whole), bits / 8).get(b));
    }
    return made;
  }

  /// `anchor` is member `number` of `run`, and the place of the one access.
  void lower(ArrayRef<Operation *> run, Operation *anchor, int64_t number) {
    Emitter b(anchor->getLoc(), anchor);
    int64_t stride = getStride(anchor);
    int64_t bits = stride * std::ssize(run);
    // Elements of less than a byte never mix narrow stores with atomic ones in a word.
    bool isNarrow = stride >= 8 && ((bits == 8 && chip.storage8) || (bits == 16 && chip.storage16));
    int64_t unit = isNarrow ? bits : 32;
    Value buffer = view(getBuffer(anchor), unit);
    Index first = Index(b, anchor->getOperands().back()) - number;
    Value place = (stride > unit ? first * (stride / unit) : first / (unit / stride)).get(b);
    auto getShift = [&]() -> Bits {
      Value shift = (first % (unit / stride) * stride).get(b);
      return {b, b.createOrFold<arith::IndexCastOp>(b.getI32Type(), shift)};
    };
    auto wide = VectorType::get({std::max<int64_t>(bits / 32, 1)}, b.getI32Type());

    if (isa<memref::LoadOp>(anchor)) {
      Values words;
      if (bits > 32) {
        Value all = vector::LoadOp::create(b, wide, buffer, place, false, llvm::Align(bits / 8));
        for (int64_t i : llvm::seq(bits / 32))
          words.push_back(vector::ExtractOp::create(b, all, i));
      } else {
        Bits word = Bits(b, memref::LoadOp::create(b, buffer, place)).resize(32);
        words.push_back(bits < unit ? word >> getShift() : word);
      }
      for (auto [i, op] : llvm::enumerate(run))
        op->getResult(0).replaceAllUsesWith(
            takeElement(b, words, op->getResult(0).getType(), static_cast<int64_t>(i)));
    } else {
      Values words =
          toWords(b, llvm::map_to_vector(run, [](Operation *op) { return op->getOperand(0); }));
      Bits word(b, words.front());
      if (bits > 32) {
        vector::StoreOp::create(b, vector::FromElementsOp::create(b, wide, words), buffer, place,
                                false, llvm::Align(bits / 8));
      } else if (bits == unit) {
        memref::StoreOp::create(b, word.resize(unit), buffer, place);
      } else {
        Bits others = (word.like((1 << bits) - 1) << getShift()) ^ UINT32_MAX;
        memref::AtomicRMWOp::create(b, arith::AtomicRMWKind::andi, others, buffer, place);
        memref::AtomicRMWOp::create(b, arith::AtomicRMWKind::ori, word << getShift(), buffer,
                                    place);
      }
    }
    for (Operation *op : run)
      op->erase();
  }

  gpu::LaunchOp launch;
  GpuChip chip;
  Divisibility divisibility;
  std::map<const void *, LinearForm> forms;
  std::vector<Cluster> clusters;
  DenseMap<std::pair<Value, int64_t>, Value> views;
};

struct LowerGpuMemory : impl::LowerGpuMemoryPassBase<LowerGpuMemory> {
  void runOnOperation() override {
    eraseDeadOps(getOperation());
    for (gpu::LaunchOp launch : getLaunches(getOperation())) {
      GlobalLowering(launch).run();
      llvm::for_each(launch.getWorkgroupAttributions(), lowerShared);
      eraseDeadOps(launch);
      passScalars(launch);
    }
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace stepwell
