// `@sw.initializer`, the function that runs once when a module is loaded. It takes nothing, and the
// rest of the program names what it returns by `#sw.initializer_result`. Its results of dynamic
// shape come first: result n is the first value of dynamic global n.

#ifndef STEPWELL_COMPILER_CONSTANTS_INITIALIZER_H
#define STEPWELL_COMPILER_CONSTANTS_INITIALIZER_H

#include "compiler/Dialect/Sw.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace stepwell {

/// On a function: the dynamic globals that its last arguments are, and that its last results set.
constexpr llvm::StringLiteral kReadsAttr = "sw.reads";
constexpr llvm::StringLiteral kWritesAttr = "sw.writes";

/// Null if there is none.
func::FuncOp findInitializer(ModuleOp module);
func::FuncOp findOrCreateInitializer(ModuleOp module);

/// A function that takes and returns nothing, at the end of `module`.
func::FuncOp createEmptyFunction(ModuleOp module, StringRef name);

/// Makes a function of one block return `values`.
void setResults(func::FuncOp function, ValueRange values);

/// Gives a function that was made or changed after input the signature of its type.
void recordOwnSignature(func::FuncOp function);

/// Shares equal values and erases dead ones.
void eliminateRedundancy(func::FuncOp function);

/// Takes out of the initializer the results that are unused, repeated or plain constants, and
/// erases it if it then does nothing.
void simplifyInitializer(ModuleOp module);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CONSTANTS_INITIALIZER_H
