// The functions, globals and executables of a log, each parsed alone and at most once. So what
// cannot be read spoils only what uses it.

#ifndef STEPWELL_SIMULATOR_LOGS_PIECES_H
#define STEPWELL_SIMULATOR_LOGS_PIECES_H

#include "simulator/Interpreter/Program.h"
#include "simulator/Logs/Dumps.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/SetVector.h"

namespace stepwell::sim {

struct Piece {
  bool isInitializer() const { return op.name == "util.initializer"; }
  /// A function of ours that runs before any call, and that nothing names.
  bool runsAtLoad() const;
  bool isOwnKernel() const { return op.name == "sw.kernel"; }
  bool isExport() const {
    return op.name.ends_with("executable.export") || op.name == "iree_codegen.dispatch_config";
  }
  /// Why it is never parsed, or nothing.
  StringRef getExclusion() const;

  /// Where it first appears.
  OpText op;
  const Dump *dump = nullptr;
  /// Its symbol, or what else tells it from the other pieces of its module.
  std::string key;

  /// These are filled in on demand.
  std::optional<llvm::SetVector<StringRef>> references;
  std::shared_ptr<Program> parsed;
  std::string problem;
};

class Pieces {
public:
  /// `dumps` must outlive it.
  Pieces(MLIRContext &context, ArrayRef<Dump> dumps);

  /// The same piece for the same text and aliases.
  Piece *get(const OpText &op, const Dump &dump);
  /// Every symbol that its text names.
  static ArrayRef<StringRef> getReferences(Piece &piece);
  /// The op, unverified, with the log's lines as its locations. Throws if it cannot be read.
  Operation *parse(Piece &piece);
  /// A verified module of copies. Throws if one cannot be read, or they are invalid together.
  OwningOpRef<ModuleOp> assemble(ArrayRef<Piece *> members);

private:
  DenseResourceElementsHandle getResource(StringRef name);

  MLIRContext &context;
  std::map<std::pair<uint64_t, uint64_t>, Piece> pieces;
  DenseMap<const Dump *, uint64_t> aliasHashes;
  /// A function's dump lacks the data of its resources, so it comes from any dump that has it.
  llvm::StringMap<StringRef> resourceDigits;
  llvm::StringMap<DenseResourceElementsHandle> resources;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_LOGS_PIECES_H
