// A dump of a module replaces all that was known of it. A dump of a function replaces that function
// in the latest module that has its name. The subjects of a module are its public functions, each
// with all that it uses.

#include "simulator/Logs/Replay.h"

#include "compiler/Input/Iree/Accesses.h"
#include "simulator/Logs/Elided.h"
#include "simulator/Logs/KernelForm.h"
#include "simulator/Logs/Pieces.h"

#include "llvm/ADT/StringSet.h"

namespace stepwell::sim {
namespace {

/// One module, whatever it is nested in.
struct Scope {
  llvm::MapVector<StringRef, Piece *> pieces;
  /// The names of the ops around it.
  std::string path;
  /// Whether it was dumped before a pass, which may since have changed any of it.
  bool isStale = false;
  /// Whether it only gathers functions whose module the log has not shown.
  bool isMadeUp = false;
};

/// What one dump shows: modules, or one piece.
struct Shown {
  std::vector<Scope> scopes;
  Piece *piece = nullptr;
};

/// What is remembered of a subject.
struct Lineage {
  std::vector<Piece *> members;
  Form form;
  KernelHistory kernel;
  ElidedConstants elided;
};

class Replay {
public:
  Replay(ArrayRef<Dump> dumps, MLIRContext &context, Bisection &bisection)
      : dumps(dumps), pieces(context, dumps), bisection(bisection) {
    Scope host;
    for (const Dump &dump : dumps)
      shown.push_back(read(dump, host));
    loose->isMadeUp = true;
  }

  void run() {
    for (size_t i = 0; i < dumps.size(); ++i) {
      const Dump &dump = dumps[i];
      Snapshot snapshot = {.pass = namePass(i), .line = dump.line};
      if (dump.when == Dump::AfterFailure)
        snapshot.failure = "the pass failed" + (dump.error.empty() ? "" : ": " + dump.error.str());
      else if (dump.isCut || dump.ops.empty())
        snapshot.skipped = dump.isCut ? "it is cut off" : "no op follows its banner";
      else if (!bisection.hasCulprit())
        shown[i].piece ? splice(i, snapshot) : replace(i, snapshot);
      if (!snapshot.forms.empty() && dump.line != 0 && dump.file != dumps.front().file)
        snapshot.note = dump.file;
      bisection.add(std::move(snapshot));
    }
  }

private:
  static bool holdsModules(const OpText &op) {
    return llvm::is_contained({"builtin.module", "hal.executable", "hal.executable.variant",
                               "hal.executable.source", "stream.executable"},
                              op.name);
  }

  static bool holdsOwnKernels(const OpText &op) {
    return op.symbol == sw::SwDialect::kKernelsModule;
  }

  /// Our kernels run only as a part of the functions that launch them, so they share their scope.
  void addKernels(const OpText &module, const Dump &dump, Scope &scope) {
    for (const OpText &op : module.split())
      if (Piece *piece = pieces.get(op, dump); !piece->key.empty())
        scope.pieces[piece->key] = piece;
  }

  /// Adds the scope of `ops`, and those nested in it. Exports stand beside their kernels' module.
  void addScopes(ArrayRef<OpText> ops, const Dump &dump, Scope scope, std::vector<Scope> &scopes) {
    // While a function launches them, the kernels of `flow` run as a part of it.
    bool hasHost = llvm::any_of(ops, std::mem_fn(&OpText::isFunction));
    Scope inner = {.isStale = scope.isStale};
    SmallVector<const OpText *> nested;
    for (const OpText &op : ops) {
      if (holdsOwnKernels(op)) {
        addKernels(op, dump, scope);
      } else if (holdsModules(op) || (op.name == "flow.executable" && !hasHost)) {
        nested.push_back(&op);
      } else if (Piece *piece = pieces.get(op, dump); !piece->key.empty()) {
        (op.name.ends_with(".export") ? inner : scope).pieces[piece->key] = piece;
      } else if (!piece->getExclusion().empty()) {
        scope.pieces[op.name] = piece;
      }
    }
    for (const OpText *op : nested) {
      inner.path = scope.path + (op->symbol.empty() ? "" : op->symbol.str() + "::@");
      addScopes(op->split(), dump, inner, scopes);
    }
    if (!scope.pieces.empty())
      scopes.push_back(std::move(scope));
  }

  /// `host` is the last module that stood alone in a dump, with the pieces that have come since.
  Shown read(const Dump &dump, Scope &host) {
    Shown result;
    bool isAlone = dump.line != 0 && dump.ops.size() == 1;
    if (isAlone && !holdsModules(dump.ops.front())) {
      result.piece = pieces.get(dump.ops.front(), dump);
      if (host.pieces.contains(result.piece->key))
        host.pieces[result.piece->key] = result.piece;
      return result;
    }
    Scope scope = isAlone && holdsOwnKernels(dump.ops.front()) ? host : Scope();
    scope.isStale = dump.when == Dump::Before;
    addScopes(dump.ops, dump, std::move(scope), result.scopes);
    host = result.scopes.size() == 1 ? result.scopes.front() : Scope();
    return result;
  }

  /// The pass that made dump `i`. For a dump before a pass, that is the last one to have started on
  /// what has changed.
  std::string namePass(size_t i) {
    const Dump &dump = dumps[i];
    SmallVector<Piece *> all;
    if (shown[i].piece)
      all.push_back(shown[i].piece);
    for (const Scope &scope : shown[i].scopes)
      llvm::append_range(all, llvm::make_second_range(scope.pieces));

    std::set<size_t> candidates;
    // What has not been seen before may come from the pass on the module around it.
    std::optional<size_t> latest;
    if (i > 0 && (!shown[i].piece || !shown[i - 1].piece))
      latest = i - 1;
    for (Piece *piece : all) {
      auto [last, isNew] = lastDumps.try_emplace(piece->key, i);
      if (isNew)
        continue;
      size_t before = std::exchange(last->second, i);
      latest = std::max(latest.value_or(0), before);
      if (Scope *scope = scopes.lookup(piece->key).get();
          scope && scope->pieces.lookup(piece->key) != piece)
        candidates.insert(before);
    }
    if (dump.when != Dump::Before)
      return dump.pass;
    if (candidates.empty())
      return latest ? dumps[*latest].pass : "";
    llvm::SetVector<StringRef> names;
    for (size_t candidate : candidates)
      if (dumps[candidate].when == Dump::Before)
        names.insert(dumps[candidate].pass);
    return names.empty() ? "(a pass before " + dump.pass + ")" : llvm::join(names, " or ");
  }

  static bool isDefinition(const Piece *piece) {
    return piece->op.isFunction() && piece->op.body.data();
  }

  std::shared_ptr<Scope> enter(const Scope &scope) {
    auto entered = std::make_shared<Scope>(scope);
    for (StringRef key : llvm::make_first_range(scope.pieces))
      scopes[key] = entered;
    return entered;
  }

  void replace(size_t i, Snapshot &snapshot) {
    llvm::StringSet<> defined;
    for (const Scope &scope : shown[i].scopes)
      for (auto [key, piece] : scope.pieces)
        if ((isDefinition(piece) || piece->isOwnKernel()) && !defined.insert(key).second)
          ambiguous.insert(key);
    snapshot.note = "it holds no function";
    for (const Scope &scope : shown[i].scopes) {
      addForms(*enter(scope), nullptr, snapshot);
      for (Piece *piece : llvm::make_second_range(scope.pieces))
        if (!piece->getExclusion().empty())
          snapshot.note = piece->getExclusion();
    }
    if (!snapshot.forms.empty())
      snapshot.note.clear();
  }

  /// A log of dumps before passes shows what a pass on a module did only piece by piece. Each
  /// piece's next dump has it as that pass left it.
  Scope lookAhead(const Scope &stale, size_t i) const {
    Scope fresh = stale;
    size_t end = i;
    for (; end < shown.size(); ++end) {
      auto found = llvm::find_if(shown[end].scopes, [&](const Scope &scope) {
        return scope.pieces.contains(shown[i].piece->key);
      });
      if (found != shown[end].scopes.end()) {
        fresh = *found;
        break;
      }
    }
    for (const Shown &between : llvm::reverse(ArrayRef(shown).slice(i, end - i)))
      if (between.piece && fresh.pieces.contains(between.piece->key))
        fresh.pieces[between.piece->key] = between.piece;
    fresh.isStale = false;
    return fresh;
  }

  void splice(size_t i, Snapshot &snapshot) {
    Piece *piece = shown[i].piece;
    if (ambiguous.contains(piece->key)) {
      snapshot.skipped = "several modules have a function @" + piece->key;
      return;
    }
    std::shared_ptr<Scope> &known = scopes[piece->key];
    std::shared_ptr<Scope> scope = known ? known : (known = loose);
    bool wasStale = scope->isStale && dumps[i].when == Dump::Before;
    if (wasStale)
      scope = enter(lookAhead(*scope, i));
    scope->pieces[piece->key] = piece;
    addForms(*scope, wasStale ? nullptr : piece, snapshot);
    if (snapshot.forms.empty())
      snapshot.note = piece->getExclusion().empty() ? "no function that is followed uses it"
                                                    : piece->getExclusion();
  }

  /// `root`, what it refers to, and the initializers of any globals among those.
  static std::vector<Piece *> findMembers(const Scope &scope, Piece *root) {
    llvm::SetVector<Piece *> reached;
    reached.insert(root);
    for (Piece *piece : llvm::make_second_range(scope.pieces))
      if (piece->runsAtLoad())
        reached.insert(piece);
    for (size_t next = 0; next < reached.size(); ++next) {
      Piece *piece = reached[next];
      for (StringRef name : Pieces::getReferences(*piece))
        if (Piece *used = scope.pieces.lookup(name))
          reached.insert(used);
      if (piece->op.name == "util.global")
        for (Piece *other : llvm::make_second_range(scope.pieces))
          if (other->isInitializer() &&
              llvm::is_contained(Pieces::getReferences(*other), piece->key))
            reached.insert(other);
    }
    std::vector<Piece *> members = {reached.begin(), reached.end()};
    llvm::sort(members, [&](Piece *a, Piece *b) {
      return scope.pieces.find(a->key) < scope.pieces.find(b->key);
    });
    return members;
  }

  /// For each subject that uses `changed`, or for all.
  void addForms(const Scope &scope, Piece *changed, Snapshot &snapshot) {
    auto definitions = llvm::filter_to_vector(llvm::make_second_range(scope.pieces), isDefinition);
    // A pass on a module may change what a private function does, along with its callers.
    bool takesAll = scope.isMadeUp ||
                    llvm::all_of(definitions, [](Piece *piece) { return piece->op.isPrivate; });
    for (Piece *root : definitions) {
      if ((root->op.isPrivate && !takesAll) || root->runsAtLoad() || !bisection.wants(root->key))
        continue;
      std::vector<Piece *> members = findMembers(scope, root);
      if (changed && !llvm::is_contained(members, changed))
        continue;
      for (StringRef kind : {"flow.executable.export ", "stream.executable.export ",
                             "hal.executable.export ", "iree_codegen.dispatch_config "})
        if (Piece *exported = scope.pieces.lookup(kind.str() + root->key))
          members.push_back(exported);
      std::string subject = "@" + (ambiguous.contains(root->key) ? scope.path : "") + root->key;
      Lineage &lineage = lineages[subject];
      if (members != lineage.members) {
        lineage.members = std::move(members);
        try {
          lineage.form = makeForm(lineage, *root);
        } catch (const Fault &fault) {
          lineage.form = {.skipped = fault.describe()};
        }
        lineage.form.subject = subject;
      }
      snapshot.forms.push_back(lineage.form);
    }
  }

  Form makeForm(Lineage &lineage, Piece &root) {
    // Its own problem says the most.
    pieces.parse(root);
    ArrayRef<Piece *> members =
        ArrayRef(lineage.members).take_while([](Piece *piece) { return !piece->isExport(); });
    OwningOpRef<ModuleOp> module = pieces.assemble(members);
    int folds = lineage.elided.follow(*module);
    std::string readers;
    if (OwningOpRef<ModuleOp> converted = convertForeignOps(*module, readers))
      module = std::move(converted);
    auto function = module->lookupSymbol<FunctionOpInterface>(root.key);
    if (!function)
      unsupported("'" + root.op.name + "' is no function that can be called");
    std::shared_ptr<Program> program = makeProgram(std::move(module));

    SmallVector<HeldOp> exports;
    for (Piece *piece : ArrayRef(lineage.members).drop_front(members.size())) {
      try {
        std::shared_ptr<Program> owner = makeProgram(pieces.assemble(piece));
        exports.push_back({owner, &owner->module.getBody()->front()});
      } catch (const Fault &) {
        // The grid of an earlier export may no longer be right.
        if (usesWorkgroupIds(function.getFunctionBody()))
          throw;
      }
    }
    Form form = iree::isDispatch(function) ? lineage.kernel.makeForm(program, function, exports)
                                           : makeFunctionForm(program, function);
    if (form.skipped.empty())
      form.interface += " after " + std::to_string(folds) + " folds";
    form.configure = [inner = form.configure](Options &options) {
      options.tileSizes = [](Type, Type, Type) -> std::array<int64_t, 3> {
        unsupported("the log has not yet shown the target's tile sizes");
      };
      if (inner)
        inner(options);
    };
    return form;
  }

  ArrayRef<Dump> dumps;
  Pieces pieces;
  Bisection &bisection;
  std::vector<Shown> shown;

  /// By the keys of pieces: the latest module that has one, and the last dump that showed it.
  llvm::StringMap<std::shared_ptr<Scope>> scopes;
  llvm::StringMap<size_t> lastDumps;
  std::shared_ptr<Scope> loose = std::make_shared<Scope>();
  /// The names that functions of several modules have.
  llvm::StringSet<> ambiguous;
  llvm::StringMap<Lineage> lineages;
};

} // namespace

void replay(ArrayRef<Dump> dumps, MLIRContext &context, Bisection &bisection) {
  Replay(dumps, context, bisection).run();
}

} // namespace stepwell::sim
