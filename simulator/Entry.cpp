#include "simulator/Entry.h"

#include "compiler/Constants/Initializer.h"
#include "compiler/Input/Iree/IreeOps.h"
#include "runtime/ModuleFile.h"
#include "simulator/Ops/Globals.h"
#include "simulator/Ops/Sw.h"

namespace stepwell::sim {

/// The tensor that a foreign handle is imported as or exported from, or else the value's own type.
static Type findTensorType(Value value) {
  if (auto exported = value.getDefiningOp<iree::ExportOp>())
    return exported.getSource().getType();
  for (Operation *user : value.getUsers())
    if (isa<iree::ImportOp>(user) && !isa<ShapedType>(value.getType()))
      return user->getResult(0).getType();
  return value.getType();
}

Type getPortType(Value value) {
  Type type = findTensorType(value);
  auto shaped = dyn_cast<ShapedType>(type);
  Type element = getElementTypeOrSelf(type);
  if (!element.isIntOrIndexOrFloat() && !isa<ComplexType>(element))
    unsupported("a value of type " + formatType(type) + " cannot be passed to or from a function");
  if (!shaped)
    return type;
  if (!shaped.hasRank())
    unsupported("a value of unknown rank cannot be passed to or from a function");
  if (auto tensor = dyn_cast<RankedTensorType>(type);
      tensor && isa_and_present<iree::PackedStorageAttr>(tensor.getEncoding()) &&
      element.isInteger(1))
    element = IntegerType::get(type.getContext(), 1, IntegerType::Unsigned);
  return RankedTensorType::get(shaped.getShape(), element);
}

/// The globals of dynamic shape that a function's `sw.reads` or `sw.writes` lists.
static ArrayRef<int64_t> listGlobals(Operation *function, StringRef attribute) {
  auto numbers = function->getAttrOfType<DenseI64ArrayAttr>(attribute);
  return numbers ? numbers.asArrayRef() : ArrayRef<int64_t>();
}

std::vector<Port> getInputPorts(FunctionOpInterface function) {
  if (function.isExternal())
    unsupported("@" + function.getName() + " has no body");
  std::vector<Port> ports;
  for (BlockArgument argument :
       function.getArguments().drop_back(listGlobals(function, kReadsAttr).size())) {
    auto named = dyn_cast<NameLoc>(argument.getLoc());
    auto name =
        function.getArgAttrOfType<StringAttr>(argument.getArgNumber(), "ml_program.identifier");
    ports.push_back({name    ? name.str()
                     : named ? named.getName().str()
                             : "",
                     getPortType(argument)});
  }
  return ports;
}

SmallVector<sw::ValueSignatureAttr> describePorts(ArrayRef<Port> ports) {
  int64_t next = 0;
  return llvm::map_to_vector(ports, [&](const Port &port) {
    auto tensor = dyn_cast<RankedTensorType>(port.type);
    int64_t count = tensor ? tensor.getNumDynamicDims() : 0;
    next += count;
    return sw::ValueSignatureAttr::get(port.type.getContext(), port.name, port.type,
                                       llvm::to_vector(llvm::seq(next - count, next)),
                                       SmallVector<int64_t>(count, -1), ArrayAttr());
  });
}

sw::SignatureAttr getCallersSignature(Operation *function) {
  auto all = function->getAttrOfType<sw::SignatureAttr>(sw::SwDialect::kSignatureAttr);
  if (!all || all.getName() == StringRef(kInitializerName))
    return nullptr;
  return sw::SignatureAttr::get(
      all.getContext(), all.getName(),
      all.getArguments().drop_back(listGlobals(function, kReadsAttr).size()),
      all.getResults().drop_back(listGlobals(function, kWritesAttr).size()));
}

Array reinterpret(const Array &tensor, const Element &element) {
  Array result = tensor;
  if (element.stride() == tensor.element.stride()) {
    result.element = element;
    return result;
  }
  // An i1 may be packed on one side only.
  if (element.bits != 1 || tensor.element.bits != 1)
    unsupported("elements of " + formatType(tensor.element.type) + " cannot stand for " +
                formatType(element.type));
  result = Array::allocate(element, tensor.sizes, Buffer::Contents::Zeros);
  copy(tensor, result);
  return result;
}

/// A buffer that the function may write, with the strides that its type asks for.
static Array copyToMemRef(const Array &tensor, MemRefType type) {
  Sizes strides;
  int64_t offset = 0;
  if (type.getLayout().isIdentity() || failed(type.getStridesAndOffset(strides, offset)))
    return tensor.clone();
  offset = ShapedType::isDynamic(offset) ? 0 : offset;
  int64_t extent = 1;
  for (size_t i = strides.size(); i-- > 0;) {
    strides[i] = ShapedType::isDynamic(strides[i]) ? extent : strides[i];
    if (strides[i] < 0 || offset < 0)
      unsupported("an argument with a negative stride or offset cannot be made");
    extent += countElements({strides[i], std::max<int64_t>(tensor.sizes[i] - 1, 0)});
  }
  Array buffer = Array::allocate(tensor.element, offset + extent);
  buffer.offset = offset;
  buffer.sizes = tensor.sizes;
  buffer.strides = strides;
  copy(tensor, buffer);
  return buffer;
}

static Datum makeArgument(BlockArgument argument, const Array &input, bool isHostCode) {
  Type type = findTensorType(argument);
  Array value = reinterpret(input, Element::in(type));
  if (auto shaped = dyn_cast<ShapedType>(type))
    value.checkShape(shaped);
  if (auto memref = dyn_cast<MemRefType>(type)) {
    value = copyToMemRef(value, memref);
    // A caller's inputs never change.
    value.buffer->isReadOnly = isHostCode;
  }
  if (isa<TensorType, MemRefType>(type))
    return {.array = value};
  return {.cells = llvm::to_vector<2>(value.readAll())};
}

static Array makeTensor(Datum datum, Value value) {
  Type type = findTensorType(value);
  if (!datum.array.buffer) {
    auto vector = dyn_cast<VectorType>(type);
    return Array::fromCells(Element::in(type), vector ? vector.getShape() : ArrayRef<int64_t>(),
                            datum.cells.data());
  }
  if (isa<BaseMemRefType>(type))
    return datum.array.clone();
  return isa<RankedTensorType>(type) ? reinterpret(datum.array, Element::in(getPortType(value)))
                                     : datum.array;
}

Operation *findReturn(FunctionOpInterface function) {
  for (Block &block : function.getFunctionBody())
    if (block.getNumSuccessors() == 0 && block.back().getNumOperands() == function.getNumResults())
      return &block.back();
  return nullptr;
}

/// Returns its results as tensors.
static std::vector<Array> call(Machine &machine, FunctionOpInterface function,
                               std::vector<Datum> arguments) {
  std::vector<Datum> values =
      machine.program.getFunction(function.getFunctionBody()).call(machine, std::move(arguments));
  finishCommands(machine);
  std::vector<Array> results;
  Operation *exit = findReturn(function);
  try {
    for (auto [i, value] : llvm::enumerate(values))
      results.push_back(makeTensor(std::move(value), exit->getOperand(i)));
  } catch (Fault &fault) {
    fault.op = exit;
    throw;
  }
  return results;
}

namespace {
struct InitializedModules {
  DenseSet<Operation *> modules;
};
} // namespace

static void initialize(Machine &machine, Operation *module) {
  if (!machine.getState<InitializedModules>().modules.insert(module).second)
    return;
  for (auto function : module->getRegion(0).getOps<func::FuncOp>()) {
    if (function.getName() == "sw.initializer")
      machine.getState<InitializerResults>().values = call(machine, function, {});
    else if (function->hasAttr("sw.initializer"))
      call(machine, function, {});
  }
}

void callEntry(Machine &machine, FunctionOpInterface function, ArrayRef<Array> inputs) {
  // What cannot be run is found before any time is spent.
  machine.program.getFunction(function.getFunctionBody());
  initialize(machine, function->getParentOp());
  std::vector<Array> &globals = machine.getState<InitializerResults>().values;
  auto getGlobal = [&](int64_t number) -> Array & {
    if (number < 0 || number >= std::ssize(globals))
      unsupported("the initializer has given no result " + Twine(number));
    return globals[number];
  };
  std::vector<Array> all = inputs;
  for (int64_t number : listGlobals(function, kReadsAttr))
    all.push_back(getGlobal(number));
  if (all.size() != function.getNumArguments())
    unsupported("@" + function.getName() + " takes " + Twine(function.getNumArguments()) +
                " arguments, not " + Twine(all.size()));

  bool isHostCode = getTarget(function) != nullptr;
  std::vector<Datum> arguments;
  for (auto [argument, input] : llvm::zip_equal(function.getArguments(), all))
    arguments.push_back(makeArgument(argument, input, isHostCode));
  std::vector<Array> results = call(machine, function, arguments);

  for (int64_t number : llvm::reverse(listGlobals(function, kWritesAttr))) {
    getGlobal(number) = results.at(results.size() - 1);
    results.pop_back();
  }
  for (auto [i, result] : llvm::enumerate(results))
    machine.observe("result " + std::to_string(i), result);
  for (auto [i, argument] : llvm::enumerate(arguments))
    if (!isHostCode && isa<MemRefType>(function.getArgumentTypes()[i]) &&
        !argument.array.buffer->freedBy)
      machine.observe("argument " + std::to_string(i), argument.array.clone());
}

} // namespace stepwell::sim
