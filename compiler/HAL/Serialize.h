// From the output of hal to the bytes of a file.

#ifndef STEPWELL_COMPILER_HAL_SERIALIZE_H
#define STEPWELL_COMPILER_HAL_SERIALIZE_H

#include "compiler/Dialect/Sw.h"
#include "runtime/ModuleFile.h"

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
} // namespace llvm

namespace stepwell {

/// Null after an error.
std::unique_ptr<llvm::Module> translateToLLVM(ModuleOp code, llvm::LLVMContext &context,
                                              llvm::TargetMachine &machine);

/// Arguments or results as a module file has them, and its name for a dynamic size's symbol.
std::vector<ValueSignature> describeValues(ArrayRef<sw::ValueSignatureAttr> values);
/// What `--dim` calls a value's dynamic size of that number.
std::string nameSize(sw::ValueSignatureAttr value, size_t dynamic);

enum class CodeForm { LLVM, Assembly, SharedObject, Spirv, Aie };

/// One variant's host code and kernels. Like the next, it emits an error if it fails.
FailureOr<std::string> serializeCode(ModuleOp variant, CodeForm form);

/// A module file with every variant of `program`.
FailureOr<std::string> serializeModule(ModuleOp program);

} // namespace stepwell

#endif // STEPWELL_COMPILER_HAL_SERIALIZE_H
