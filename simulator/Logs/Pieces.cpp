#include "simulator/Logs/Pieces.h"

#include "compiler/Input/Reader.h"
#include "compiler/Input/Tokens.h"
#include "runtime/ModuleFile.h"
#include "simulator/Bisect/Bisection.h"

#include "mlir/IR/AttrTypeSubElements.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

namespace stepwell::sim {

constexpr StringRef kHostCode = "it is IREE's host code";

bool Piece::runsAtLoad() const {
  if (!op.isFunction() || !op.body.data())
    return false;
  StringRef heading = op.text.take_front(op.body.data() - op.text.data());
  return op.symbol == StringRef(kInitializerName) || heading.contains(kInitializerName);
}

StringRef Piece::getExclusion() const {
  if (op.name == "llvm.func" && op.body.data())
    return "it is in the llvm dialect";
  if (op.name.starts_with("spirv."))
    return "it is in the spirv dialect";
  if (op.name == "hal.executable.binary")
    return "it is machine code";
  return op.name.starts_with("vm.") ? kHostCode : "";
}

Pieces::Pieces(MLIRContext &context, ArrayRef<Dump> dumps) : context(context) {
  for (const Dump &dump : dumps) {
    for (auto [name, digits] : dump.resources)
      resourceDigits.try_emplace(name, digits);
    uint64_t &hash = aliasHashes[&dump];
    for (auto [name, definition] : dump.aliases)
      if (!name.starts_with("#loc"))
        hash = llvm::hash_combine(hash, llvm::xxh3_64bits(definition));
  }
}

Piece *Pieces::get(const OpText &op, const Dump &dump) {
  auto [entry, isNew] = pieces.try_emplace({llvm::xxh3_64bits(op.text), aliasHashes[&dump]});
  Piece &piece = entry->second;
  if (!isNew)
    return &piece;
  piece = {op, &dump, op.symbol.str()};
  if (piece.isExport())
    piece.key = (op.name + " " + op.symbol).str();
  else if (piece.isInitializer())
    piece.key =
        ("initializer of " + Tokens(op.text.split("global.store").second.split(',').second).next())
            .str();
  return &piece;
}

/// Calls `visit` for each token, which may take those after it.
static void forEachToken(StringRef text, function_ref<void(StringRef, Tokens &)> visit) {
  Tokens tokens(text);
  for (StringRef token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (token == "dense")
      tokens.skipLiteral();
    visit(token, tokens);
  }
}

ArrayRef<StringRef> Pieces::getReferences(Piece &piece) {
  if (!piece.references) {
    piece.references.emplace();
    StringRef text = piece.getExclusion().empty() ? piece.op.text : "";
    for (size_t at = text.find('@'); at != StringRef::npos; at = text.find('@', at + 1))
      piece.references->insert(Tokens(text.substr(at + 1)).next().trim('"'));
  }
  return piece.references->getArrayRef();
}

DenseResourceElementsHandle Pieces::getResource(StringRef name) {
  if (auto found = resources.find(name); found != resources.end())
    return found->second;
  std::optional<AsmResourceBlob> blob;
  std::string bytes;
  // The first four bytes give an alignment.
  if (llvm::tryGetFromHex(resourceDigits.lookup(name), bytes) && bytes.size() >= 4)
    blob = HeapAsmResourceBlob::allocateAndCopyWithAlign(
        ArrayRef(bytes.data(), bytes.size()).drop_front(4), alignof(std::max_align_t));
  auto handle =
      DenseResourceElementsHandle::getManagerInterface(&context).insert(name, std::move(blob));
  return resources.try_emplace(name, handle).first->second;
}

/// Runs `step`, and returns its first error.
static std::string catchError(MLIRContext &context, function_ref<int64_t(FileLineColLoc)> getLine,
                              function_ref<void()> step) {
  std::string error;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    if (!error.empty() || diagnostic.getSeverity() != DiagnosticSeverity::Error)
      return;
    if (auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
      error = "line " + std::to_string(getLine(place)) + ": ";
    error += diagnostic.str();
  });
  step();
  return error;
}

static std::string explainParseError(StringRef error) {
  StringRef op = error.split("unknown op '").second.split('\'').first;
  if (op.starts_with("stream.") || op.starts_with("hal.") || op.starts_with("util."))
    return (kHostCode + ", with '" + op + "'").str();
  // The reader's advice is for the authors of programs.
  return "it cannot be read: " + error.split("; export").first.str();
}

Operation *Pieces::parse(Piece &piece) {
  if (piece.problem.empty())
    piece.problem = piece.getExclusion();
  if (!piece.problem.empty())
    unsupported(piece.problem);
  if (piece.parsed)
    return &piece.parsed->module.getBody()->front();

  const auto &aliases = piece.dump->aliases;
  std::string text = piece.op.text.str();
  llvm::SetVector<StringRef> used;
  auto scan = [&](StringRef token, Tokens &tokens) {
    if ((token[0] == '#' || token[0] == '!') && aliases.contains(token))
      used.insert(aliases.find(token)->first);
    else if (token == "dense_resource" && tokens.consume("<"))
      getResource(tokens.next().trim('"'));
  };
  forEachToken(text, [&](StringRef token, Tokens &tokens) {
    // What debug information says of the source would hide the log's lines.
    if (token == "loc" && tokens.peek() == "(" && tokens.consumeGroup("()"))
      std::fill(text.begin() + (token.data() - text.data()),
                text.begin() + (tokens.getPosition() - text.data()), ' ');
    else
      scan(token, tokens);
  });
  // NOLINTNEXTLINE(modernize-loop-convert): it grows.
  for (size_t i = 0; i < used.size(); ++i)
    forEachToken(aliases.lookup(used[i]), scan);
  std::string header;
  for (auto [name, definition] : aliases)
    if (used.contains(name))
      header += definition.str() + "\n";
  text.insert(0, header);
  auto getLine = [&, above = llvm::count(header, '\n')](FileLineColLoc place) {
    return piece.op.line + std::max<int64_t>(place.getLine() - above - 1, 0);
  };

  OwningOpRef<ModuleOp> module;
  std::string error = catchError(context, getLine, [&] {
    llvm::SourceMgr sources;
    module = parseProgram(text, piece.dump->file, sources, &context);
  });
  if (!module || !llvm::hasSingleElement(*module->getBody()))
    unsupported(piece.problem = explainParseError(module ? "it is not one op" : error));

  // The parser gives each resource a new name, by a suffix to one that is taken.
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](DenseResourceElementsAttr value) {
    return DenseResourceElementsAttr::get(
        value.getType(), getResource(value.getRawHandle().getKey().rsplit('_').first));
  });
  if (StringRef(text).contains("dense_resource"))
    replacer.recursivelyReplaceElementsIn(*module);
  module->walk([&](Operation *op) {
    if (auto place = op->getLoc()->findInstanceOf<FileLineColLoc>())
      op->setLoc(
          FileLineColLoc::get(&context, piece.dump->file, getLine(place), place.getColumn()));
  });
  piece.parsed = makeProgram(std::move(module));
  return parse(piece);
}

OwningOpRef<ModuleOp> Pieces::assemble(ArrayRef<Piece *> members) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
  int initializers = 0;
  for (Piece *piece : members) {
    Operation *op = parse(*piece)->clone();
    if (piece->isOwnKernel() && !getKernelsModule(*module))
      module->push_back(ModuleOp::create(module->getLoc(), sw::SwDialect::kKernelsModule));
    (piece->isOwnKernel() ? getKernelsModule(*module) : *module).push_back(op);
    if (piece->isInitializer())
      SymbolTable::setSymbolName(op, "__initializer_" + std::to_string(initializers++));
  }
  LogicalResult result = success();
  std::string error = catchError(
      context, [](FileLineColLoc place) { return place.getLine(); },
      [&] { result = verifyProgram(*module); });
  if (failed(result))
    unsupported("it lacks a symbol, or is not valid in MLIR 22: " + error);
  return module;
}

} // namespace stepwell::sim
