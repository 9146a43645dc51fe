// From LLVM IR to assembly or a shared object.

#ifndef STEPWELL_COMPILER_TARGET_MACHINECODE_H
#define STEPWELL_COMPILER_TARGET_MACHINECODE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace llvm {
class Function;
class Module;
class Target;
class TargetMachine;
} // namespace llvm

namespace stepwell {

const llvm::Target &getBackend(llvm::StringRef triple);

/// Keeps LLVM from vectorizing or unrolling the loops of a function whose schedule already has.
void markAsTuned(llvm::Function &function);

void optimize(llvm::Module &module, llvm::TargetMachine &machine);

std::string emitAssembly(llvm::Module &module, llvm::TargetMachine &machine);
std::string emitObject(llvm::Module &module, llvm::TargetMachine &machine);

/// The result needs no library but libc and libm.
llvm::Expected<std::string> emitSharedObject(llvm::Module &module, llvm::TargetMachine &machine);

} // namespace stepwell

#endif // STEPWELL_COMPILER_TARGET_MACHINECODE_H
