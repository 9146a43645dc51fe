#include "compiler/Input/Reader.h"

#include "compiler/Input/OldSpellings.h"
#include "compiler/Input/Onnx/Onnx.h"
#include "compiler/Input/PastedText.h"
#include "compiler/Input/TextLimits.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/Regex.h"

namespace stepwell {

std::optional<std::string> explainLfsPointer(StringRef bytes) {
  if (!bytes.starts_with("version https://git-lfs"))
    return std::nullopt;
  return "is a pointer of Git LFS, and not the file itself; fetch that with `git lfs pull`";
}

StringRef getExportAdvice(StringRef dialect) {
  return llvm::StringSwitch<StringRef>(dialect)
      .Cases(
          {"stablehlo", "mhlo", "chlo", "vhlo"},
          "export linalg on tensors instead, with `stablehlo-opt --stablehlo-legalize-to-linalg`")
      .Cases({"torch", "torch_c", "tm_tensor"},
             "export linalg on tensors instead, with torch-mlir's "
             "`output_type=\"linalg-on-tensors\"`, "
             "or lower this file with `torch-mlir-opt "
             "--torch-backend-to-linalg-on-tensors-backend-pipeline`")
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

/// MLIR's readers and verifiers crash on some malformed input: bytecode has no checksum, and
/// Debian's build has no assertions. Returns false if `step` did.
static bool survives(MLIRContext *context, function_ref<void()> step) {
  // A crash can be survived only on this thread.
  bool wasThreaded = context->isMultithreadingEnabled();
  context->disableMultithreading();
  llvm::scope_exit restoreThreads([&] { context->enableMultithreading(wasThreaded); });
  llvm::CrashRecoveryContext::Enable();
  bool survived = llvm::CrashRecoveryContext().RunSafely(step);
  llvm::CrashRecoveryContext::Disable();
  return survived;
}

static void prepareForVerifier(ModuleOp program) {
  // The ops that the parser makes up for the body of a named op have no place of their own.
  program.walk<WalkOrder::PreOrder>([](Operation *op) {
    if (isa<UnknownLoc>(op->getLoc()) && op->getParentOp())
      op->setLoc(op->getParentOp()->getLoc());
  });
  // The verifier reads past the end of an empty permutation.
  program.walk([](linalg::TransposeOp op) {
    auto type =
        op->getNumResults() == 1 ? dyn_cast<RankedTensorType>(op->getResult(0).getType()) : nullptr;
    if (type && type.getRank() == 0 && op->getNumOperands() == 2 &&
        op->getOperand(0).getType() == type) {
      op->replaceAllUsesWith(op->getOperands().take_front());
      op.erase();
    }
  });
}

LogicalResult verifyProgram(ModuleOp program) {
  LogicalResult result = failure();
  if (survives(program.getContext(), [&] { result = verify(program); }))
    return result;
  Operation *culprit = program;
  survives(program.getContext(), [&] {
    program.walk<WalkOrder::PreOrder>([&](Operation *op) {
      culprit = op;
      return WalkResult(verify(op, /*verifyRecursively=*/false));
    });
  });
  return culprit->emitOpError("is malformed: check its dimensions, ranks and types");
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

static Location locate(const llvm::SourceMgr &sources, size_t offset, MLIRContext *context) {
  const llvm::MemoryBuffer *buffer = sources.getMemoryBuffer(sources.getMainFileID());
  auto [line, column] =
      sources.getLineAndColumn(SMLoc::getFromPointer(buffer->getBufferStart() + offset));
  return FileLineColLoc::get(context, buffer->getBufferIdentifier(), line, column);
}

static LogicalResult parse(const llvm::SourceMgr &sources, Block &top, const ParserConfig &config) {
  AsmParserState state;
  LogicalResult result = failure();
  if (!survives(config.getContext(),
                [&] { result = parseAsmSourceFile(sources, &top, config, &state); })) {
    const char *start = sources.getMemoryBuffer(sources.getMainFileID())->getBufferStart();
    size_t last = 0;
    for (const auto &definition : state.getOpDefs())
      last = definition.loc.Start.getPointer() - start;
    return emitError(locate(sources, last, config.getContext()),
                     "the op after this is malformed: check its operands' ranks and types");
  }
  if (succeeded(result))
    nameArguments(top, state);
  return result;
}

/// Every location, in the IR and in diagnostics, is moved back into the text as it was written.
static LogicalResult parseRespelled(const Respelling &respelling, const llvm::SourceMgr &original,
                                    Block &top, const ParserConfig &config) {
  constexpr StringRef kName = "<respelled>";
  llvm::SourceMgr sources;
  unsigned buffer =
      sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(respelling.text, kName), SMLoc());
  AttrTypeReplacer moveBack;
  moveBack.addReplacement([&](FileLineColLoc place) -> Attribute {
    if (place.getFilename() != kName)
      return place;
    SMLoc line = sources.FindLocForLineAndColumn(buffer, place.getLine(), 1);
    size_t offset =
        line.isValid() ? line.getPointer() - respelling.text.data() + place.getColumn() - 1 : 0;
    return locate(original, respelling.getOldOffset(offset), config.getContext());
  });
  ScopedDiagnosticHandler handler(config.getContext(), [&](Diagnostic &diagnostic) {
    auto move = [&](const Diagnostic &one) {
      return Location(cast<LocationAttr>(moveBack.replace(Attribute(one.getLocation()))));
    };
    Diagnostic moved(move(diagnostic), diagnostic.getSeverity());
    moved << diagnostic.str();
    for (const Diagnostic &note : diagnostic.getNotes())
      moved.attachNote(move(note)) << note.str();
    diagnostic = std::move(moved);
    return failure();
  });
  if (failed(parse(sources, top, config)))
    return failure();
  for (Operation &op : top)
    moveBack.recursivelyReplaceElementsIn(&op, /*replaceAttrs=*/false, /*replaceLocs=*/true);
  return success();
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

  sources.AddNewSourceBuffer(converted.empty() ? llvm::MemoryBuffer::getMemBuffer(text, name)
                                               : llvm::MemoryBuffer::getMemBufferCopy(text, name),
                             SMLoc());
  if (std::optional<ExceededLimit> limit = findExceededLimit(text))
    return emitError(locate(sources, limit->offset, context)) << limit->message;
  if (std::optional<Respelling> respelling = respell(text))
    return parseRespelled(*respelling, sources, top, config);
  return parse(sources, top, config);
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
  // Resources stay where they are, and must lie at their own alignment.
  constexpr llvm::Align kPage = llvm::Align::Constant<4096>();
  std::unique_ptr<llvm::MemoryBuffer> buffer = llvm::MemoryBuffer::getMemBuffer(bytes, name, false);
  if (!llvm::isAddrAligned(kPage, bytes.data())) {
    auto copy = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(bytes.size(), name, kPage);
    llvm::copy(bytes, copy->getBufferStart());
    buffer = std::move(copy);
  }
  auto owner = std::make_shared<llvm::SourceMgr>();
  owner->AddNewSourceBuffer(std::move(buffer), SMLoc());

  LogicalResult result = failure();
  if (!survives(config.getContext(), [&] { result = readBytecodeFile(owner, &top, config); }))
    return emitError(UnknownLoc::get(config.getContext())) << name << " is damaged";
  return success(succeeded(result) && succeeded(checkNesting(top)));
}

/// Always fails, which hands the diagnostic on to the handler that prints it.
static LogicalResult reword(bool isBinary, llvm::SourceMgr *sources, Diagnostic &diagnostic) {
  std::string original = diagnostic.str();
  std::optional<std::string> message;
  if (auto place = dyn_cast<FileLineColLoc>(diagnostic.getLocation());
      place && !isBinary && diagnostic.getSeverity() == DiagnosticSeverity::Error)
    message = explainPastedText(sources->getMemoryBuffer(sources->getMainFileID())->getBuffer(),
                                place.getLine());
  if (!message)
    message = rewordUnknownName(original, diagnostic.getLocation().getContext());
  if (!message && isBinary && diagnostic.getSeverity() == DiagnosticSeverity::Error)
    message =
        "cannot read this MLIR bytecode, which may be damaged or from another MLIR: " + original;
  if (message) {
    diagnostic = Diagnostic(diagnostic.getLocation(), diagnostic.getSeverity());
    diagnostic << *message;
  }
  return failure();
}

OwningOpRef<ModuleOp> parseProgram(StringRef bytes, StringRef name, llvm::SourceMgr &sources,
                                   MLIRContext *context) {
  bool isBinary = isBytecode(llvm::MemoryBufferRef(bytes, name));
  ScopedDiagnosticHandler handler(
      context, [&](Diagnostic &diagnostic) { return reword(isBinary, &sources, diagnostic); });

  // What was read before a crash may not be safe to destroy, so on failure it is left.
  auto top = std::make_unique<Block>();
  ParserConfig config(context, /*verifyAfterParse=*/false);
  if (failed(isBinary ? readBytecode(bytes, name, *top, config)
                      : readText(bytes, name, sources, *top, config))) {
    std::ignore = top.release();
    return nullptr;
  }
  auto program = llvm::hasSingleElement(*top) ? dyn_cast<ModuleOp>(top->front()) : nullptr;
  if (program) {
    program->remove();
  } else {
    // A log whose dumps are whole modules parses.
    if (auto modules = top->getOps<ModuleOp>(); !isBinary && llvm::hasNItemsOrMore(modules, 2)) {
      emitError((*std::next(modules.begin())).getLoc(), "a file holds one module");
      return nullptr;
    }
    program = ModuleOp::create(FileLineColLoc::get(context, name, 0, 0));
    program.getBody()->getOperations().splice(program.end(), top->getOperations());
  }
  OwningOpRef<ModuleOp> owned = program;
  LogicalResult upgraded = failure();
  if (!survives(context, [&] { upgraded = upgradeOps(program); })) {
    emitError(owned.release().getLoc(), "an op in an old spelling is malformed");
    return nullptr;
  }
  if (failed(upgraded))
    return nullptr;
  prepareForVerifier(program);
  return owned;
}

OwningOpRef<ModuleOp> readProgram(StringRef bytes, StringRef name, llvm::SourceMgr &sources,
                                  MLIRContext *context, const PinnedSizes &pinned) {
  if (std::optional<std::string> pointer = explainLfsPointer(bytes)) {
    emitError(UnknownLoc::get(context)) << name << " " << *pointer;
    return nullptr;
  }
  bool isModel = from_onnx::looksLikeModel(bytes);
  bool isTorchText = !isModel && from_onnx::prepareForTorchText(bytes, context);
  OwningOpRef<ModuleOp> program = isModel ? from_onnx::importModel(bytes, name, pinned, context)
                                          : parseProgram(bytes, name, sources, context);
  if (program && isTorchText)
    program = from_onnx::importTorchModule(*program, name);
  if (isModel)
    return program && succeeded(verifyProgram(*program)) ? std::move(program) : nullptr;
  // A log whose dumps are functions parses, and only the verifier finds them repeated.
  bool isBinary = isBytecode(llvm::MemoryBufferRef(bytes, name));
  ScopedDiagnosticHandler handler(
      context, [&](Diagnostic &diagnostic) { return reword(isBinary, &sources, diagnostic); });
  return program && succeeded(verifyProgram(*program)) ? std::move(program) : nullptr;
}

} // namespace stepwell
