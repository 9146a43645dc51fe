// Turns each launch into a module of LLVM IR for an AMD or an NVIDIA chip, with the parameters that
// runtime/Abi.h describes. Memory, threads and checks are lowered here. Upstream's patterns do the
// arithmetic and the control flow, with an `index` of 32 bits.

#include "compiler/Codegen/Common/LowerToLLVM.h"
#include "compiler/Codegen/Common/NativeCalls.h"
#include "compiler/Codegen/Compute/Vendor.h"
#include "compiler/Codegen/GPU/Launches.h"
#include "compiler/Codegen/Passes.h"
#include "compiler/Dialect/ElementTypes.h"
#include "runtime/Abi.h"

#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/FormatVariadic.h"

namespace stepwell {

#define GEN_PASS_DEF_LOWERLAUNCHESTOLLVMPASS
#include "compiler/Codegen/Passes.h.inc"

using LLVM::LLVMDialect;

/// What a swizzled tile needs.
constexpr int64_t kSharedAlignment = 1024;
constexpr int64_t kTensorMapBytes = 128;
constexpr int64_t kTensorMapAlignment = 64;

std::optional<int64_t> ComputeShader::findSmallSize(Value buffer) {
  auto type = cast<MemRefType>(getWholeBuffer(buffer).getType());
  std::optional<int64_t> bytes = type.hasStaticShape() ? getStaticBytes(type) : std::nullopt;
  return !type.getMemorySpace() && bytes <= INT32_MAX ? bytes : std::nullopt;
}

Value ComputeShader::locate(Value buffer, Value index) {
  Value base = pointers.at(getWholeBuffer(buffer));
  int64_t bytes = getStoredBits(getElementTypeOrSelf(buffer)) / 8;
  Bits position = toWord(index);
  // AMD adds an offset of 32 bits to a base that all lanes share, which spares a register and an
  // addition for each address.
  if (chip.family == Family::Amdgpu && findSmallSize(buffer))
    position = (position * std::exchange(bytes, 1)).resize(64);
  return LLVM::GEPOp::create(b, base.getType(), b.getIntegerType(8 * bytes), base,
                             ValueRange{position}, LLVM::GEPNoWrapFlags::inbounds);
}

Value ComputeShader::callIntrinsic(const Twine &name, Type result, ValueRange operands) {
  auto call = LLVM::CallIntrinsicOp::create(b, result ? TypeRange(result) : TypeRange(),
                                            b.getStringAttr("llvm." + name), operands,
                                            LLVM::FastmathFlagsAttr());
  return result ? call->getResult(0) : nullptr;
}

/// Moves past `fence` all arithmetic that is not needed before it, such as what unpacks a load.
static void sinkArithmetic(sw::KeepOrderOp fence) {
  Block *block = fence->getBlock();
  DenseSet<Operation *> stays;
  for (Operation &op : llvm::make_early_inc_range(
           llvm::make_range(std::next(fence->getReverseIterator()), block->rend()))) {
    if (isPure(&op) && !isa<sw::MmaOp, gpu::ShuffleOp>(op) && !op.use_empty() &&
        llvm::none_of(op.getUsers(), [&](Operation *user) {
          return stays.contains(block->findAncestorOpInBlock(*user)) ||
                 user == block->getTerminator();
        }))
      op.moveAfter(fence);
    else
      stays.insert(&op);
  }
}

namespace {

class ComputeBuilder {
public:
  ComputeBuilder(Emitter &at, gpu::LaunchOp launch, StringRef kernel, int64_t number)
      : launch(launch), arguments(launch),
        shader{Emitter(launch.getLoc(), launch), getGpuChip(getTarget(launch))}, b(shader.b),
        vendor(isCuda() ? createNvptx(shader) : createAmdgpu(shader)), i32(b.getI32Type()),
        name(llvm::formatv("k{0}_{1}", number, kernel)),
        module(ModuleOp::create(at, (kernel + ".shader" + Twine(number)).str())) {
    // PTX takes no other names.
    std::ranges::replace_if(name, std::not_fn(llvm::isAlnum), '_');
  }

  FailureOr<ShaderArguments> run() {
    describeTensorMaps();
    if (failed(declareFunction()))
      return failure();
    placeSharedArrays();
    b.setInsertionPointToEnd(&shader.function.front());
    moveBody(b, launch.getBody().front());
    LLVM::ReturnOp::create(b, ValueRange());

    SmallVector<sw::KeepOrderOp> fences;
    shader.function.walk([&](sw::KeepOrderOp fence) { fences.push_back(fence); });
    llvm::for_each(fences, sinkArithmetic);
    SmallVector<Operation *> ops;
    shader.function.walk([&](Operation *op) { ops.push_back(op); });
    for (Operation *op : ops) {
      b.setLoc(op->getLoc());
      b.setInsertionPoint(op);
      if (std::optional<Values> results = lower(op)) {
        for (auto [old, made] : llvm::zip(op->getResults(), *results))
          old.replaceAllUsesWith(made);
        op->erase();
      }
    }
    describe();

    LowerToLLVMOptions options(b.getContext());
    options.overrideIndexBitwidth(32);
    LLVMTypeConverter converter(b.getContext(), options);
    RewritePatternSet patterns(b.getContext());
    populateVectorToLLVMConversionPatterns(converter, patterns);
    if (failed(convertToLLVM(module, converter, std::move(patterns))))
      return failure();
    return arguments;
  }

private:
  bool isCuda() const { return shader.chip.family == Family::Cuda; }
  int64_t countThreads() { return *getConstantIntValue(launch.getBlockSizeX()); }
  Type getPointer(unsigned space) { return LLVM::LLVMPointerType::get(b.getContext(), space); }
  Value toIndex(Value word) { return arith::IndexCastOp::create(b, b.getIndexType(), word); }

  /// The driver needs their sizes, so constants among them become words too.
  void describeTensorMaps() {
    launch.walk([&](sw::CopyTileOp copy) {
      const auto *buffer = llvm::find_if(arguments.buffers, [&](ShaderArguments::Buffer x) {
        return x.whole == getWholeBuffer(copy.getSource());
      });
      SmallVector<int64_t> map = {buffer - arguments.buffers.begin(),
                                  static_cast<int64_t>(copy.getElementBytes()),
                                  static_cast<int64_t>(copy.getRows())};
      for (Value size : copy.getSizes()) {
        std::optional<int64_t> known = getConstantIntValue(size);
        auto *word = llvm::find_if(arguments.words, [&](Value other) {
          return other == size || (known && known == getConstantIntValue(other));
        });
        map.push_back(word - arguments.words.begin());
        if (word == arguments.words.end())
          arguments.words.push_back(Index(b, size).get(b));
      }
      mapOfCopy[copy] = llvm::find(maps, map) - maps.begin();
      if (mapOfCopy[copy] == maps.size())
        maps.push_back(map);
    });
  }

  LogicalResult declareFunction() {
    size_t pointerCount = arguments.buffers.size() + (arguments.hasChecks ? 1 : 0);
    SmallVector<Type> types(maps.size(), getPointer(0));
    types.append(pointerCount, getPointer(kGlobalSpace));
    types.append(1 + arguments.words.size(), i32);
    if (kTensorMapBytes * maps.size() + 8 * pointerCount + 4 * (1 + arguments.words.size()) >
        abi::kMostParameterBytes)
      return emitError(launch.getLoc())
             << "this op has too many operands for one launch: their addresses and sizes may take "
             << abi::kMostParameterBytes << " bytes";
    b.setInsertionPointToEnd(module.getBody());
    LLVM::LLVMFuncOp function = shader.function = LLVM::LLVMFuncOp::create(
        b, name, LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(), types));
    b.setInsertionPointToStart(function.addEntryBlock(b));
    vendor->declareKernel(countThreads());

    unsigned next = 0;
    for (; next < maps.size(); ++next) {
      function.setArgAttr(next, LLVMDialect::getByValAttrName(),
                          TypeAttr::get(LLVM::LLVMArrayType::get(b.getI8Type(), kTensorMapBytes)));
      function.setArgAttr(next, LLVMDialect::getAlignAttrName(),
                          b.getI64IntegerAttr(kTensorMapAlignment));
    }
    for (auto [copy, number] : mapOfCopy)
      shader.tensorMaps[copy] = function.getArgument(number);
    for (auto [whole, isWritten] : arguments.buffers) {
      function.setArgAttr(next, LLVMDialect::getNoAliasAttrName(), b.getUnitAttr());
      if (!isWritten)
        function.setArgAttr(next, LLVMDialect::getReadonlyAttrName(), b.getUnitAttr());
      shader.pointers[whole] = function.getArgument(next++);
    }
    record = arguments.hasChecks ? function.getArgument(next++) : Value();
    Bits firstWorkgroup(b, function.getArgument(next++));
    Value workgroup = toIndex(firstWorkgroup + Bits(b, vendor->readWorkgroup()));
    Value thread = toIndex(vendor->readThread());
    launch.getBlockIds().x.replaceAllUsesWith(workgroup);
    launch.getThreadIds().x.replaceAllUsesWith(thread);
    shader.splitter.emplace(workgroup, thread);
    for (Value value : arguments.words) {
      Value word = function.getArgument(next++);
      replaceAllUsesInRegionWith(value, value.getType().isIndex() ? toIndex(word) : word,
                                 launch.getBody());
    }
    return success();
  }

  /// NVIDIA takes more than 48 KiB only as one array, whose size the launch gives. On AMD each has
  /// a name, so that LLVM knows them apart.
  void placeSharedArrays() {
    Emitter top = Emitter::atBlockBegin(b.getLoc(), module.getBody());
    auto declare = [&](const std::string &symbol, int64_t bytes, int64_t alignment) -> Value {
      return LLVM::AddressOfOp::create(
          b, LLVM::GlobalOp::create(top, LLVM::LLVMArrayType::get(b.getI8Type(), bytes), false,
                                    bytes ? LLVM::Linkage::Internal : LLVM::Linkage::External,
                                    symbol, Attribute(), alignment, kSharedSpace));
    };
    Value all;
    for (auto [i, array] : llvm::enumerate(launch.getWorkgroupAttributions())) {
      int64_t bytes = 4 * cast<MemRefType>(array.getType()).getNumElements();
      if (!isCuda()) {
        shader.pointers[array] = declare(llvm::formatv("{0}.shared{1}", name, i), bytes, 16);
        continue;
      }
      all = all ? all : declare("shared", 0, kSharedAlignment);
      dynamicBytes = static_cast<int64_t>(
          llvm::alignTo(dynamicBytes, bytes % kSharedAlignment == 0 ? kSharedAlignment : 16));
      shader.pointers[array] =
          LLVM::GEPOp::create(b, all.getType(), b.getI8Type(), all,
                              ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(dynamicBytes)});
      dynamicBytes += bytes;
    }
  }

  static unsigned getAlignment(Type type) {
    auto vector = dyn_cast<VectorType>(type);
    return vector ? 4 * vector.getNumElements() : type.getIntOrFloatBitWidth() / 8;
  }

  Value exchange(LLVM::AtomicBinOp kind, Value place, Value word) {
    return LLVM::AtomicRMWOp::create(b, kind, place, word, LLVM::AtomicOrdering::monotonic,
                                     isCuda() ? "device" : "agent");
  }

  void lowerAssert(sw::AssertOp check) {
    auto locate = [&](int64_t word) -> Value {
      return LLVM::GEPOp::create(b, record.getType(), i32, record,
                                 ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(word)});
    };
    checks.lower(
        b, check,
        [&](int64_t word, Value x) { return exchange(LLVM::AtomicBinOp::xchg, locate(word), x); },
        [&](int64_t word, Value x) { LLVM::StoreOp::create(b, x, locate(word)); });
  }

  Value lowerShuffle(gpu::ShuffleOp op) {
    int64_t distance = *getConstantIntValue(op.getOffset());
    return Bits(b, vendor->shuffle(Bits(b, op.getValue()).resize(32), distance))
        .as(op.getValue().getType());
  }

  Value lowerMma(sw::MmaOp op) {
    if (op.getLanes() > 1)
      return vendor->multiply(*findMatrixInstruction(shader.chip, op.getInstruction()), op);
    auto asWord = [&](Value vector) { return LLVM::BitcastOp::create(b, i32, vector); };
    Value lhs = asWord(op.getLhs());
    Value rhs = asWord(op.getRhs());
    return LLVM::BitcastOp::create(b, op.getType(), vendor->dot(lhs, rhs, asWord(op.getAcc())));
  }

  std::optional<Values> lower(Operation *op) {
    if (std::optional<Values> results = vendor->lowerOwn(op))
      return results;
    return TypeSwitch<Operation *, std::optional<Values>>(op)
        .Case<memref::LoadOp, vector::LoadOp>([&](auto) {
          Type type = op->getResult(0).getType();
          return Values{LLVM::LoadOp::create(
              b, type, shader.locate(op->getOperand(0), op->getOperand(1)), getAlignment(type))};
        })
        .Case<memref::StoreOp, vector::StoreOp>([&](auto) {
          LLVM::StoreOp::create(b, op->getOperand(0),
                                shader.locate(op->getOperand(1), op->getOperand(2)),
                                getAlignment(op->getOperand(0).getType()));
          return Values();
        })
        .Case([&](memref::AtomicRMWOp update) {
          return Values{exchange(
              update.getKind() == arith::AtomicRMWKind::andi ? LLVM::AtomicBinOp::_and
                                                             : LLVM::AtomicBinOp::_or,
              shader.locate(update.getMemref(), update.getIndices().front()), update.getValue())};
        })
        .Case([&](gpu::BarrierOp) {
          vendor->meet();
          return Values();
        })
        .Case([&](sw::KeepOrderOp) {
          vendor->keepOrder();
          return Values();
        })
        .Case([&](sw::AssertOp check) {
          lowerAssert(check);
          return Values();
        })
        .Case([&](gpu::ShuffleOp shuffle) { return Values{lowerShuffle(shuffle)}; })
        .Case([&](sw::MmaOp mma) { return Values{lowerMma(mma)}; })
        .Case([&](math::Exp2Op power) { return Values{vendor->exp2(power.getOperand())}; })
        // So LLVM may take the constant part of an address into its instruction.
        .Case<arith::AddIOp, arith::MulIOp>([&](auto step) {
          if (step.getType().isIndex())
            step.setOverflowFlags(arith::IntegerOverflowFlags::nsw);
          return std::nullopt;
        })
        .Default(std::nullopt);
  }

  void describe() {
    SmallVector<int64_t> flatMaps;
    for (ArrayRef<int64_t> map : maps)
      llvm::append_range(flatMaps, map);
    module->setAttr(sw::SwDialect::kShaderAttr,
                    b.getAttr<sw::ShaderAttr>(name, std::ssize(arguments.buffers), 0,
                                              arguments.hasChecks, std::ssize(arguments.words),
                                              countThreads(), dynamicBytes, flatMaps,
                                              b.getArrayAttr(checks.messages), ""));
  }

  gpu::LaunchOp launch;
  ShaderArguments arguments;
  ComputeShader shader;
  Emitter &b;
  std::unique_ptr<Vendor> vendor;
  Type i32;
  std::string name;
  ModuleOp module;

  /// Each is the fields of an `abi::TensorMap`.
  SmallVector<SmallVector<int64_t>> maps;
  DenseMap<Operation *, size_t> mapOfCopy;
  int64_t dynamicBytes = 0;
  Value record;
  CheckRecorder checks;
};

struct LowerLaunchesToLLVM : impl::LowerLaunchesToLLVMPassBase<LowerLaunchesToLLVM> {
  void runOnOperation() override {
    auto create = [](Emitter &b, gpu::LaunchOp launch, StringRef name, int64_t number) {
      return ComputeBuilder(b, launch, name, number).run();
    };
    if (isLlvmGpu(getFamily(getTarget(getOperation()))) &&
        failed(lowerToLaunchers(getOperation(), create)))
      signalPassFailure();
  }
};

} // namespace
} // namespace stepwell
