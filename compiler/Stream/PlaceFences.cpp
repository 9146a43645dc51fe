// Orders the commands that depend on each other, and no others:
//   dispatch outs(%a); dispatch outs(%b); dispatch ins(%a, %b) outs(%c); memref.load %c
//   ->  dispatch; dispatch; sw.fence; dispatch; sw.wait; memref.load
// It goes by bytes, so reusing part of an arena is a dependence too. Where the runtime reuses a
// freed allocation, it adds that fence itself.

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Dialect/HostCode.h"
#include "compiler/Stream/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/AddressRanges.h"

namespace stepwell {
#define GEN_PASS_DEF_PLACEFENCESPASS
#include "compiler/Stream/Passes.h.inc"

static bool isCommand(Operation *op) { return isa<sw::DispatchOp, memref::CopyOp>(op); }

static bool isWritten(OpOperand &use) {
  if (auto dispatch = dyn_cast<sw::DispatchOp>(use.getOwner()))
    return dispatch.isDpsInit(&use);
  return &use == &cast<memref::CopyOp>(use.getOwner()).getTargetMutable();
}

static bool isReadOnly(Value root) {
  return isa<BlockArgument>(root) ? isa<func::FuncOp>(root.getParentBlock()->getParentOp())
                                  : isa<sw::ConstantOp>(root.getDefiningOp());
}

namespace {

/// The bytes that a buffer covers.
struct Extent {
  explicit Extent(Value buffer) : root(getRoot(buffer)), memory(root.getAsOpaquePointer()) {
    if (auto global = root.getDefiningOp<sw::GlobalBufferOp>())
      memory = global.getGlobalAttr().getAsOpaquePointer();
    uint64_t offset = 0;
    std::optional<int64_t> bytes;
    for (Value part = buffer;; part = part.getDefiningOp()->getOperand(0)) {
      // Whatever its own sizes, a view stays inside what it is a view of.
      if (auto type = cast<MemRefType>(part.getType()); !bytes && type.hasStaticShape()) {
        bytes = getStaticBytes(type);
        offset = 0;
      }
      if (part == root)
        break;
      if (auto view = part.getDefiningOp<sw::ViewOp>())
        offset += view.getOffset();
    }
    range = {offset, bytes ? offset + *bytes : UINT64_MAX};
  }

  Value root;
  const void *memory;
  llvm::AddressRange range;
};

class Extents {
public:
  void add(const Extent &extent) { ranges[extent.memory].insert(extent.range); }
  bool overlap(const Extent &extent) const {
    auto found = ranges.find(extent.memory);
    if (found == ranges.end() || extent.range.empty())
      return false;
    const auto *next = llvm::partition_point(found->second, [&](llvm::AddressRange other) {
      return other.end() <= extent.range.start();
    });
    return next != found->second.end() && next->intersects(extent.range);
  }

private:
  DenseMap<const void *, llvm::AddressRanges> ranges;
};

/// What the commands since some point have touched.
struct Footprint {
  Footprint(bool isUnknown = false) : isUnknown(isUnknown) {}

  bool isEmpty() const { return !isUnknown && !hasCommands; }

  void add(const Extent &extent, bool isWrite) {
    hasCommands = true;
    (isWrite ? written : read).add(extent);
    if (auto arena = extent.root.getDefiningOp<sw::ArenaOp>()) {
      int64_t &first = firstDeaths.try_emplace(arena, INT64_MAX).first->second;
      first = std::min(first, lifeOf(extent.root).second);
    }
  }

  bool conflictsWith(const Extent &extent, bool isWrite) const {
    if (isUnknown || written.overlap(extent) || (isWrite && read.overlap(extent)))
      return true;
    auto first = firstDeaths.find(extent.root.getDefiningOp());
    return first != firstDeaths.end() && first->second <= lifeOf(extent.root).first;
  }

  static std::pair<int64_t, int64_t> lifeOf(Value buffer) {
    auto arena = buffer.getDefiningOp<sw::ArenaOp>();
    unsigned i = cast<OpResult>(buffer).getResultNumber() - 1;
    return {arena.getBirths()[i], arena.getDeaths()[i]};
  }

  /// Across control flow, where buffers change names, it may have been anything.
  bool isUnknown;
  bool hasCommands = false;
  Extents read;
  Extents written;
  /// For each `sw.arena`: a buffer that is born by then may have the bytes of one of these.
  DenseMap<Operation *, int64_t> firstDeaths;
};

} // namespace

static void placeIn(Block &block, Footprint unfenced, Footprint unfinished) {
  for (Operation &op : block) {
    OpBuilder builder(&op);
    if (isCommand(&op)) {
      SmallVector<std::pair<Extent, bool>> accesses;
      for (OpOperand &use : op.getOpOperands())
        if (isa<MemRefType>(use.get().getType()))
          accesses.emplace_back(Extent(use.get()), isWritten(use));
      if (llvm::any_of(accesses, [&](const auto &access) {
            return unfenced.conflictsWith(access.first, access.second);
          })) {
        sw::FenceOp::create(builder, op.getLoc());
        unfenced = {};
      }
      for (auto [extent, isWrite] : accesses) {
        unfenced.add(extent, isWrite);
        unfinished.add(extent, isWrite);
      }
    } else if (auto load = dyn_cast<memref::LoadOp>(op)) {
      Extent extent(load.getMemref());
      if (!isReadOnly(extent.root) &&
          (unfinished.isUnknown || unfinished.written.overlap(extent))) {
        sw::WaitOp::create(builder, op.getLoc());
        unfenced = unfinished = {};
      }
    } else if (isa<sw::ExpectOp>(op)) {
      unfenced = unfinished = {};
    } else if (op.getNumRegions() != 0) {
      bool hasCommands = op.walk([](Operation *inner) {
                             return WalkResult(failure(isCommand(inner)));
                           }).wasInterrupted();
      bool followsItself = hasCommands && !isa<scf::IfOp>(op);
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          placeIn(inner, {followsItself || !unfenced.isEmpty()},
                  {followsItself || !unfinished.isEmpty()});
      if (hasCommands || llvm::any_of(op.getResultTypes(), llvm::IsaPred<MemRefType>)) {
        unfenced = {hasCommands || !unfenced.isEmpty()};
        unfinished = {hasCommands || !unfinished.isEmpty()};
      }
    }
  }
}

namespace {
struct PlaceFences : impl::PlaceFencesPassBase<PlaceFences> {
  void runOnOperation() override { placeIn(getOperation().front(), {}, {}); }
};
} // namespace
} // namespace stepwell
