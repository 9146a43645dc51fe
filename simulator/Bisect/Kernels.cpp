#include "simulator/Bisect/Kernels.h"

namespace stepwell::sim {

ModuleOp getHostModule(ModuleOp program) {
  for (ModuleOp variant : program.getOps<ModuleOp>())
    if (getTarget(variant))
      return variant;
  return program;
}

ModuleOp findKernels(ModuleOp program) { return getKernelsModule(getHostModule(program)); }

std::shared_ptr<Program> spliceKernels(ModuleOp program, ModuleOp donor) {
  OwningOpRef<ModuleOp> copy = program.clone();
  ModuleOp kernels = findKernels(*copy);
  OpBuilder(kernels).clone(*findKernels(donor));
  kernels.erase();
  return makeProgram(std::move(copy));
}

/// Text is the one comparison that leaves out what a function calls.
static std::string printAlone(Operation *op) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, OpPrintingFlags().useLocalScope().elideLargeElementsAttrs(64));
  return text;
}

std::pair<Operation *, Operation *>
findBrokenPart(const Form &good, const Form &bad,
               function_ref<bool(std::shared_ptr<Program>)> isWrong) {
  ModuleOp oldKernels = findKernels(good.program->module);
  ModuleOp newKernels = findKernels(bad.program->module);
  std::vector<sw::KernelOp> changed;
  bool canSwap = oldKernels && newKernels;
  if (canSwap) {
    SymbolTable old(oldKernels);
    for (sw::KernelOp kernel : newKernels.getOps<sw::KernelOp>()) {
      Operation *before = old.lookup(kernel.getName());
      canSwap &= before != nullptr;
      if (before && fingerprint(before) != fingerprint(kernel))
        changed.push_back(kernel);
    }
  }

  // The fewest changed kernels that make the good program wrong: the last of them is broken.
  auto isRightUpTo = [&](const sw::KernelOp &last) {
    OwningOpRef<ModuleOp> mixture = good.program->module.clone();
    SymbolTable kernels(findKernels(*mixture));
    for (sw::KernelOp kernel : ArrayRef(&changed.front(), &last + 1)) {
      kernels.erase(kernels.lookup(kernel.getName()));
      kernels.insert(kernel.clone());
    }
    return !isWrong(makeProgram(std::move(mixture)));
  };
  bool hasSameFunction = printAlone(good.op) == printAlone(bad.op);
  if (canSwap && hasSameFunction) {
    auto broken =
        changed.size() == 1 ? changed.begin() : llvm::partition_point(changed, isRightUpTo);
    if (broken != changed.end())
      return {oldKernels.lookupSymbol(broken->getName()), *broken};
  }
  if (!hasSameFunction && changed.empty() && (canSwap || !newKernels))
    return {good.op, bad.op};
  return {good.op->getParentOp(), bad.op->getParentOp()};
}

} // namespace stepwell::sim
