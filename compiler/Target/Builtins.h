// The routines that LLVM's back ends call for what a chip cannot do, such as rounding to bf16.
// The process that loads a module need not have them, so the module carries its own.

#ifndef STEPWELL_COMPILER_TARGET_BUILTINS_H
#define STEPWELL_COMPILER_TARGET_BUILTINS_H

#include <memory>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace stepwell {

std::unique_ptr<llvm::Module> createBuiltins(llvm::LLVMContext &context);

} // namespace stepwell

#endif // STEPWELL_COMPILER_TARGET_BUILTINS_H
