// The pieces of syntax that IREE's ops share, as directives of their assembly formats.

#ifndef STEPWELL_COMPILER_INPUT_IREE_SYNTAX_H
#define STEPWELL_COMPILER_INPUT_IREE_SYNTAX_H

#include "compiler/Dialect/Sw.h"

#include "mlir/IR/OpImplementation.h"

namespace stepwell::iree {

using Operands = SmallVectorImpl<OpAsmParser::UnresolvedOperand>;

/// Whether the next token starts with one of `characters`.
bool isAt(AsmParser &parser, StringRef characters);

/// Passes over one value, or one bracketed group of anything at all, and gives its text.
FailureOr<StringRef> skipValue(AsmParser &parser);

/// Any of the clauses that start with one of the space-separated `keywords`, in any order.
ParseResult parseDropped(OpAsmParser &parser, StringRef keywords);
inline void printDropped(OpAsmPrinter &, Operation *, StringRef) {}

/// `tensor<?xf32>{%size}`.
ParseResult parseSized(OpAsmParser &parser, Type &type, Operands &sizes);
void printSized(OpAsmPrinter &printer, Operation *, Type type, ValueRange sizes);

/// The same, where the sizes only repeat what is known. `%tied as` may come first, and so may
/// `TYPE as`, for what a caller sees.
ParseResult parseShaped(OpAsmParser &parser, Type &type);
void printShaped(OpAsmPrinter &printer, Operation *, Type type);

/// A result: a type, or `%argument` or `%argument as TYPE` for one that updates an argument. Gives
/// that argument's position, or -1.
FailureOr<int64_t> parseResult(OpAsmParser &parser,
                               ArrayRef<OpAsmParser::UnresolvedOperand> arguments,
                               ArrayRef<Type> argumentTypes, Type &type);

/// `(TYPE{%size}, ...) -> (RESULT{%size}, ...)`.
ParseResult parseLaunchType(OpAsmParser &parser, ArrayRef<OpAsmParser::UnresolvedOperand> arguments,
                            SmallVectorImpl<Type> &argumentTypes, SmallVectorImpl<Type> &results,
                            Operands &sizes, DenseI64ArrayAttr &tied);
void printLaunchType(OpAsmPrinter &printer, Operation *, ValueRange arguments,
                     TypeRange argumentTypes, TypeRange results, ValueRange sizes,
                     ArrayRef<int64_t> tied);

/// These three build the ops of `func`. An initializer is a public function with `sw.initializer`.
ParseResult parseFunction(OpAsmParser &parser, OperationState &state);
ParseResult parseCall(OpAsmParser &parser, OperationState &state);
ParseResult parseInitializer(OpAsmParser &parser, OperationState &state);

} // namespace stepwell::iree

#endif // STEPWELL_COMPILER_INPUT_IREE_SYNTAX_H
