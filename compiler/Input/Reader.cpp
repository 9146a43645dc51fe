#include "compiler/Input/Reader.h"

#include "compiler/Input/TextLimits.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/Regex.h"

namespace stepwell {

static StringRef getExportAdvice(StringRef dialect) {
  return llvm::StringSwitch<StringRef>(dialect)
      .Cases(
          {"stablehlo", "mhlo", "chlo", "vhlo"},
          "export linalg on tensors instead, with `stablehlo-opt --stablehlo-legalize-to-linalg`")
      .Cases(
          {"torch", "torch_c", "tm_tensor"},
          "export linalg on tensors instead, with torch-mlir's `output_type=\"linalg-on-tensors\"`")
      .Case("tosa", "export linalg on tensors instead, with `mlir-opt --tosa-to-linalg-pipeline "
                    "--tosa-to-arith --tosa-to-tensor`")
      .Default("export the program as linalg on tensors instead, with the `func`, `linalg`, "
               "`tensor`, `arith` and `math` dialects of MLIR 22");
}

/// MLIR's words for an unknown op or dialect advise the developers of a tool, not its users.
static std::optional<std::string> rewordUnknownName(const std::string &message,
                                                    MLIRContext *context) {
  for (StringRef pattern :
       {"not found for custom op '([^']*)'", "^custom op '([^']*)' is unknown",
        "^unregistered operation '([^']*)'", "^'([^']*)' op created with unregistered dialect",
        "^operation being parsed with an unregistered dialect()",
        "[#!]\"?([a-z_0-9]+).* created with unregistered dialect",
        "^dialect '([^']*)' is unknown"}) {
    SmallVector<StringRef> groups;
    if (!llvm::Regex(pattern).match(message, &groups))
      continue;
    StringRef name = groups[1];
    StringRef dialect = name.split('.').first;
    std::string problem = "this op's dialect is unknown";
    if (context->getLoadedDialect(dialect) || (!name.empty() && message.starts_with("custom op")))
      problem = ("unknown op '" + name + "'").str();
    else if (!name.empty())
      problem = ("unknown dialect '" + dialect + "'" +
                 (name == dialect ? "" : " in '" + name.str() + "'"))
                    .str();
    return problem + "; " + getExportAdvice(dialect).str();
  }
  return std::nullopt;
}

/// Keeps the names of functions' arguments, which `--input=NAME=` uses, in their locations.
static void nameArguments(Block &top, const AsmParserState &state) {
  top.walk([&](FunctionOpInterface function) {
    const auto *definition = function.isExternal() ? nullptr : state.getBlockDef(&function.front());
    if (!definition)
      return;
    for (auto [argument, text] : llvm::zip(function.getArguments(), definition->arguments)) {
      if (!text.loc.isValid() || isa<NameLoc>(argument.getLoc()))
        continue;
      const char *percent = text.loc.Start.getPointer();
      StringRef name(percent + 1, text.loc.End.getPointer() - percent - 1);
      argument.setLoc(
          NameLoc::get(StringAttr::get(function.getContext(), name), argument.getLoc()));
    }
  });
}

static LogicalResult readText(StringRef text, StringRef name, llvm::SourceMgr &sources, Block &top,
                              const ParserConfig &config) {
  // Windows PowerShell's `>` writes UTF-16.
  std::string converted;
  ArrayRef<char> raw(text.data(), text.size());
  if (llvm::hasUTF16ByteOrderMark(raw) && llvm::convertUTF16ToUTF8String(raw, converted))
    text = converted;
  text.consume_front("\xEF\xBB\xBF");
  MLIRContext *context = config.getContext();
  if (text.contains('\0'))
    return emitError(UnknownLoc::get(context))
           << name << " is a binary file, but not MLIR bytecode or a Stepwell module";

  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(text, name), SMLoc());
  if (std::optional<ExceededLimit> limit = findExceededLimit(text)) {
    const char *start = sources.getMemoryBuffer(sources.getMainFileID())->getBufferStart();
    auto [line, column] = sources.getLineAndColumn(SMLoc::getFromPointer(start + limit->offset));
    return emitError(FileLineColLoc::get(context, name, line, column)) << limit->message;
  }
  AsmParserState state;
  if (failed(parseAsmSourceFile(sources, &top, config, &state)))
    return failure();
  nameArguments(top, state);
  return success();
}

static LogicalResult checkNesting(Block &top) {
  SmallVector<std::pair<Block *, int>> pending = {{&top, 0}};
  while (!pending.empty()) {
    auto [block, depth] = pending.pop_back_val();
    for (Operation &op : *block) {
      if (depth > kDeepestNesting)
        return emitError(op.getLoc())
               << "nesting is deeper than the limit of " << kDeepestNesting << " levels";
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          pending.emplace_back(&inner, depth + 1);
    }
  }
  return success();
}

static LogicalResult readBytecode(StringRef bytes, StringRef name, Block &top,
                                  const ParserConfig &config) {
  // Resources must lie at their own alignment, which a copy provides.
  auto copy =
      llvm::WritableMemoryBuffer::getNewUninitMemBuffer(bytes.size(), name, llvm::Align(4096));
  llvm::copy(bytes, copy->getBufferStart());

  // Bytecode has no checksum, and MLIR's reader trusts much of what it reads.
  auto block = std::make_unique<Block>();
  bool isRead = false;
  llvm::CrashRecoveryContext::Enable();
  bool survived = llvm::CrashRecoveryContext().RunSafely([&] {
    isRead = succeeded(readBytecodeFile(copy->getMemBufferRef(), block.get(), config)) &&
             succeeded(checkNesting(*block)) &&
             llvm::all_of(*block, [](Operation &op) { return succeeded(verify(&op)); });
  });
  llvm::CrashRecoveryContext::Disable();
  if (!survived) {
    // What was read so far may not be safe to destroy.
    std::ignore = block.release();
    return emitError(UnknownLoc::get(config.getContext())) << name << " is damaged MLIR bytecode";
  }
  top.getOperations().splice(top.end(), block->getOperations());
  return success(isRead);
}

OwningOpRef<ModuleOp> readProgram(StringRef bytes, StringRef name, llvm::SourceMgr &sources,
                                  MLIRContext *context) {
  bool isBinary = isBytecode(llvm::MemoryBufferRef(bytes, name));
  // Failing hands the diagnostic on to the handler that prints it.
  ScopedDiagnosticHandler reword(context, [&](Diagnostic &diagnostic) {
    std::string original = diagnostic.str();
    std::optional<std::string> message = rewordUnknownName(original, context);
    if (!message && isBinary && diagnostic.getSeverity() == DiagnosticSeverity::Error)
      message =
          "cannot read this MLIR bytecode, which may be damaged or from another MLIR: " + original;
    if (message) {
      diagnostic = Diagnostic(diagnostic.getLocation(), diagnostic.getSeverity());
      diagnostic << *message;
    }
    return failure();
  });

  Block top;
  ParserConfig config(context, /*verifyAfterParse=*/!isBinary);
  if (failed(isBinary ? readBytecode(bytes, name, top, config)
                      : readText(bytes, name, sources, top, config)))
    return nullptr;
  return mlir::detail::constructContainerOpForParserIfNecessary<ModuleOp>(
      &top, context, FileLineColLoc::get(context, name, 0, 0));
}

} // namespace stepwell
