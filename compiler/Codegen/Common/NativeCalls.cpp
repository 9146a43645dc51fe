#include "compiler/Codegen/Common/NativeCalls.h"

#include "compiler/Dialect/Index.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "llvm/Support/SHA1.h"

namespace stepwell {

Value NativeBuilder::integer(int64_t value, unsigned width) {
  return LLVM::ConstantOp::create(builder, location, builder.getIntegerType(width), value);
}

Value NativeBuilder::offset(Value pointer, int64_t bytes) {
  if (bytes == 0)
    return pointer;
  return LLVM::GEPOp::create(builder, location, pointerType(), builder.getI8Type(), pointer,
                             integer(bytes));
}

Value NativeBuilder::load(Type type, Value pointer, int64_t byteOffset) {
  return LLVM::LoadOp::create(builder, location, type, offset(pointer, byteOffset));
}

Value NativeBuilder::call(Value table, size_t byteOffset, Type result, ValueRange arguments) {
  auto type =
      LLVM::LLVMFunctionType::get(result ? result : LLVM::LLVMVoidType::get(builder.getContext()),
                                  llvm::to_vector(arguments.getTypes()));
  Values operands = {load(pointerType(), table, static_cast<int64_t>(byteOffset))};
  llvm::append_range(operands, arguments);
  return LLVM::CallOp::create(builder, location, type, operands).getResult();
}

void NativeBuilder::propagateIfNull(Value pointer) {
  Value isNull = LLVM::ICmpOp::create(builder, location, LLVM::ICmpPredicate::eq, pointer,
                                      LLVM::ZeroOp::create(builder, location, pointerType()));
  sw::PropagateOp::create(builder, location,
                          LLVM::ZExtOp::create(builder, location, builder.getI32Type(), isNull));
}

static LLVM::LLVMFuncOp getEnclosingFunction(OpBuilder &builder) {
  return builder.getInsertionBlock()->getParent()->getParentOfType<LLVM::LLVMFuncOp>();
}

Value NativeBuilder::allocate(Type type) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(&getEnclosingFunction(builder).front());
  return LLVM::AllocaOp::create(builder, location, pointerType(), type, integer(1));
}

Value NativeBuilder::spill(ValueRange fields) {
  auto type =
      LLVM::LLVMStructType::getLiteral(builder.getContext(), llvm::to_vector(fields.getTypes()));
  Value slot = allocate(type);
  for (auto [i, field] : llvm::enumerate(fields)) {
    Value address = LLVM::GEPOp::create(builder, location, pointerType(), type, slot,
                                        ArrayRef<LLVM::GEPArg>{0, static_cast<int32_t>(i)});
    LLVM::StoreOp::create(builder, location, field, address);
  }
  return slot;
}

Value NativeBuilder::string(StringRef text, SymbolTableCollection &symbols) {
  SymbolTable &table = symbols.getSymbolTable(getEnclosingFunction(builder)->getParentOp());
  std::string name = "text." + llvm::toHex(llvm::SHA1::hash(llvm::arrayRefFromStringRef(text)),
                                           /*LowerCase=*/true)
                                   .substr(0, 20);
  auto global = table.lookup<LLVM::GlobalOp>(name);
  if (!global) {
    OpBuilder detached(builder.getContext());
    global = LLVM::GlobalOp::create(detached, location,
                                    LLVM::LLVMArrayType::get(builder.getI8Type(), text.size() + 1),
                                    /*isConstant=*/true, LLVM::Linkage::Private, name,
                                    builder.getStringAttr(text.str() + '\0'));
    table.insert(global);
  }
  return LLVM::AddressOfOp::create(builder, location, global);
}

Value NativeBuilder::toWord(Value scalar) {
  unsigned width = scalar.getType().getIntOrFloatBitWidth();
  Value bits =
      builder.createOrFold<LLVM::BitcastOp>(location, builder.getIntegerType(width), scalar);
  return width == 64 ? bits : LLVM::ZExtOp::create(builder, location, builder.getI64Type(), bits);
}

Value NativeBuilder::fromWord(Value word, Type type) {
  unsigned width = type.getIntOrFloatBitWidth();
  if (width != 64)
    word = LLVM::TruncOp::create(builder, location, builder.getIntegerType(width), word);
  return builder.createOrFold<LLVM::BitcastOp>(location, type, word);
}

Value NativeBuilder::bridge(Value value, Type type) {
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(builder, location, type, value).getResult(0);
}

LLVM::LLVMFuncOp NativeBuilder::createFunction(StringRef name, ArrayRef<Type> arguments) {
  auto function = LLVM::LLVMFuncOp::create(
      builder, location, name, LLVM::LLVMFunctionType::get(builder.getI32Type(), arguments),
      LLVM::Linkage::Internal);
  function.setNoUnwind(true);
  function.addEntryBlock(builder);
  return function;
}

void moveBody(OpBuilder &b, Block &body) {
  b.getInsertionBlock()->getOperations().splice(b.getInsertionPoint(), body.getOperations(),
                                                body.begin(), std::prev(body.end()));
}

void unpackArguments(OpBuilder &b, sw::KernelOp kernel, LLVM::LLVMFuncOp function,
                     function_ref<void(Value, Value, ValueRange)> take) {
  NativeBuilder native(b, kernel.getLoc());
  LLVMTypeConverter converter(b.getContext());
  int64_t bindings = 0;
  int64_t scalars = 0;
  auto nextScalar = [&](Type type) {
    Value word = native.load(b.getI64Type(), function.getArgument(2), 8 * scalars++);
    return native.bridge(native.fromWord(word, converter.convertType(type)), type);
  };
  for (BlockArgument argument : kernel.getArguments()) {
    auto type = dyn_cast<MemRefType>(argument.getType());
    if (!type) {
      argument.replaceAllUsesWith(nextScalar(argument.getType()));
      continue;
    }
    Value data = native.load(native.pointerType(), function.getArgument(1), 8 * bindings++);
    Values sizes(type.getNumDynamicDims());
    for (Value &size : sizes)
      size = nextScalar(b.getIndexType());
    take(argument, data, sizes);
  }
}

static void lowerAssert(sw::AssertOp check, Value environment, size_t failOffset,
                        SymbolTableCollection &symbols) {
  Emitter b(check.getLoc(), check);
  NativeBuilder native(b, check.getLoc());
  emitIf(b, ~Condition(b, check.getCondition()), [&] {
    Values values;
    for (Value value : check.getValues())
      values.push_back(native.bridge(value, b.getI64Type()));
    Value message =
        native.string(describeLocation(check.getLoc()) + ": " + check.getMessage().str(), symbols);
    Value status = native.call(
        environment, failOffset, b.getI32Type(),
        {environment, message, native.spill(values), native.integer(std::ssize(values))});
    // Known not to be zero, so that LLVM sees that the failing path leaves.
    sw::PropagateOp::create(b, LLVM::UMaxOp::create(b, status, native.integer(1, 32)));
  });
  check.erase();
}

void lowerAsserts(LLVM::LLVMFuncOp function, size_t failOffset, SymbolTableCollection &symbols) {
  function.walk([&](sw::AssertOp check) {
    lowerAssert(check, function.getArgument(0), failOffset, symbols);
  });
}

} // namespace stepwell
