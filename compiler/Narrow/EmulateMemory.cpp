// Rewrites accesses to elements that do not fill whole bytes as accesses to those bytes:
//   vector.load %m[%i] : memref<?xi24>, vector<8xi24>
//   ->  trunci(vector.load (sw.view %m)[%i] : memref<?xi32>, vector<8xi32>)
// LLVM would take the lanes of such a vector to lie bit against bit.

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Narrow/Divisibility.h"
#include "compiler/Narrow/PackedArray.h"
#include "compiler/Narrow/Passes.h"
#include "compiler/Target/Target.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {
#define GEN_PASS_DEF_EMULATEMEMORYPASS
#include "compiler/Narrow/Passes.h.inc"

namespace {

/// What all the ops that reach memory have in common. What one lacks is null.
struct Access {
  Operation *op;
  MutableOperandRange buffer;
  MutableOperandRange indices;
  /// What is stored, or what a load gives in the lanes that are masked off.
  OpOperand *data = nullptr;
  Value mask;
  Value offsets;

  Value getBuffer() const { return buffer[0].get(); }
};

} // namespace

static std::optional<Access> matchAccess(Operation *op) {
  return TypeSwitch<Operation *, std::optional<Access>>(op)
      .Case<memref::LoadOp, memref::PrefetchOp>(
          [&](auto x) { return Access{op, x.getMemrefMutable(), x.getIndicesMutable()}; })
      .Case([&](memref::StoreOp x) {
        return Access{op, x.getMemrefMutable(), x.getIndicesMutable(), &x.getValueMutable()};
      })
      .Case([&](vector::LoadOp x) { return Access{op, x.getBaseMutable(), x.getIndicesMutable()}; })
      .Case([&](vector::StoreOp x) {
        return Access{op, x.getBaseMutable(), x.getIndicesMutable(), &x.getValueToStoreMutable()};
      })
      .Case([&](vector::MaskedLoadOp x) {
        return Access{op, x.getBaseMutable(), x.getIndicesMutable(), &x.getPassThruMutable(),
                      x.getMask()};
      })
      .Case([&](vector::MaskedStoreOp x) {
        return Access{op, x.getBaseMutable(), x.getIndicesMutable(), &x.getValueToStoreMutable(),
                      x.getMask()};
      })
      .Case([&](vector::GatherOp x) {
        return Access{
            op,          x.getBaseMutable(), x.getOffsetsMutable(), &x.getPassThruMutable(),
            x.getMask(), x.getIndices()};
      })
      .Case([&](vector::ScatterOp x) {
        return Access{
            op,          x.getBaseMutable(), x.getOffsetsMutable(), &x.getValueToStoreMutable(),
            x.getMask(), x.getIndices()};
      })
      .Default(std::nullopt);
}

static bool needsEmulation(Value buffer) {
  auto type = dyn_cast<MemRefType>(buffer.getType());
  if (!type || !type.getLayout().isIdentity() || !type.getElementType().isIntOrFloat())
    return false;
  int64_t bits = type.getElementTypeBitWidth();
  return bits < 8 || bits != getStoredBits(type.getElementType());
}

/// 16, if the elements are only ever extended that far, else 32.
static int64_t chooseLaneBits(Value elements) {
  for (Operation *user : elements.getUsers()) {
    if (!isa<arith::ExtSIOp, arith::ExtUIOp, arith::BitcastOp, arith::SIToFPOp, arith::UIToFPOp>(
            user))
      continue;
    if (getElementTypeOrSelf(user->getResult(0)).getIntOrFloatBitWidth() > 16 ||
        chooseLaneBits(user->getResult(0)) > 16)
      return 32;
  }
  return 16;
}

/// Keeps the op, but with the integers that hold its elements.
static void widenAccess(Emitter &b, Access access, Value words, Index position) {
  Type element = getElementTypeOrSelf(access.getBuffer());
  Type word = getElementTypeOrSelf(words);
  if (access.data)
    access.data->set(Bits(b, access.data->get()).as(word));
  access.buffer.assign(words);
  access.indices.assign(position.get(b));
  for (Value result : access.op->getResults()) {
    auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
    result.setType(withElements(result.getType(), word));
    b.setInsertionPointAfter(access.op);
    Value narrow = Bits(b, result).as(element);
    for (OpOperand *use : uses)
      use->set(narrow);
  }
}

/// Gives the ops that extend `elements` by their signs the lanes in which that is already done.
static void forwardSigned(Value elements, Bits lanes) {
  for (Operation *user : llvm::to_vector(elements.getUsers())) {
    if (isa<arith::SIToFPOp>(user))
      user->setOperand(0, lanes);
    else if (isa<arith::ExtSIOp>(user) && user->getResult(0).getType() == Value(lanes).getType())
      user->getResult(0).replaceAllUsesWith(lanes);
    else if (isa<arith::ExtSIOp>(user))
      forwardSigned(user->getResult(0), lanes);
  }
}

static Bits read(Emitter &b, const Access &access, const PackedArray &array) {
  Value result = access.op->getResult(0);
  auto vector = dyn_cast<VectorType>(result.getType());
  if (!vector)
    return array.loadScalar();
  if (access.mask)
    return Bits(b, access.data->get())
        .resize(8)
        .unless({b, access.mask}, array.gather(access.offsets, access.mask));
  for (Operation *user : llvm::to_vector(result.getUsers()))
    if (auto cast = dyn_cast<vector::BitCastOp>(user);
        cast && cast.getType().getElementTypeBitWidth() % 8 == 0)
      cast.getSourceMutable().set(array.loadBytes(vector.getNumElements()));
  Bits lanes = array.load(vector.getNumElements(), chooseLaneBits(result));
  forwardSigned(result, lanes);
  return lanes;
}

static void unpackAccess(Emitter &b, const Access &access, const PackedArray &array) {
  if (isa<memref::StoreOp>(access.op)) {
    array.storeScalar({b, access.data->get()});
  } else if (isa<vector::StoreOp>(access.op)) {
    array.store({b, access.data->get()});
  } else if (access.op->getNumResults() == 0) {
    array.scatter({b, access.data->get()}, access.offsets, access.mask);
  } else {
    Value result = access.op->getResult(0);
    result.replaceAllUsesWith(read(b, access, array).as(getElementTypeOrSelf(result)));
  }
  access.op->erase();
}

namespace {
struct EmulateMemory : impl::EmulateMemoryPassBase<EmulateMemory> {
  void runOnOperation() override {
    // `gpu-lower-memory` does this there.
    if (isa<sw::KernelOp>(getOperation()) && isGpu(getTarget(getOperation())))
      return;
    SmallVector<Operation *> ops;
    getOperation()->walk([&](Operation *op) {
      if (std::optional<Access> access = matchAccess(op);
          access && needsEmulation(access->getBuffer()))
        ops.push_back(op);
    });
    for (Operation *op : ops)
      rewrite(*matchAccess(op));
  }

  static void rewrite(Access access) {
    Emitter b(access.op->getLoc(), access.op);
    Type element = getElementTypeOrSelf(access.getBuffer());
    SmallVector<Index> sizes = sizesOf(b, access.getBuffer());
    Index position = 0;
    for (auto [index, size] : llvm::zip_equal(access.indices, sizes))
      position = position * size + Index(b, index.get());

    int64_t wordBytes = getElementBytes(element);
    Value words = sw::ViewOp::create(
        b, MemRefType::get({ShapedType::kDynamic}, b.getIntegerType(8 * wordBytes)),
        access.getBuffer(), 0, (getArrayBytes(element, sizes) / wordBytes).get(b));
    int64_t bits = getStoredBits(element);
    if (bits >= 8)
      return widenAccess(b, access, words, position);

    PackedArray array(b, words, bits, position,
                      Divisibility().isMultiple(position.get(b), 8 / bits));
    if (isa<memref::PrefetchOp>(access.op))
      widenAccess(b, access, words, Index(b, array.findByte(position)));
    else
      unpackAccess(b, access, array);
  }
};
} // namespace

} // namespace stepwell
