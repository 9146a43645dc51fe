#include "compiler/HAL/ComputeCode.h"

#include "compiler/Codegen/GPU/Shader.h"
#include "compiler/HAL/Shaders.h"
#include "compiler/Target/Link.h"
#include "compiler/Target/MachineCode.h"
#include "compiler/Target/Target.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Target/TargetMachine.h"

namespace stepwell {

/// `wgmma`, which is what takes tensor maps, is only in a form of PTX that no later chip runs.
static std::string nameChip(ModuleOp variant) {
  bool isSpecific = llvm::any_of(getShaders(variant), [](Operation *shader) {
    return !getShaderInfo(shader).getTensorMaps().empty();
  });
  return getTarget(variant).getChip().str() + (isSpecific ? "a" : "");
}

std::vector<std::string> listComputeNeeds(ModuleOp variant) {
  // Every chip has so much.
  constexpr int64_t kUsualSharedBytes = 48 << 10;
  int64_t shared = 0;
  for (Operation *shader : getShaders(variant))
    shared = std::max(shared, getShaderInfo(shader).getDynamicSharedBytes());
  std::vector<std::string> needs = {nameChip(variant)};
  if (shared > kUsualSharedBytes)
    needs.push_back("shared=" + std::to_string(shared));
  return needs;
}

static std::unique_ptr<llvm::TargetMachine> createMachine(ModuleOp variant, bool isCuda) {
  StringRef triple = isCuda ? "nvptx64-nvidia-cuda" : "amdgcn-amd-amdhsa";
  std::string chip = nameChip(variant);
  llvm::TargetOptions options;
  // Only what says `contract` is fused.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  // Products of 8-bit floats came with that version. LLVM would take the oldest that has the chip.
  return std::unique_ptr<llvm::TargetMachine>(getBackend(triple).createTargetMachine(
      llvm::Triple(triple), chip, isCuda && chip >= "sm_89" ? "+ptx84" : "", options,
      llvm::Reloc::PIC_));
}

/// Adds what the LLVM dialect cannot say.
static void annotate(llvm::Module &module, llvm::TargetMachine &machine) {
  // Version 6, LLVM's default, would need ROCm 6.3.
  if (machine.getTargetTriple().isAMDGPU())
    module.addModuleFlag(llvm::Module::Error, "amdhsa_code_object_version", 500);
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.addFnAttr("target-cpu", machine.getTargetCPU());
    for (llvm::Argument &argument : function.args())
      if (argument.hasByValAttr())
        argument.addAttr(llvm::Attribute::get(module.getContext(), "nvvm.grid_constant"));
    for (llvm::Instruction &instruction : llvm::instructions(function))
      if (auto *call = dyn_cast<llvm::CallInst>(&instruction); call && call->isInlineAsm())
        call->setConvergent();
  }
}

/// Writes a word that is made of the halves of two others as a vector. Both chips have one
/// instruction for that, and one that also rounds two floats, but LLVM finds them only in this
/// form.
static void joinHalvesAsVectors(llvm::Function &function) {
  for (llvm::Instruction &instruction : llvm::instructions(function)) {
    if (instruction.getOpcode() != llvm::Instruction::Or || !instruction.getType()->isIntegerTy(32))
      continue;
    for (unsigned which : {0, 1}) {
      llvm::Value *low = instruction.getOperand(which);
      llvm::Value *high = instruction.getOperand(1 - which);
      if (llvm::computeKnownBits(low, function.getDataLayout()).countMinLeadingZeros() != 16 ||
          llvm::computeKnownBits(high, function.getDataLayout()).countMinTrailingZeros() != 16)
        continue;
      llvm::IRBuilder<> b(&instruction);
      llvm::Value *pair = b.CreateInsertElement(llvm::FixedVectorType::get(b.getInt16Ty(), 2),
                                                b.CreateTrunc(low, b.getInt16Ty()), uint64_t{0});
      pair = b.CreateInsertElement(pair, b.CreateTrunc(b.CreateLShr(high, 16), b.getInt16Ty()), 1);
      instruction.replaceAllUsesWith(b.CreateBitCast(pair, b.getInt32Ty()));
    }
  }
}

FailureOr<std::string> compileComputeShaders(ModuleOp variant, CodeForm form) {
  Location nowhere = UnknownLoc::get(variant.getContext());
  bool isCuda = getFamily(getTarget(variant)) == Family::Cuda;
  std::unique_ptr<llvm::TargetMachine> machine = createMachine(variant, isCuda);

  // A name that two shaders have is that of NVIDIA's shared memory.
  OwningOpRef<ModuleOp> all = ModuleOp::create(nowhere);
  SymbolTable symbols(*all);
  for (Operation *shader : getShaders(variant))
    for (Operation &op : shader->getRegion(0).getOps())
      if (!symbols.lookup(SymbolTable::getSymbolName(&op)))
        symbols.insert(op.clone());

  llvm::LLVMContext context;
  std::string problem;
  context.setDiagnosticHandlerCallBack(
      [](const llvm::DiagnosticInfo *info, void *text) {
        llvm::raw_string_ostream stream(*static_cast<std::string *>(text));
        llvm::DiagnosticPrinterRawOStream printer(stream);
        if (info->getSeverity() == llvm::DS_Error)
          info->print(printer);
      },
      &problem);
  std::unique_ptr<llvm::Module> module = translateToLLVM(*all, context, *machine);
  if (!module)
    return failure();
  annotate(*module, *machine);
  optimize(*module, *machine);
  llvm::for_each(*module, joinHalvesAsVectors);

  std::string code;
  if (form == CodeForm::LLVM)
    llvm::raw_string_ostream(code) << *module;
  else if (form == CodeForm::Assembly || isCuda)
    code = emitAssembly(*module, *machine);
  else if (llvm::Error error = linkSharedObject(emitObject(*module, *machine), "").moveInto(code))
    problem += llvm::toString(std::move(error));
  if (!problem.empty())
    return emitError(nowhere) << "cannot compile for " << machine->getTargetCPU() << ": "
                              << problem;
  return code;
}

} // namespace stepwell
