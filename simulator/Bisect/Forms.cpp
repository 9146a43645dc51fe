// What every source of snapshots makes its forms with.

#include "simulator/Bisect/Bisection.h"

#include "compiler/Constants/Initializer.h"
#include "runtime/ModuleFile.h"

#include "llvm/ADT/SetVector.h"

namespace stepwell::sim {
namespace {

/// Attributes and types are unique in their context, so their addresses stand for them.
class Fingerprinter {
public:
  uint64_t run(Operation *root) {
    reached.insert(root);
    // No symbol names what runs before any call, or the data that has been laid out.
    if (Operation *parent = root->getParentOp())
      for (Operation &sibling : *root->getBlock())
        if (isa<ModuleOp>(parent) && isUsedWithoutName(&sibling))
          reached.insert(&sibling);
    // NOLINTNEXTLINE(modernize-loop-convert): it grows.
    for (size_t i = 0; i < reached.size(); ++i)
      reached[i]->walk<WalkOrder::PreOrder>([&](Operation *op) { addOp(op); });
    return llvm::hash_combine_range(words);
  }

private:
  static bool isUsedWithoutName(Operation *op) {
    auto name = op->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName());
    return name ? name.strref() == StringRef(kInitializerName) ||
                      op->hasAttr(StringRef(kInitializerName))
                : !isa<ModuleOp>(op);
  }

  void addAddress(const void *address) { words.push_back(reinterpret_cast<uintptr_t>(address)); }
  /// Values and blocks are numbered as they first appear.
  void addNumber(const void *address) {
    words.push_back(numbers.try_emplace(address, numbers.size()).first->second);
  }
  void addValue(Value value) {
    addNumber(value.getAsOpaquePointer());
    addAddress(value.getType().getAsOpaquePointer());
  }

  void addOp(Operation *op) {
    DictionaryAttr attributes = op->getAttrDictionary();
    addAddress(op->getName().getAsOpaquePointer());
    addAddress(attributes.getAsOpaquePointer());
    words.push_back(op->hashProperties());
    if (!reached.contains(op))
      addNumber(op->getBlock());
    llvm::for_each(op->getOperands(), [&](Value value) { addValue(value); });
    llvm::for_each(op->getResults(), [&](Value value) { addValue(value); });
    llvm::for_each(op->getSuccessors(), [&](Block *block) { addNumber(block); });
    for (Region &region : op->getRegions()) {
      addNumber(&region);
      for (Block &block : region) {
        addNumber(&block);
        llvm::for_each(block.getArguments(), [&](Value value) { addValue(value); });
      }
    }

    auto [entry, isNew] = references.try_emplace(attributes);
    if (isNew)
      attributes.walk<WalkOrder::PreOrder>([&](SymbolRefAttr name) {
        entry->second.push_back(name);
        return WalkResult::skip();
      });
    for (SymbolRefAttr name : entry->second) {
      // An export's code is beside it, in its executable.
      Operation *symbol = symbols.lookupNearestSymbolFrom(op, name);
      if (!symbol || !isa<FunctionOpInterface>(symbol))
        symbol = symbols.lookupNearestSymbolFrom(op, name.getRootReference());
      if (symbol)
        reached.insert(symbol);
    }
  }

  std::vector<uint64_t> words;
  llvm::SetVector<Operation *> reached;
  DenseMap<const void *, uint64_t> numbers;
  DenseMap<Attribute, SmallVector<SymbolRefAttr, 1>> references;
  SymbolTableCollection symbols;
};

} // namespace

uint64_t fingerprint(Operation *op) { return Fingerprinter().run(op); }

std::shared_ptr<Program> makeProgram(OwningOpRef<ModuleOp> module) {
  return {new Program(module.release()), [](Program *program) {
            OwningOpRef<ModuleOp> owned(program->module);
            delete program;
          }};
}

bool hasState(ModuleOp module) {
  WalkResult walk = module.walk([](Operation *op) -> WalkResult {
    auto buffer = dyn_cast<memref::GlobalOp>(op);
    // `util` and `ml_program` globals say so by this name; TOSA's variables always are.
    return failure(isa<sw::GlobalOp>(op) || (buffer && !buffer.getConstant()) ||
                   op->hasAttr("is_mutable") || op->hasAttr(kWritesAttr) ||
                   op->getName().getStringRef() == "tosa.variable");
  });
  return walk.wasInterrupted();
}

void callInTurn(Machine &machine, size_t count, function_ref<void(size_t)> call) {
  for (size_t i = 0; i < count; ++i) {
    size_t start = machine.observations.size();
    call(i);
    for (Observation &observation : MutableArrayRef(machine.observations).drop_front(start))
      observation.name += i > 0 ? " of call " + std::to_string(i + 1) : "";
  }
}

Form makeFunctionForm(std::shared_ptr<Program> program, FunctionOpInterface function) {
  Form form{.subject = "@" + function.getName().str()};
  std::vector<Port> ports;
  try {
    ports = getInputPorts(function);
    for (const Port &port : ports) {
      auto shaped = dyn_cast<ShapedType>(port.type);
      form.interface += formatIndices(shaped ? shaped.getShape() : ArrayRef<int64_t>()) +
                        std::to_string(Element::in(port.type).stride());
    }
  } catch (const Fault &fault) {
    return {.subject = form.subject, .skipped = fault.describe()};
  }
  form.interface += " -> " + std::to_string(function.getNumResults());
  form.fingerprint = fingerprint(function);
  form.op = function;
  form.program = std::move(program);
  form.run = [function, ports](Machine &machine, Inputs &inputs) {
    callInTurn(machine, hasState(machine.program.module) ? 2 : 1,
               [&](size_t) { callEntry(machine, function, inputs.get(ports)); });
  };
  return form;
}

} // namespace stepwell::sim
