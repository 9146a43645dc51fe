// `sw.dispatch`. Host code and kernels go from tensors to buffers at different times, so a buffer
// may meet a kernel that still takes a tensor.

#include "simulator/Ops/Packed.h"
#include "simulator/Ops/Sw.h"

namespace stepwell::sim {

static sw::KernelOp findKernel(Program &program, Operation *from, SymbolRefAttr name) {
  auto kernel = dyn_cast<sw::KernelOp>(program.lookUp(from, name));
  if (!kernel)
    unsupported("@" + name.getLeafReference().getValue() + " is no longer an 'sw.kernel'");
  return kernel;
}

static Array passArray(Array array, Type given, ShapedType wanted, bool isDestination) {
  sw::PackedAttr packing = getPacking(given);
  if (isa<MemRefType>(given) && isa<TensorType>(wanted) && packing)
    array = unpack(array, packing);
  if (isa<TensorType>(given) && isa<MemRefType>(wanted))
    array = packing ? pack(array, packing) : isDestination ? array.clone() : array.dense();
  array.checkShape(wanted);
  // A kernel may have come to move floats as integers.
  Element element = Element::in(wanted);
  if (element.stride() != array.element.stride() || element.cells != array.element.cells)
    illegal("a " + formatType(given) + " is passed for a " + formatType(wanted));
  array.element = element;
  return array;
}

/// A copy with room after it, if the array's buffer ends within a `unit` of bytes.
static Array padTo(int64_t unit, const Array &array) {
  int64_t size = array.buffer->size;
  if (size % unit == 0 || array.buffer->freedBy)
    return array;
  Array padded = array;
  padded.buffer = Buffer::allocate(size - size % unit + unit);
  std::copy_n(array.buffer->bytes, size, padded.buffer->bytes);
  std::copy_n(array.buffer->undefined, size, padded.buffer->undefined);
  padded.buffer->isReadOnly = array.buffer->isReadOnly;
  return padded;
}

/// Returns the destinations as the kernel leaves them. Scalars are passed as one run of cells,
/// since a kernel may have split a wide one before its host has.
static std::vector<Array> launch(Machine &machine, Program &program, sw::DispatchOp op,
                                 sw::KernelOp kernel, ArrayRef<Datum> values) {
  SmallVector<Cell> words;
  SmallVector<size_t> arrays;
  for (auto [i, value] : llvm::enumerate(values)) {
    llvm::append_range(words, value.cells);
    if (value.array.buffer)
      arrays.push_back(i);
  }
  size_t firstDestination = op.getInputs().size();
  int64_t unit = getAccessBytes(kernel);
  ArrayRef<Cell> wordsLeft = words;
  ArrayRef<size_t> arraysLeft = arrays;
  std::vector<Datum> arguments;
  std::vector<Array> results;
  for (Type type : kernel.getArgumentTypes()) {
    bool isArray = isa<TensorType, MemRefType>(type);
    if (isArray ? arraysLeft.empty() : wordsLeft.size() < Element::of(type).cells)
      illegal("the kernel takes more arguments than it is given");
    Datum &argument = arguments.emplace_back();
    if (!isArray) {
      argument.cells.assign(wordsLeft.take_front(Element::of(type).cells));
      wordsLeft = wordsLeft.drop_front(argument.cells.size());
      continue;
    }
    size_t i = arraysLeft.consume_front();
    argument.array = passArray(values[i].array, op->getOperand(i).getType(), cast<ShapedType>(type),
                               i >= firstDestination);
    if (isa<MemRefType>(type))
      argument.array = padTo(unit, argument.array);
    if (i >= firstDestination && isa<MemRefType>(type))
      results.push_back(argument.array);
  }
  for (Datum &result : program.getFunction(kernel.getBody()).call(machine, std::move(arguments)))
    results.push_back(std::move(result.array));
  if (results.size() != op.getDestinations().size())
    illegal("the kernel does not give one result for each destination");
  for (auto [result, destination] : llvm::zip_equal(results, values.drop_front(firstDestination)))
    result.element = destination.array.element;
  return results;
}

/// Gives the bytes that a sample left undefined those of `whole`.
static void fillGaps(const Array &sample, const Array &whole) {
  Array filler = whole.clone();
  int64_t size = filler.buffer->size;
  Array target = sample.view(sample.element, 0, sample.sizes);
  uint8_t *bytes = target.buffer->bytes + target.origin;
  uint8_t *undefined = target.buffer->undefined + target.origin;
  for (int64_t i = 0; i < size; ++i) {
    bytes[i] = (bytes[i] & ~undefined[i]) | (filler.buffer->bytes[i] & undefined[i]);
    undefined[i] &= filler.buffer->undefined[i];
  }
}

/// The kernel writes to copies of its destinations, so that a sample spoils nothing else in an
/// arena, and its stand-in then finds them as they were.
static std::vector<Array> launchWithStandIn(Machine &machine, sw::DispatchOp op,
                                            sw::KernelOp kernel, ArrayRef<Datum> values) {
  auto copyDestinations = [&] {
    std::vector<Datum> copies = values;
    for (Datum &destination : llvm::drop_begin(copies, op.getInputs().size()))
      destination.array = destination.array.clone();
    return copies;
  };
  uint64_t skipped = machine.stepsSkipped;
  std::vector<Array> results = launch(machine, machine.program, op, kernel, copyDestinations());
  if (machine.stepsSkipped == skipped)
    return results;

  Program &earlier = *machine.options.standIns;
  sw::KernelOp standIn;
  earlier.module.walk<WalkOrder::PreOrder>([&](sw::KernelOp other) {
    if (other.getName() == kernel.getName() && getTarget(other) == getTarget(kernel))
      standIn = other;
    return WalkResult::skip();
  });
  if (!standIn)
    return results;
  Options exact = machine.options;
  exact.samplingBudget = 0;
  Machine helper(earlier, exact);
  for (auto [result, whole] :
       llvm::zip_equal(results, launch(helper, earlier, op, standIn, copyDestinations()))) {
    result = result.clone();
    fillGaps(result, whole);
  }
  return results;
}

void translateDispatch(Translator &t, sw::DispatchOp op) {
  sw::KernelOp kernel = findKernel(t.program, op, op.getKernel());
  t.program.getFunction(kernel.getBody());
  t.emit([op, kernel, from = t.slots(op.getArguments()),
          to = t.slots(op.getResults())](Frame &f) mutable {
    std::vector<Datum> values;
    for (const Slot &slot : from)
      values.push_back(f.get(slot));
    std::vector<Array> results = f.machine.options.standIns
                                     ? launchWithStandIn(f.machine, op, kernel, values)
                                     : launch(f.machine, f.machine.program, op, kernel, values);
    for (auto [i, result] : llvm::enumerate(results)) {
      if (to.empty())
        copy(result, values[op.getInputs().size() + i].array);
      else
        f[to[i].array] = std::move(result);
    }
  });
}

} // namespace stepwell::sim
