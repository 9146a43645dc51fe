#include "compiler/HAL/Serialize.h"

#include "compiler/Codegen/Vulkan/Shader.h"
#include "compiler/Constants/Initializer.h"
#include "compiler/Dialect/ElementTypes.h"
#include "compiler/HAL/ComputeCode.h"
#include "compiler/HAL/Segments.h"
#include "compiler/HAL/Shaders.h"
#include "compiler/Target/CpuTarget.h"
#include "compiler/Target/MachineCode.h"
#include "runtime/ModuleFile.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Threading.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

#include <list>

namespace stepwell {

std::unique_ptr<llvm::Module> translateToLLVM(ModuleOp code, llvm::LLVMContext &context,
                                              llvm::TargetMachine &machine) {
  // Before translation, which takes alignments from the layout.
  Builder builder(code.getContext());
  code->setAttr(LLVM::LLVMDialect::getDataLayoutAttrName(),
                builder.getStringAttr(machine.createDataLayout().getStringRepresentation()));
  code->setAttr(LLVM::LLVMDialect::getTargetTripleAttrName(),
                builder.getStringAttr(machine.getTargetTriple().str()));
  return translateModuleToLLVMIR(code, context, "stepwell");
}

static std::unique_ptr<llvm::Module> translate(ModuleOp variant, llvm::LLVMContext &context,
                                               llvm::TargetMachine &machine) {
  OwningOpRef<ModuleOp> code = variant.clone();
  for (sw::DataOp data : llvm::to_vector(code->getOps<sw::DataOp>()))
    data.erase();
  for (Operation *shader : getShaders(*code))
    shader->erase();
  std::unique_ptr<llvm::Module> module = translateToLLVM(*code, context, machine);
  if (!module || (isGpu(getTarget(variant)) && failed(embedShaders(variant, *module))))
    return nullptr;
  for (auto function : code->getOps<LLVM::LLVMFuncOp>())
    if (function->hasAttr(sw::SwDialect::kTunedAttr))
      markAsTuned(*module->getFunction(function.getName()));
  return module;
}

static FailureOr<std::string> serializeHostCode(ModuleOp variant, CodeForm form) {
  std::unique_ptr<llvm::TargetMachine> machine = createTargetMachine(getTarget(variant));
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = translate(variant, context, *machine);
  if (!module)
    return failure();
  optimize(*module, *machine);

  if (form == CodeForm::Assembly)
    return emitAssembly(*module, *machine);
  if (form == CodeForm::LLVM) {
    std::string text;
    llvm::raw_string_ostream(text) << *module;
    return text;
  }
  llvm::Expected<std::string> object = emitSharedObject(*module, *machine);
  if (!object)
    return emitError(UnknownLoc::get(variant.getContext())) << llvm::toString(object.takeError());
  return std::move(*object);
}

FailureOr<std::string> serializeCode(ModuleOp variant, CodeForm form) {
  auto refuse = [&](StringRef why) {
    return emitError(UnknownLoc::get(variant.getContext()), why);
  };
  Family family = getFamily(getTarget(variant));
  if (form == CodeForm::Spirv) {
    if (family != Family::Vulkan)
      return refuse("--emit=spirv needs a --target=vulkan");
    if (getShaders(variant).empty())
      return refuse("this program has no kernel, so there is no SPIR-V");
    return serializeSpirv(getShaders(variant));
  }
  if (family == Family::Cuda && form == CodeForm::SharedObject)
    return refuse("the CUDA driver makes its own object from PTX, which --emit=asm writes");
  return isLlvmGpu(family) ? compileComputeShaders(variant, form)
                           : serializeHostCode(variant, form);
}

std::string nameSize(sw::ValueSignatureAttr value, size_t dynamic) {
  StringRef own =
      value.getSizeNames() ? cast<StringAttr>(value.getSizeNames()[dynamic]).strref() : "";
  return own.empty() ? "d" + std::to_string(value.getSymbols()[dynamic]) : own.str();
}

std::vector<ValueSignature> describeValues(ArrayRef<sw::ValueSignatureAttr> values) {
  std::vector<ValueSignature> signatures;
  for (sw::ValueSignatureAttr value : values) {
    auto tensor = dyn_cast<RankedTensorType>(value.getType());
    ValueSignature &signature = signatures.emplace_back();
    signature.name = value.getName();
    signature.elementType = getRuntimeType(getElementTypeOrSelf(value.getType()));
    signature.isScalar = !tensor;
    size_t dynamic = 0;
    for (int64_t size : tensor ? tensor.getShape() : ArrayRef<int64_t>()) {
      if (ShapedType::isStatic(size)) {
        signature.dimensions.push_back({size});
        continue;
      }
      int64_t suggestion = value.getSuggestions()[dynamic];
      signature.dimensions.push_back(
          {SW_DYNAMIC, nameSize(value, dynamic++), suggestion < 0 ? SW_DYNAMIC : suggestion});
    }
  }
  return signatures;
}

static std::vector<FunctionSignature> describeFunctions(ModuleOp variant) {
  std::vector<FunctionSignature> functions;
  for (auto function : variant.getOps<LLVM::LLVMFuncOp>()) {
    auto signature = function->getAttrOfType<sw::SignatureAttr>(sw::SwDialect::kSignatureAttr);
    if (!signature)
      continue;
    auto list = [&](StringRef name) {
      auto numbers = function->getAttrOfType<DenseI64ArrayAttr>(name);
      return numbers ? numbers.asArrayRef().vec() : std::vector<int64_t>();
    };
    functions.push_back(
        {signature.getName().str(), describeValues(signature.getArguments()),
         describeValues(signature.getResults()),
         function->hasAttr(sw::SwDialect::kUsesGlobalsAttr) || function->hasAttr(kReadsAttr),
         list(kReadsAttr), list(kWritesAttr)});
  }
  return functions;
}

FailureOr<std::string> serializeModule(ModuleOp program) {
  auto variants = llvm::to_vector(program.getOps<ModuleOp>());
  std::vector<std::string> objects(variants.size());
  if (failed(failableParallelForEachN(program.getContext(), 0, variants.size(), [&](size_t i) {
        FailureOr<std::string> object = serializeHostCode(variants[i], CodeForm::SharedObject);
        if (succeeded(object))
          objects[i] = std::move(*object);
        return LogicalResult(object);
      })))
    return failure();

  std::list<Segments> segments;
  std::vector<const UnwrittenBlob *> constants;
  ModuleDescription description;
  description.functions = describeFunctions(variants.front());
  for (auto [variant, object] : llvm::zip_equal(variants, objects)) {
    if (describeFunctions(variant) != description.functions)
      return variant.emitError("every variant must have the same functions");
    sw::TargetAttr target = getTarget(variant);
    description.variants.push_back({.target = target.getName().str(),
                                    .device = getDriverName(getFamily(target)).str(),
                                    .architecture = target.getArchitecture().str(),
                                    .features = listNeeds(variant),
                                    .object = object});
    const Segments &own = segments.emplace_back(variant);
    own.describe(description.variants.back());
    auto isSame = [&](const Segments &other) { return own.hasSameConstants(other); };
    constants.push_back(&llvm::find_if(segments, isSame)->getConstants());
  }
  return writeModule(description, constants);
}

} // namespace stepwell
