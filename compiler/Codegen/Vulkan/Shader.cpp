// Turns a launch into a SPIR-V module. Memory, threads and checks are lowered here, and so are the
// narrow values around them, which a shader may only load, store and convert. Upstream's patterns
// do the arithmetic and the control flow.

#include "compiler/Codegen/Vulkan/Shader.h"
#include "compiler/Codegen/Vulkan/Matrices.h"

#include "compiler/Codegen/Common/NativeCalls.h"
#include "compiler/Codegen/GPU/Launches.h"
#include "compiler/Codegen/Passes.h"
#include "compiler/Codegen/Vulkan/Interface.h"
#include "compiler/Narrow/Bits.h"
#include "runtime/Abi.h"

#include "mlir/Conversion/ArithToSPIRV/ArithToSPIRV.h"
#include "mlir/Conversion/MathToSPIRV/MathToSPIRV.h"
#include "mlir/Conversion/SCFToSPIRV/SCFToSPIRV.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/Dialect/SPIRV/Linking/ModuleCombiner.h"
#include "mlir/Dialect/SPIRV/Transforms/SPIRVConversion.h"
#include "mlir/Target/SPIRV/Serialization.h"

namespace stepwell {

#define GEN_PASS_DEF_LOWERTOSPIRVPASS
#include "compiler/Codegen/Passes.h.inc"

using spirv::Capability;
using spirv::Extension;
using spirv::StorageClass;

static spirv::VerCapExtAttr describeNeeds(MLIRContext *context, const GpuFeatures &needs) {
  SmallVector<Capability> capabilities = {Capability::Shader};
  SmallVector<Extension> extensions;
  auto add = [&](bool isNeeded, ArrayRef<Capability> more, ArrayRef<Extension> from = {}) {
    if (!isNeeded)
      return;
    llvm::append_range(capabilities, more);
    llvm::append_range(extensions, from);
  };
  add(needs.int64, Capability::Int64);
  add(needs.float64, Capability::Float64);
  add(needs.storage8, Capability::StorageBuffer8BitAccess, Extension::SPV_KHR_8bit_storage);
  add(needs.storage16, Capability::StorageBuffer16BitAccess);
  add(needs.dot, {Capability::DotProduct, Capability::DotProductInput4x8BitPacked},
      Extension::SPV_KHR_integer_dot_product);
  add(needs.floatControls, Capability::SignedZeroInfNanPreserve, Extension::SPV_KHR_float_controls);
  add(needs.subgroup > 1, {Capability::GroupNonUniform, Capability::GroupNonUniformShuffle});
  add(needs.memoryModel, Capability::VulkanMemoryModel, Extension::SPV_KHR_vulkan_memory_model);
  bool ofIntegers = hasCooperativeMatrices(needs, true);
  bool ofFloats = hasCooperativeMatrices(needs, false);
  add(ofIntegers, Capability::Int8);
  add(ofFloats, Capability::Float16);
  add(ofIntegers || ofFloats, Capability::CooperativeMatrixKHR,
      Extension::SPV_KHR_cooperative_matrix);
  return spirv::VerCapExtAttr::get(spirv::Version::V_1_3, capabilities, extensions, context);
}

/// A type that is held in one i32 while it is in a register.
static bool isHeldInWord(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getNumElements() * vector.getElementTypeBitWidth() == 32
                : type.isInteger(8) || type.isInteger(16) || type.isF16();
}

static bool isForOpenCl(Operation *op) {
  auto query = dyn_cast<spirv::QueryCapabilityInterface>(op);
  return query && llvm::is_contained(query.getCapabilities(), ArrayRef{Capability::Kernel});
}

namespace {

class ShaderBuilder {
public:
  ShaderBuilder(Emitter &at, gpu::LaunchOp launch, StringRef name, bool usesMemoryModel)
      : launch(launch), interface(launch), b(launch.getLoc(), launch), i32(b.getI32Type()),
        module(spirv::ModuleOp::create(at, spirv::AddressingModel::Logical,
                                       usesMemoryModel ? spirv::MemoryModel::Vulkan
                                                       : spirv::MemoryModel::GLSL450,
                                       std::nullopt, (name + ".shader").str())) {
    b.setInsertionPointToEnd(module.getBody());
    function = spirv::FuncOp::create(b, b.getLoc(), name, b.getFunctionType({}, {}));
    b.setInsertionPointToStart(function.addEntryBlock());
    needs.threads = *getConstantIntValue(launch.getBlockSizeX());
    needs.sharedBytes = 0;
    needs.memoryModel = usesMemoryModel;
    needs.buffers = interface.slotCount + (interface.hasRecord ? 1 : 0);
  }

  FailureOr<ShaderArguments> run() {
    readArguments();
    b.setInsertionPointToEnd(&function.front());
    moveBody(b, launch.getBody().front());
    spirv::ReturnOp::create(b);
    if (needs.memoryModel)
      convertMatrixTypes(function, needs);

    SmallVector<Operation *> ops;
    function.walk<WalkOrder::PreOrder>([&](Operation *op) { ops.push_back(op); });
    llvm::erase_if(ops, [&](Operation *op) {
      b.setLoc(op->getLoc());
      b.setInsertionPoint(op);
      noteTypes(op);
      return !lower(op);
    });
    for (Operation *op : llvm::reverse(ops))
      op->erase();
    eraseDeadOps(function);
    if (failed(convertTheRest()))
      return failure();
    finish();
    return ShaderArguments(interface);
  }

private:
  Value constant(int64_t number) { return arith::ConstantIntOp::create(b, number, 32); }
  Bits toWord(Value index) { return {b, b.createOrFold<arith::IndexCastOp>(i32, index)}; }
  Value toIndex(Value word) { return arith::IndexCastOp::create(b, b.getIndexType(), word); }

  //===--- Variables --------------------------------------------------------------------------===//

  spirv::GlobalVariableOp declare(Type type, StorageClass storage, const Twine &name) {
    Emitter top(b.getLoc(), function);
    return spirv::GlobalVariableOp::create(top, spirv::PointerType::get(type, storage),
                                           (function.getName() + "." + name).str());
  }

  /// A descriptor is declared once for each type of access.
  Value locateInSlot(int64_t slot, Type type, Value index) {
    spirv::GlobalVariableOp &variable = variables[{slot, type}];
    if (!variable) {
      auto array = spirv::RuntimeArrayType::get(type, getBytes(type));
      variable = declare(spirv::StructType::get(array, 0U), StorageClass::StorageBuffer,
                         "slot" + Twine(slot) + ".by" + Twine(getBytes(type)));
      variable.setDescriptorSet(0);
      variable.setBinding(slot);
    }
    Value whole = spirv::AddressOfOp::create(b, variable);
    return spirv::AccessChainOp::create(
        b, whole, ValueRange{spirv::ConstantOp::getZero(i32, b.getLoc(), b), index});
  }

  static unsigned getBytes(Type type) {
    auto vector = dyn_cast<VectorType>(type);
    return vector ? 4 * vector.getNumElements() : type.getIntOrFloatBitWidth() / 8;
  }

  Value locateInRecord(int64_t word) {
    return locateInSlot(interface.slotCount, i32, constant(word));
  }

  Value locate(Value buffer, Value index, Type type) {
    if (spirv::GlobalVariableOp variable = sharedVariables.lookup(buffer))
      return spirv::AccessChainOp::create(b, spirv::AddressOfOp::create(b, variable),
                                          Value(toWord(index)));
    auto [slot, distance] = places.at(getWholeBuffer(buffer));
    Bits position =
        toWord(index) >> llvm::Log2_32(getBytes(type) / getBytes(getElementTypeOrSelf(type)));
    needs.storage8 |= type.isInteger(8);
    needs.storage16 |= type.isInteger(16);
    return locateInSlot(slot, type,
                        position + (Bits(b, distance) >> llvm::Log2_32(getBytes(type))));
  }

  Value readWord(int64_t number) {
    if (number >= abi::kPushedWords)
      return spirv::LoadOp::create(b, locateInRecord(number));
    return spirv::getPushConstantValue(
        function, std::min(interface.countWords(), abi::kPushedWords), number, i32, b);
  }

  Bits readPosition(spirv::BuiltIn which) {
    // It takes the module from an op in a function.
    Value all = spirv::getBuiltinVariableValue(&function.front().front(), which, i32, b);
    return {b, spirv::CompositeExtractOp::create(b, all, ArrayRef<int32_t>{0})};
  }

  void readArguments() {
    int64_t next = 0;
    Bits firstWorkgroup(b, readWord(next++));
    for (auto [i, buffer] : llvm::enumerate(interface.buffers))
      places[buffer.whole] = {std::min<int64_t>(i, interface.slotCount - 1), readWord(next++)};
    for (Value value : interface.words) {
      Value word = readWord(next++);
      replaceAllUsesInRegionWith(value, value.getType().isIndex() ? toIndex(word) : word,
                                 launch.getBody());
    }
    launch.getBlockIds().x.replaceAllUsesWith(
        toIndex(firstWorkgroup + readPosition(spirv::BuiltIn::WorkgroupId)));
    launch.getThreadIds().x.replaceAllUsesWith(
        toIndex(readPosition(spirv::BuiltIn::LocalInvocationId)));
    for (auto [i, buffer] : llvm::enumerate(launch.getWorkgroupAttributions())) {
      int64_t count = cast<MemRefType>(buffer.getType()).getNumElements();
      sharedVariables[buffer] =
          declare(spirv::ArrayType::get(i32, count), StorageClass::Workgroup, "shared" + Twine(i));
      needs.sharedBytes += 4 * count;
    }
    opaqueZero = firstWorkgroup >> 31;
    if (interface.mayLoopLong)
      checkLoopsRan(launch, toIndex(opaqueZero));
  }

  //===--- Ops --------------------------------------------------------------------------------===//

  void noteTypes(Operation *op) {
    for (Type type : op->getResultTypes()) {
      needs.int64 |= type.isInteger(64);
      needs.float64 |= type.isF64();
      needs.floatControls |= type.isF32() && interface.chip.floatControls;
    }
  }

  /// What stands for an operand.
  Value get(Value value) { return isHeldInWord(value.getType()) ? held.at(value) : value; }

  bool replace(Operation *op, Value value) {
    if (isHeldInWord(op->getResult(0).getType()))
      held[op->getResult(0)] = value;
    else
      op->getResult(0).replaceAllUsesWith(value);
    return true;
  }

  /// Under Vulkan's memory model, a barrier orders only the accesses that say so.
  spirv::MemoryAccessAttr describeAccess(Value buffer) {
    return needs.memoryModel && sharedVariables.contains(buffer)
               ? b.getAttr<spirv::MemoryAccessAttr>(spirv::MemoryAccess::NonPrivatePointer)
               : nullptr;
  }

  /// The widest that needs no further feature.
  spirv::Scope getAtomicScope() const {
    return needs.memoryModel ? spirv::Scope::QueueFamily : spirv::Scope::Device;
  }

  /// Shared arrays are of single words, so a vector there is one access for each.
  SmallVector<Value> locateParts(Value buffer, Value index, Type type) {
    auto vector = dyn_cast<VectorType>(type);
    if (!vector || !sharedVariables.contains(buffer))
      return {locate(buffer, index, type)};
    return llvm::map_to_vector(llvm::seq(vector.getNumElements()), [&](int64_t i) {
      return locate(buffer, (Index(b, index) + i).get(b), i32);
    });
  }

  bool lowerLoad(Operation *op) {
    Type type = op->getResult(0).getType();
    Values parts = locateParts(op->getOperand(0), op->getOperand(1), type);
    for (Value &part : parts)
      part = spirv::LoadOp::create(b, part, describeAccess(op->getOperand(0)));
    Value value =
        parts.size() == 1 ? parts.front() : spirv::CompositeConstructOp::create(b, type, parts);
    return replace(op, isHeldInWord(type) ? spirv::UConvertOp::create(b, i32, value) : value);
  }

  bool lowerStore(Operation *op) {
    Type type = op->getOperand(0).getType();
    Value value = get(op->getOperand(0));
    if (isHeldInWord(type))
      value = spirv::UConvertOp::create(b, type, value);
    Values parts = locateParts(op->getOperand(1), op->getOperand(2), type);
    for (auto [i, place] : llvm::enumerate(parts)) {
      Value part = parts.size() == 1
                       ? value
                       : spirv::CompositeExtractOp::create(b, value, static_cast<int32_t>(i));
      spirv::StoreOp::create(b, place, part, describeAccess(op->getOperand(1)), nullptr);
    }
    return true;
  }

  /// Mesa folds `x * 0`, `0 / x` and `x + 0` whatever a shader asks for, which loses NaNs and
  /// signs. It may come by such a zero through a branch or a select.
  bool hideZero(arith::ConstantOp op) {
    if (!isa<Float32Type, Float64Type>(op.getType()) ||
        !matchPattern(op.getValue(), m_AnyZeroFloat()))
      return false;
    Value zero = arith::UIToFPOp::create(b, op.getType(), opaqueZero);
    return replace(
        op, matchPattern(op.getValue(), m_NegZeroFloat()) ? arith::NegFOp::create(b, zero) : zero);
  }

  /// A driver may reorder and fuse all arithmetic that is not marked so.
  template <typename SpirvOp>
  bool lowerExactly(auto op) {
    Operation *made = SpirvOp::create(b, op.getLhs(), op.getRhs());
    if (!bitEnumContainsAll(op.getFastmath(), arith::FastMathFlags::contract))
      made->setAttr("no_contraction", b.getUnitAttr());
    return replace(op, made->getResult(0));
  }

  bool lowerAssert(sw::AssertOp check) {
    checks.lower(
        b, check,
        [&](int64_t word, Value value) {
          return spirv::AtomicExchangeOp::create(b, locateInRecord(word), getAtomicScope(),
                                                 spirv::MemorySemantics::None, value);
        },
        [&](int64_t word, Value value) { spirv::StoreOp::create(b, locateInRecord(word), value); });
    return true;
  }

  /// Upstream leaves the results of a loop that never runs undefined.
  void keepInitialValues(scf::ForOp loop) {
    b.setInsertionPointAfter(loop);
    Condition runs = Index(b, loop.getLowerBound()) < Index(b, loop.getUpperBound());
    if (runs.is(true))
      return;
    for (auto [result, initial] : llvm::zip_equal(loop.getResults(), loop.getInitArgs())) {
      SmallVector<OpOperand *> uses(llvm::make_pointer_range(result.getUses()));
      // `OpSelect` takes no matrix.
      Value choice = isa<spirv::CooperativeMatrixType>(result.getType())
                         ? emitIf(
                               b, runs, [&] { return Values{result}; }, initial)
                               .front()
                         : arith::SelectOp::create(b, runs.get(b), result, initial);
      for (OpOperand *use : uses)
        use->set(choice);
    }
  }

  /// As two halves, since Mesa 22 miscompiles a comparison of an `OpSConvert` with a constant.
  bool lowerSignExtension(Operation *op) {
    Value source = op->getOperand(0);
    if (!op->getResult(0).getType().isInteger(64) || source.getType().isInteger(1))
      return false;
    Bits low = source.getType().isIndex() ? toWord(source) : Bits(b, source);
    Value halves = spirv::CompositeConstructOp::create(b, VectorType::get({2}, i32),
                                                       Values{low, low.shiftRightSigned(31)});
    return replace(op, spirv::BitcastOp::create(b, b.getI64Type(), halves));
  }

  bool lowerHeld(Operation *op) {
    if (llvm::none_of(op->getOperandTypes(), isHeldInWord) &&
        llvm::none_of(op->getResultTypes(), isHeldInWord))
      return false;
    if (isa<arith::ConstantOp>(op))
      return replace(op, Bits(b, b.clone(*op)->getResult(0)).resize(32));
    Bits word(b, get(op->getOperand(0)));
    if (isa<arith::ExtUIOp>(op) && isHeldInWord(op->getOperand(0).getType()))
      word = word & ((1 << op->getOperand(0).getType().getIntOrFloatBitWidth()) - 1);
    if (isa<arith::ExtFOp>(op)) {
      Value both = spirv::GLUnpackHalf2x16Op::create(b, VectorType::get({2}, b.getF32Type()), word);
      return replace(op, spirv::CompositeExtractOp::create(b, both, ArrayRef<int32_t>{0}));
    }
    if (auto mma = dyn_cast<sw::MmaOp>(op)) {
      needs.dot = 1;
      auto format = b.getAttr<spirv::PackedVectorFormatAttr>(
          spirv::PackedVectorFormat::PackedVectorFormat4x8Bit);
      return replace(op,
                     Bits(b, get(mma.getAcc())) +
                         Bits(b, spirv::SDotOp::create(b, i32, word, get(mma.getRhs()), format)));
    }
    // All others only give the same low bits another type.
    Type type = op->getResult(0).getType();
    return replace(op, word.as(isHeldInWord(type) ? i32 : type));
  }

  /// Returns whether `op` is to be erased.
  bool lower(Operation *op) {
    return TypeSwitch<Operation *, bool>(op)
        .Case<memref::LoadOp, vector::LoadOp>([&](auto) { return lowerLoad(op); })
        .Case<memref::StoreOp, vector::StoreOp>([&](auto) { return lowerStore(op); })
        .Case([&](memref::AtomicRMWOp update) {
          Value place = locate(update.getMemref(), update.getIndices().front(), i32);
          auto emit = [&](auto kind) {
            decltype(kind)::create(b, place, getAtomicScope(), spirv::MemorySemantics::None,
                                   update.getValue());
          };
          update.getKind() == arith::AtomicRMWKind::andi ? emit(spirv::AtomicAndOp())
                                                         : emit(spirv::AtomicOrOp());
          return true;
        })
        .Case([&](gpu::BarrierOp) {
          using enum spirv::MemorySemantics;
          spirv::ControlBarrierOp::create(
              b, spirv::Scope::Workgroup, spirv::Scope::Workgroup,
              AcquireRelease | WorkgroupMemory |
                  (needs.memoryModel ? MakeAvailable | MakeVisible : None));
          return true;
        })
        .Case([&](gpu::ShuffleOp shuffle) {
          needs.subgroup = std::max(needs.subgroup, 2 * *getConstantIntValue(shuffle.getOffset()));
          return replace(op, spirv::GroupNonUniformShuffleXorOp::create(b, spirv::Scope::Subgroup,
                                                                        shuffle.getValue(),
                                                                        shuffle.getOffset()));
        })
        .Case([&](vector::ExtractOp extract) {
          if (lowerHeld(op))
            return true;
          auto lane = static_cast<int32_t>(extract.getStaticPosition().front());
          return replace(op, spirv::CompositeExtractOp::create(b, extract.getSource(), lane));
        })
        .Case([&](vector::FromElementsOp join) {
          return lowerHeld(op) || replace(op, spirv::CompositeConstructOp::create(
                                                  b, join.getType(), join.getElements()));
        })
        .Case([&](arith::ConstantOp x) { return hideZero(x) || lowerHeld(op); })
        .Case([&](arith::AddFOp x) { return lowerExactly<spirv::FAddOp>(x); })
        .Case([&](arith::SubFOp x) { return lowerExactly<spirv::FSubOp>(x); })
        .Case([&](arith::MulFOp x) { return lowerExactly<spirv::FMulOp>(x); })
        .Case([&](arith::DivFOp x) { return lowerExactly<spirv::FDivOp>(x); })
        .Case<arith::ExtSIOp, arith::IndexCastOp>([&](auto) { return lowerSignExtension(op); })
        .Case([&](sw::AssertOp check) { return lowerAssert(check); })
        .Case([&](scf::ForOp loop) {
          keepInitialValues(loop);
          return false;
        })
        .Case([&](sw::KeepOrderOp) { return true; })
        .Default([&](Operation *) {
          return lowerMatrixOp(
                     b, op, [&](Value array, Value index) { return locate(array, index, i32); }) ||
                 lowerHeld(op);
        });
  }

  LogicalResult convertTheRest() {
    MLIRContext *context = b.getContext();
    SPIRVTypeConverter converter(spirv::TargetEnvAttr::get(
        describeNeeds(context, needs), spirv::getDefaultResourceLimits(context)));
    ScfToSPIRVContext loops;
    RewritePatternSet patterns(context);
    arith::populateArithToSPIRVPatterns(converter, patterns);
    populateMathToSPIRVPatterns(converter, patterns);
    populateSCFToSPIRVPatterns(converter, loops, patterns);
    ConversionTarget target(*context);
    // Some patterns have a second form for OpenCL.
    target.addDynamicallyLegalDialect<spirv::SPIRVDialect>(std::not_fn(isForOpenCl));
    return applyFullConversion(function, target, std::move(patterns));
  }

  void finish() {
    DenseSet<int64_t> written = {interface.slotCount};
    for (const ShaderArguments::Buffer &buffer : interface.buffers)
      if (buffer.isWritten)
        written.insert(places.at(buffer.whole).first);
    for (auto [key, variable] : variables) {
      if (!written.contains(key.first))
        variable->setAttr("non_writable", b.getUnitAttr());
      else if (llvm::count(llvm::make_first_range(llvm::make_first_range(variables)), key.first) >
               1)
        variable->setAttr("aliased", b.getUnitAttr());
    }

    SmallVector<Attribute> inputs;
    for (auto variable : module.getOps<spirv::GlobalVariableOp>())
      if (variable.storageClass() == StorageClass::Input)
        inputs.push_back(SymbolRefAttr::get(variable));
    b.setInsertionPointAfter(function);
    spirv::EntryPointOp::create(b, spirv::ExecutionModel::GLCompute, function, inputs);
    spirv::ExecutionModeOp::create(b, function, spirv::ExecutionMode::LocalSize,
                                   ArrayRef<int32_t>{static_cast<int32_t>(needs.threads), 1, 1});
    if (needs.floatControls)
      spirv::ExecutionModeOp::create(b, function, spirv::ExecutionMode::SignedZeroInfNanPreserve,
                                     ArrayRef<int32_t>{32});
    module.setVceTripleAttr(describeNeeds(b.getContext(), needs));
    module->setAttr(sw::SwDialect::kShaderAttr,
                    b.getAttr<sw::ShaderAttr>(function.getName(), std::ssize(interface.buffers),
                                              interface.slotCount, interface.hasRecord,
                                              std::ssize(interface.words), needs.threads, 0,
                                              ArrayRef<int64_t>(), b.getArrayAttr(checks.messages),
                                              llvm::join(spellFeatures(needs), ",")));
  }

  gpu::LaunchOp launch;
  ShaderInterface interface;
  Emitter b;
  Type i32;
  spirv::ModuleOp module;
  spirv::FuncOp function;
  GpuFeatures needs;
  CheckRecorder checks;
  /// An i32 that the driver cannot know to be zero.
  Value opaqueZero;

  /// Each buffer's descriptor, and its distance in bytes from the start of that.
  DenseMap<Value, std::pair<int64_t, Value>> places;
  llvm::MapVector<std::pair<int64_t, Type>, spirv::GlobalVariableOp> variables;
  DenseMap<Value, spirv::GlobalVariableOp> sharedVariables;
  DenseMap<Value, Value> held;
};

struct LowerToSpirv : impl::LowerToSpirvPassBase<LowerToSpirv> {
  void runOnOperation() override {
    if (getFamily(getTarget(getOperation())) != Family::Vulkan)
      return;
    auto create = [usesMemoryModel = hasMatrices(getOperation())](Emitter &b, gpu::LaunchOp launch,
                                                                  StringRef name, int64_t) {
      return ShaderBuilder(b, launch, name, usesMemoryModel).run();
    };
    if (failed(lowerToLaunchers(getOperation(), create)))
      signalPassFailure();
  }
};

} // namespace

FailureOr<std::string> serializeSpirv(ArrayRef<Operation *> shaders) {
  // They can be joined only if they declare the same needs.
  MLIRContext *context = shaders.front()->getContext();
  GpuFeatures needs;
  for (Operation *shader : shaders)
    addNeeds(getShaderInfo(shader).getNeeds(), needs);
  SmallVector<OwningOpRef<spirv::ModuleOp>> copies;
  for (Operation *shader : shaders)
    copies.emplace_back(cast<spirv::ModuleOp>(shader->clone()))
        ->setVceTripleAttr(describeNeeds(context, needs));
  OpBuilder builder(context);
  OwningOpRef<spirv::ModuleOp> all =
      copies.size() == 1
          ? std::move(copies.front())
          : spirv::combine(llvm::map_to_vector(copies, [](auto &copy) { return *copy; }), builder,
                           {});
  SmallVector<uint32_t, 0> words;
  if (!all || failed(spirv::serialize(*all, words)))
    return failure();
  return std::string(reinterpret_cast<const char *>(words.data()), words.size_in_bytes());
}

} // namespace stepwell
