#include "compiler/Target/MachineCode.h"

#include "compiler/Target/Builtins.h"
#include "compiler/Target/Link.h"

#include "llvm/CodeGen/Passes.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Pass.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace stepwell {

constexpr llvm::StringLiteral kTunedAttribute = "stepwell-tuned";

/// Only tidies: the order of instructions is the schedule's, and compile time is short.
constexpr llvm::StringLiteral kTunedPasses =
    "sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(loop-rotate,licm),"
    "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg";

/// For scalar loops, which are LLVM's to vectorize.
constexpr llvm::StringLiteral kVectorizingPasses =
    "loop(loop-rotate,loop-deletion),inject-tli-mappings,loop-vectorize,"
    "instcombine<no-verify-fixpoint>,simplifycfg,vector-combine,loop-mssa(licm),instsimplify";

const llvm::Target &getBackend(llvm::StringRef triple) {
  [[maybe_unused]] static const bool initialized = [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargets();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllAsmPrinters();
    llvm::InitializeAllAsmParsers();
    return true;
  }();
  std::string error;
  const llvm::Target *backend = llvm::TargetRegistry::lookupTarget(llvm::Triple(triple), error);
  assert(backend && "LLVM was built without this architecture");
  return *backend;
}

void markAsTuned(llvm::Function &function) { function.addFnAttr(kTunedAttribute); }

void optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);

  if (machine.getTargetTriple().isGPU()) {
    builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2).run(module, modules);
    return;
  }

  llvm::FunctionPassManager tuned;
  llvm::cantFail(builder.parsePassPipeline(tuned, kTunedPasses));
  llvm::FunctionPassManager plain = builder.buildFunctionSimplificationPipeline(
      llvm::OptimizationLevel::O2, llvm::ThinOrFullLTOPhase::None);
  llvm::cantFail(builder.parsePassPipeline(plain, kVectorizingPasses));

  for (llvm::Function &function : module)
    if (!function.isDeclaration() && !function.hasOptNone())
      (function.hasFnAttribute(kTunedAttribute) ? tuned : plain).run(function, functions);
}

namespace {
/// On a CPU, leaves out the pass that sinks instructions. It would move a window's arithmetic past
/// every test for padding, and all that those load would spill. LLVM's own flag for this is global.
struct BackendPasses : llvm::legacy::PassManager {
  explicit BackendPasses(bool isGpu) : isGpu(isGpu) {}

  void add(llvm::Pass *pass) override {
    if (isGpu || pass->getPassID() != &llvm::MachineSinkingLegacyID)
      return PassManager::add(pass);
    delete pass;
  }

  bool isGpu;
};
} // namespace

static std::string emit(llvm::Module &module, llvm::TargetMachine &machine,
                        llvm::CodeGenFileType kind) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  BackendPasses passes(machine.getTargetTriple().isGPU());
  [[maybe_unused]] bool unsupported = machine.addPassesToEmitFile(passes, stream, nullptr, kind);
  assert(!unsupported);
  passes.run(module);
  return std::string(bytes);
}

std::string emitAssembly(llvm::Module &module, llvm::TargetMachine &machine) {
  return emit(module, machine, llvm::CodeGenFileType::AssemblyFile);
}

std::string emitObject(llvm::Module &module, llvm::TargetMachine &machine) {
  return emit(module, machine, llvm::CodeGenFileType::ObjectFile);
}

/// Which routines code calls is known only after instruction selection.
static bool callsBuiltins(llvm::StringRef object) {
  auto file = llvm::cantFail(llvm::object::ObjectFile::createObjectFile({object, "object"}));
  return llvm::any_of(file->symbols(), [](const llvm::object::SymbolRef &symbol) {
    return (llvm::cantFail(symbol.getFlags()) & llvm::object::SymbolRef::SF_Undefined) &&
           llvm::cantFail(symbol.getName()).starts_with("__");
  });
}

/// Moves the `optnone` functions to an object of their own. The attribute alone would leave them
/// to the usual register allocator, which takes quadratic time on a long function.
static std::string emitUnoptimized(llvm::Module &module, llvm::TargetMachine &machine) {
  for (llvm::GlobalValue &value : module.global_values()) {
    if (value.hasLocalLinkage()) {
      value.setLinkage(llvm::GlobalValue::ExternalLinkage);
      value.setVisibility(llvm::GlobalValue::HiddenVisibility);
    }
  }
  llvm::ValueToValueMapTy copies;
  std::unique_ptr<llvm::Module> part =
      llvm::CloneModule(module, copies, [](const llvm::GlobalValue *value) {
        const auto *function = llvm::dyn_cast<llvm::Function>(value);
        return function && function->hasOptNone();
      });
  for (llvm::Function &function : module)
    if (function.hasOptNone())
      function.deleteBody();
  std::unique_ptr<llvm::TargetMachine> quick(machine.getTarget().createTargetMachine(
      machine.getTargetTriple(), machine.getTargetCPU(), machine.getTargetFeatureString(),
      machine.Options, machine.getRelocationModel(), std::nullopt, llvm::CodeGenOptLevel::None));
  return emitObject(*part, *quick);
}

llvm::Expected<std::string> emitSharedObject(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::SmallVector<std::string> objects;
  if (llvm::any_of(module, std::mem_fn(&llvm::Function::hasOptNone)))
    objects.push_back(emitUnoptimized(module, machine));
  objects.push_back(emitObject(module, machine));
  std::unique_ptr<llvm::Module> support =
      llvm::any_of(objects, callsBuiltins) ? createBuiltins(module.getContext()) : nullptr;
  auto emitSupport = [&](llvm::Module &source) {
    source.setTargetTriple(module.getTargetTriple());
    source.setDataLayout(module.getDataLayout());
    return emitObject(source, machine);
  };
  if (support)
    objects.push_back(emitSupport(*support));
  llvm::Module empty("empty", module.getContext());
  return linkSharedObject(objects, emitSupport(empty));
}

} // namespace stepwell
