// Checks that each `sw.bitcast` keeps the number of bytes, and does away with IREE's packed i1:
//   sw.bitcast %bytes : tensor<2xi8> to tensor<4x4xi1, #iree_encoding.packed_storage>
//   ->  a generic that gives each bit a byte of its own, as any other i1 has
// Packing shows only in a bitcast and in a signature, so no later pass needs to know of it. A
// signature spells a packed i1 as ui1.

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Input/Types.h"
#include "compiler/Narrow/Bits.h"
#include "compiler/Narrow/Passes.h"
#include "compiler/Narrow/Retype.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Iterators.h"

namespace stepwell {
#define GEN_PASS_DEF_EXPANDBITCASTSPASS
#include "compiler/Narrow/Passes.h.inc"

static Type dropPackedStorage(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && hasPackedStorage(tensor)
             ? RankedTensorType::get(tensor.getShape(), tensor.getElementType())
             : type;
}

/// Whether the elements take a bit each, where later passes give them a byte.
static bool holdsBits(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.getElementType().isInteger(1) &&
         (hasPackedStorage(tensor) || !tensor.getElementType().isSignlessInteger());
}

/// The same tensor in a signature.
static Type getCallersType(Type type) {
  if (!holdsBits(type) || !getElementTypeOrSelf(type).isSignlessInteger())
    return dropPackedStorage(type);
  return withElements(dropPackedStorage(type),
                      IntegerType::get(type.getContext(), 1, IntegerType::Unsigned));
}

static Value reinterpret(Emitter &b, Value tensor, Type type, ArrayRef<Index> sizes) {
  Values dynamicSizes;
  for (auto [size, known] : llvm::zip_equal(sizes, cast<ShapedType>(type).getShape()))
    if (ShapedType::isDynamic(known))
      dynamicSizes.push_back(size.get(b));
  return sw::BitcastOp::create(b, type, tensor, dynamicSizes);
}

static RankedTensorType getType(ArrayRef<Index> sizes, Type element) {
  return RankedTensorType::get(
      llvm::map_to_vector(sizes,
                          [](Index size) { return size.known().value_or(ShapedType::kDynamic); }),
      element);
}

static Value reshape(Emitter &b, Value tensor, ArrayRef<Index> sizes, Type element) {
  return reinterpret(b, tensor, getType(sizes, element), sizes);
}

static OpFoldResult toMixed(Emitter &b, Index size) { return getAsOpFoldResult(size.get(b)); }

/// Runs over each byte and each bit of it.
static Value emitOverBits(Emitter &b, Value input, Value output,
                          function_ref<Value(Bits input, Bits output, Bits place)> body) {
  auto getMap = [&](Value tensor) {
    return b.getMultiDimIdentityMap(2).getMajorSubMap(cast<ShapedType>(tensor.getType()).getRank());
  };
  bool reduces = getMap(output).getNumResults() == 1;
  auto generic = linalg::GenericOp::create(
      b, output.getType(), input, output, ArrayRef{getMap(input), getMap(output)},
      ArrayRef{utils::IteratorType::parallel,
               reduces ? utils::IteratorType::reduction : utils::IteratorType::parallel},
      [&](OpBuilder &, Location, ValueRange arguments) {
        Value place = arith::IndexCastOp::create(b, b.getI8Type(), linalg::IndexOp::create(b, 1));
        linalg::YieldOp::create(b, body({b, arguments[0]}, {b, arguments[1]}, {b, place}));
      });
  return generic.getResult(0);
}

/// From any tensor with the right number of bytes.
static Value unpack(Emitter &b, Value tensor, Type type, ArrayRef<Index> sizes) {
  Type i1 = b.getI1Type();
  Index count = product(sizes);
  Index bytes = ceilDiv(count, 8);
  Value flags = emitOverBits(b, reshape(b, tensor, bytes, b.getI8Type()),
                             tensor::EmptyOp::create(b, {toMixed(b, bytes), b.getIndexAttr(8)}, i1),
                             [](Bits byte, Bits, Bits place) { return (byte >> place).resize(1); });
  if (!(count % 8).is(0))
    flags = tensor::ExtractSliceOp::create(
        b, reshape(b, flags, bytes * 8, i1), ArrayRef<OpFoldResult>{b.getIndexAttr(0)},
        toMixed(b, count), ArrayRef<OpFoldResult>{b.getIndexAttr(1)});
  return reinterpret(b, flags, withElements(dropPackedStorage(type), i1), sizes);
}

/// To a tensor of bytes.
static Value pack(Emitter &b, Value flags) {
  Type i1 = b.getI1Type();
  Index count = product(sizesOf(b, flags));
  Index bytes = ceilDiv(count, 8);
  auto zero = [&](Type type) -> Value { return arith::ConstantOp::create(b, b.getZeroAttr(type)); };
  if (!(count % 8).is(0))
    flags = tensor::PadOp::create(b, getType(bytes * 8, i1), reshape(b, flags, count, i1),
                                  ArrayRef<OpFoldResult>{b.getIndexAttr(0)},
                                  toMixed(b, bytes * 8 - count), zero(i1));
  Value empty = tensor::EmptyOp::create(b, toMixed(b, bytes), b.getI8Type());
  return emitOverBits(
      b, reshape(b, flags, {bytes, 8}, i1),
      linalg::FillOp::create(b, zero(b.getI8Type()), empty).getResult(0),
      [](Bits flag, Bits byte, Bits place) { return byte | flag.resize(8) << place; });
}

static LogicalResult expand(sw::BitcastOp op) {
  Emitter b(op.getLoc(), op);
  RankedTensorType from = op.getSource().getType();
  RankedTensorType to = op.getType();
  SmallVector<Index> sizes;
  for (OpFoldResult size : getMixedValues(to.getShape(), op.getSizes(), b))
    sizes.emplace_back(b, size);
  auto countBytes = [&](Type type, ArrayRef<Index> shape) {
    return getArrayBytes(getElementTypeOrSelf(getCallersType(type)), shape);
  };
  Index given = countBytes(from, sizesOf(b, op.getSource()));
  Index wanted = countBytes(to, sizes);
  if (given.known() && wanted.known() && !given.isSameAs(wanted))
    return op.emitError() << "a bitcast keeps the number of bytes, but " << from << " has "
                          << *given.known() << " and " << to << " has " << *wanted.known();

  // The product of sizes that pass cannot have wrapped around.
  auto room = Index(INT64_MAX / 16);
  for (Index size : sizes) {
    emitCheck(b, (size >= 0) & (size <= room), "a bitcast cannot give a size of {}", size);
    room = room / max(size, 1);
  }
  emitCheck(b, equal(given, wanted),
            "a bitcast keeps the number of bytes, but its operand has {} and its result {}",
            {given, wanted});
  if (!holdsBits(from) && !holdsBits(to))
    return success();
  Value source = holdsBits(from) ? pack(b, op.getSource()) : op.getSource();
  op.replaceAllUsesWith(holdsBits(to) ? unpack(b, source, to, sizes)
                                      : reinterpret(b, source, to, sizes));
  op.erase();
  return success();
}

static void expandSignature(func::FuncOp function) {
  FunctionType declared = takeDeclaredType(function);
  Emitter b = Emitter::atBlockBegin(function.getLoc(), &function.front());
  Type bit = b.getIntegerType(1, /*isSigned=*/false);
  for (auto [argument, type] : llvm::zip_equal(function.getArguments(), declared.getInputs())) {
    if (!holdsBits(type))
      continue;
    auto uses = llvm::to_vector(llvm::make_pointer_range(argument.getUses()));
    argument.setType(withElements(argument.getType(), bit));
    Value flags = unpack(b, argument, type, sizesOf(b, argument));
    for (OpOperand *use : uses)
      use->set(flags);
  }
  SmallVector<Type> results(function.getResultTypes());
  function.walk([&](func::ReturnOp exit) {
    b.setInsertionPoint(exit);
    for (auto [result, type] : llvm::zip_equal(exit->getOpOperands(), declared.getResults()))
      if (Value flags = result.get(); holdsBits(type))
        result.set(reinterpret(b, pack(b, flags), withElements(type, bit), sizesOf(b, flags)));
    results.assign(exit->operand_type_begin(), exit->operand_type_end());
  });
  function.setType(b.getFunctionType(function.front().getArgumentTypes(), results));

  declared = b.getFunctionType(llvm::map_to_vector(declared.getInputs(), getCallersType),
                               llvm::map_to_vector(declared.getResults(), getCallersType));
  if (declared != function.getFunctionType())
    function->setAttr(kDeclaredTypeAttr, TypeAttr::get(declared));
}

namespace {
struct ExpandBitcasts : impl::ExpandBitcastsPassBase<ExpandBitcasts> {
  void runOnOperation() override {
    // Users first, while the types of their operands still say which hold bits.
    if (getOperation()
            .walk<WalkOrder::PostOrder, ReverseIterator>(
                [](sw::BitcastOp op) { return WalkResult(expand(op)); })
            .wasInterrupted())
      return signalPassFailure();
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (!function.isExternal())
        expandSignature(function);
    replaceTypes(getOperation(), dropPackedStorage);
  }
};
} // namespace

} // namespace stepwell
