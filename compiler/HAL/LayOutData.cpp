// Lays constants end to end in one segment, and globals in another:
//   sw.constant dense<..> -> memref<4x8xf32>
//   ->  sw.view (sw.segment) at 128, and in the module:  sw.data at 128 = dense<..>
// Equal bytes in equal layouts are stored once. What is known only at load gets a segment of its
// own, so that a parameter can be read where it is mapped.

#include "compiler/Constants/Data.h"
#include "compiler/Constants/Initializer.h"
#include "compiler/Dialect/ElementTypes.h"
#include "compiler/HAL/Passes.h"
#include "compiler/HAL/Segments.h"

#include "llvm/ADT/CachedHashString.h"

namespace stepwell {
#define GEN_PASS_DEF_LAYOUTDATAPASS
#include "compiler/HAL/Passes.h.inc"

/// A cache line, and the widest vector.
constexpr int64_t kAlignment = 64;
/// A splat is one number in the program, but a module holds every element.
constexpr int64_t kLargestSegment = int64_t{64} << 30;

static MemRefType getUsedType(Operation *use) {
  return cast<MemRefType>(use->getResult(0).getType());
}

/// Makes `use`, which gives a buffer, a view of the segment of `bytes` that `data` is in.
static void replaceWithView(Operation *use, sw::DataOp data, int64_t bytes) {
  Emitter b(use->getLoc(), use);
  Value whole = sw::SegmentOp::create(b, MemRefType::get({bytes}, b.getI8Type()), data.getGlobal(),
                                      data.getSegment());
  use->replaceAllUsesWith(
      sw::ViewOp::create(b, getUsedType(use), whole, data.getOffset(), ValueRange()));
  use->erase();
}

namespace {

/// Uses with equal keys share their bytes.
struct Use {
  Operation *op;
  Attribute key;
  ElementsAttr value;
};

/// Finds resources, and literals of different shapes, that hold the same bytes.
class EqualData {
public:
  Attribute getFirstEqualTo(ElementsAttr value) {
    Attribute &first = byAttribute[value];
    if (first)
      return first;
    std::optional<ArrayRef<char>> bytes = getElementsInPlace(value);
    if (!bytes)
      return first = value;
    llvm::CachedHashStringRef contents(StringRef(bytes->data(), bytes->size()));
    return first = byContents.try_emplace({contents, getStoredBits(value.getElementType())}, value)
                       .first->second;
  }

private:
  DenseMap<Attribute, Attribute> byAttribute;
  DenseMap<std::pair<llvm::CachedHashStringRef, int64_t>, Attribute> byContents;
};

struct LayOutData : impl::LayOutDataPassBase<LayOutData> {
  void runOnOperation() override {
    ModuleOp variant = getOperation();
    SymbolTable symbols(variant);
    EqualData equalData;
    SmallVector<Use> constants;
    SmallVector<Use> globals;
    SmallVector<sw::ConstantOp> late;
    for (auto function : variant.getOps<func::FuncOp>()) {
      function.walk([&](Operation *op) {
        if (auto constant = dyn_cast<sw::ConstantOp>(op)) {
          ElementsAttr value = constant.getValue();
          if (isLate(value))
            late.push_back(constant);
          else
            constants.push_back({op, equalData.getFirstEqualTo(value), value});
        } else if (auto access = dyn_cast<sw::GlobalBufferOp>(op)) {
          function->setAttr(sw::SwDialect::kUsesGlobalsAttr, UnitAttr::get(&getContext()));
          globals.push_back({op, access.getGlobalAttr(),
                             symbols.lookup<sw::GlobalOp>(access.getGlobal()).getInitial()});
        }
      });
    }
    // The file ends before the first of those that it need not hold.
    auto isStored = [](const Use &use) { return needsBytes(use.value); };
    SmallVector<Use> unstored = llvm::filter_to_vector(globals, std::not_fn(isStored));
    llvm::erase_if(globals, std::not_fn(isStored));
    globals.append(unstored);
    if (failed(layOut(constants, /*isGlobal=*/false)) || failed(layOut(globals, /*isGlobal=*/true)))
      return signalPassFailure();
    for (sw::GlobalOp global : llvm::to_vector(variant.getOps<sw::GlobalOp>()))
      global.erase();

    func::FuncOp initializer = findInitializer(variant);
    numberLateConstants(late, initializer);
    // The runtime hides the last function.
    if (initializer)
      initializer->moveAfter(&variant.getBody()->back());
  }

  sw::DataOp createData(Operation *use, ElementsAttr value, bool isGlobal, int64_t segment,
                        int64_t offset) {
    Emitter b = Emitter::atBlockEnd(use->getLoc(), getOperation().getBody());
    return sw::DataOp::create(b, isGlobal, offset, value, getPacking(getUsedType(use)), segment,
                              /*transient=*/segment > 0);
  }

  LogicalResult layOut(ArrayRef<Use> uses, bool isGlobal) {
    DenseMap<std::pair<Attribute, Attribute>, sw::DataOp> placed;
    auto dataOf = [&](const Use &use) -> sw::DataOp & {
      return placed[{use.key, getPacking(getUsedType(use.op))}];
    };
    int64_t size = 0;
    for (const Use &use : uses) {
      if (dataOf(use))
        continue;
      int64_t bytes = *getStaticBytes(getUsedType(use.op));
      if (bytes > kLargestSegment - size)
        return use.op->emitError()
               << "this needs " << bytes << " bytes, and a module holds at most " << kLargestSegment
               << " of constants and as many of globals";
      dataOf(use) = createData(use.op, use.value, isGlobal, /*segment=*/0, size);
      size += llvm::alignTo(bytes, kAlignment);
    }
    for (const Use &use : uses)
      replaceWithView(use.op, dataOf(use), size);
    return success();
  }

  void numberLateConstants(ArrayRef<sw::ConstantOp> uses, func::FuncOp initializer) {
    DenseMap<std::pair<Attribute, Attribute>, sw::DataOp> placed;
    for (sw::ConstantOp use : uses) {
      sw::DataOp &data = placed[{use.getValue(), getPacking(use.getType())}];
      if (!data)
        data = createData(use, use.getValue(), /*isGlobal=*/false, placed.size(), /*offset=*/0);
      if (use->getParentOfType<func::FuncOp>() != initializer)
        data.setTransient(false);
      replaceWithView(use, data, *getStaticBytes(getUsedType(use)));
    }
  }
};

} // namespace
} // namespace stepwell
