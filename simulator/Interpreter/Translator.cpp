#include "simulator/Interpreter/Translator.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/SaveAndRestore.h"

namespace stepwell::sim {

static bool isHeldInCells(Type type) {
  return type.isIntOrIndexOrFloat() || isa<VectorType, ComplexType>(type);
}

CellSlot Translator::temporary(ArrayRef<Cell> initial) {
  constexpr size_t kMostCells = size_t{1} << 26;
  std::vector<Cell> &cells = function.initialCells;
  if (cells.size() + initial.size() > kMostCells)
    unsupported("a function's vectors may hold at most " + Twine(kMostCells) + " elements in all");
  CellSlot slot{static_cast<uint32_t>(cells.size()), static_cast<uint32_t>(initial.size())};
  llvm::append_range(cells, initial);
  return slot;
}

Slot Translator::temporarySlot(Type type) {
  if (isHeldInCells(type))
    return {.cells = temporary(Element::of(type).cells)};
  return {.isArray = true, .array = {static_cast<uint32_t>(function.arrayCount++)}};
}

Slot Translator::slot(Value value) {
  if (wideBlock)
    return {.cells = inLanes(value)};
  if (auto found = known.find(value); found != known.end())
    return found->second;
  return known[value] = temporarySlot(value.getType());
}

CellSlot Translator::cells(Value value) {
  if (!isHeldInCells(value.getType()))
    unsupported("a value of type " + formatType(value.getType()) + " cannot be used here");
  return slot(value).cells;
}

ArraySlot Translator::array(Value value) {
  if (isHeldInCells(value.getType()))
    unsupported("a value of type " + formatType(value.getType()) + " cannot be used here");
  return slot(value).array;
}

SmallVector<Slot> Translator::slots(ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) { return slot(value); });
}

/// The op of the value's own block that holds its last use. Null if it has none, or if another
/// block of that region uses it.
Operation *Translator::findLastUser(Value value) {
  auto [entry, isNew] = lastUsers.try_emplace(value, nullptr);
  if (!isNew)
    return entry->second;
  Operation *last = nullptr;
  for (Operation *user : value.getUsers()) {
    Operation *holder = value.getParentBlock()->findAncestorOpInBlock(*user);
    if (!holder)
      return nullptr;
    if (!last || last->isBeforeInBlock(holder))
      last = holder;
  }
  return entry->second = last;
}

bool Translator::isLastUse(OpOperand &use) {
  Block *home = use.get().getParentBlock();
  Operation *last = findLastUser(use.get());
  if (!last || !last->isAncestor(use.getOwner()))
    return false;
  for (Operation *op = use.getOwner();; op = op->getParentOp()) {
    for (OpOperand &other : use.get().getUses()) {
      Operation *holder = op->getBlock()->findAncestorOpInBlock(*other.getOwner());
      if (&other != &use && holder &&
          (holder == op ? op == use.getOwner() : op->isBeforeInBlock(holder)))
        return false;
    }
    if (op->getBlock() == home)
      return true;
    // Only one of their regions runs, and once.
    if (!isa<scf::IfOp, scf::IndexSwitchOp, affine::AffineIfOp, vector::MaskOp,
             memref::AllocaScopeOp>(op->getParentOp()))
      return false;
  }
}

Slot Translator::consumed(OpOperand &operand) {
  Slot result = slot(operand.get());
  result.array.isLastUse = result.isArray && isLastUse(operand);
  return result;
}

SmallVector<Slot> Translator::consumed(OperandRange operands) {
  SmallVector<Slot> result;
  for (size_t i = 0; i < operands.size(); ++i)
    result.push_back(consumed(operands.getBase()[i]));
  return result;
}

IndexSlot Translator::index(OpFoldResult value) {
  if (auto constant = dyn_cast<Attribute>(value)) {
    int64_t number = cast<IntegerAttr>(constant).getValue().getSExtValue();
    return {temporary(Cell{static_cast<uint64_t>(number)}).first, 0};
  }
  return {cells(cast<Value>(value)).first, 64U - Element::of(cast<Value>(value).getType()).bits};
}

IndexSlots Translator::indices(ArrayRef<OpFoldResult> values) {
  return IndexSlots(llvm::map_range(values, [&](OpFoldResult value) { return index(value); }));
}

IndexSlots Translator::indices(ValueRange values) {
  return IndexSlots(llvm::map_range(values, [&](Value value) { return index(value); }));
}

IndexSlots Translator::sizes(ShapedType type, ValueRange dynamicSizes) {
  if (!type.hasRank() || type.getNumDynamicDims() != dynamicSizes.size())
    unsupported("the dynamic sizes of " + formatType(type) + " are not given");
  return indices(getMixedValues(type.getShape(), dynamicSizes, type.getContext()));
}

void Translator::setConstant(Value value, ArrayRef<Cell> contents) {
  CellSlot slot = cells(value);
  assert(slot.count == contents.size());
  llvm::copy(contents, function.initialCells.begin() + slot.first);
}

void Translator::emit(Step step) { code->append(current, std::move(step)); }

/// A scalar among shaped operands, as in a select of whole tensors, needs a rule of its own.
static bool isPlainlyElementwise(Operation *op) {
  Type result = op->getResult(0).getType();
  return (isHeldInCells(result) || isa<TensorType>(result)) &&
         llvm::all_of(op->getOperandTypes(), [&](Type operand) {
           return isa<ShapedType>(operand) == isa<ShapedType>(result);
         });
}

static ArrayRef<Rules::KernelRule> findKernelRules(Operation *op) {
  auto found = Rules::get().kernels.find(op->getName().getStringRef());
  if (found == Rules::get().kernels.end() || !isPlainlyElementwise(op))
    return {};
  return found->second;
}

void Translator::translate(Operation *op) {
  llvm::SaveAndRestore within(current, op);
  const llvm::StringMap<Rules::Rule> &rules = Rules::get().byName;
  try {
    if (program.extension && program.extension->translate(*this, op))
      return;
    for (const Rules::Rule &guard : Rules::get().guards)
      guard(*this, op);
    if (ArrayRef<Rules::KernelRule> kernels = findKernelRules(op); !kernels.empty())
      return emitElementwise(op, kernels);
    auto found = rules.find(op->getName().getStringRef());
    if (found == rules.end() && isa<linalg::LinalgOp>(op))
      found = rules.find(linalg::GenericOp::getOperationName());
    if (found == rules.end() || !op->isRegistered())
      unsupported("the interpreter does not know this op");
    found->second(*this, op);
  } catch (Fault &fault) {
    if (!fault.op)
      fault.op = op;
    throw;
  }
}

static void mapOverTensors(Frame &frame, Operation *op, const Kernel &kernel,
                           ArrayRef<ArraySlot> operands, ArraySlot result) {
  constexpr int64_t kPiece = 256;
  Sizes sizes = frame[operands.front()].sizes;
  int64_t count = countElements(sizes);
  SmallVector<Array, 3> inputs;
  std::array<std::vector<Cell>, 3> in;
  for (auto [operand, cells] : llvm::zip(operands, in)) {
    if (frame[operand].sizes != sizes)
      illegal("operands have the sizes " + formatIndices(sizes) + " and " +
              formatIndices(frame[operand].sizes));
    inputs.push_back(frame[operand].reshape(count));
    cells.resize(kPiece * inputs.back().element.cells);
  }
  Array output = Array::allocate(kernel.result, sizes, Buffer::Contents::Zeros);
  std::vector<Cell> out(kPiece * kernel.result.cells);
  for (int64_t i = 0; i < count; i += kPiece) {
    int64_t piece = std::min(kPiece, count - i);
    for (auto [input, cells] : llvm::zip(inputs, in))
      input.read(input.locate(i), input.strides[0], piece, cells.data());
    if (const char *poison =
            kernel(frame.machine, piece, out.data(), in[0].data(), in[1].data(), in[2].data()))
      frame.machine.notePoison(op, poison);
    output.write(i, 1, piece, out.data());
  }
  frame.machine.points += count;
  frame[result] = std::move(output);
}

void Translator::emitElementwise(Operation *op, ArrayRef<Rules::KernelRule> rules) {
  for (auto [result, rule] : llvm::zip_equal(op->getResults(), rules)) {
    Kernel kernel = rule(op, getElementTypeOrSelf(op->getOperand(0)), getElementTypeOrSelf(result));
    if (isa<TensorType>(result.getType())) {
      auto operands = llvm::map_to_vector(op->getOperands(), [&](Value v) { return array(v); });
      emit([op, kernel, operands, to = array(result)](Frame &f) {
        mapOverTensors(f, op, kernel, operands, to);
      });
      continue;
    }
    std::array<CellSlot, 3> in;
    for (auto [slot, operand] : llvm::zip(in, op->getOperands()))
      slot = cells(operand);
    CellSlot to = cells(result);
    // A count of 0 stands for the frame's lanes.
    emit([op, kernel, in, to, hasThird = op->getNumOperands() == 3,
          count = wideBlock ? 0 : to.count / kernel.result.cells](Frame &f) {
      if (const char *poison = kernel(f.machine, count ? count : f.lanes, f[to], f[in[0]], f[in[1]],
                                      hasThird ? f[in[2]] : nullptr)) [[unlikely]]
        f.machine.notePoison(op, poison);
    });
  }
}

/// A tensor is let go as soon as it is dead, so that another that shares its buffer can be updated
/// in place.
void Translator::emitReleases(ValueRange values, Operation *after) {
  SmallVector<ArraySlot, 2> dead;
  for (Value value : values)
    if (isa<TensorType>(value.getType()) &&
        (value.use_empty() || (after && findLastUser(value) == after)))
      dead.push_back(array(value));
  if (!dead.empty())
    emit([dead](Frame &f) {
      for (ArraySlot slot : dead)
        f[slot].buffer = nullptr;
    });
}

Code Translator::single(Operation *op) {
  Code result;
  llvm::SaveAndRestore into(code, &result);
  translate(op);
  return result;
}

Code Translator::block(Block &block) {
  Code result;
  llvm::SaveAndRestore into(code, &result);
  if (program.extension)
    program.extension->beginBlock(*this, block);
  emitReleases(block.getArguments(), nullptr);
  DenseMap<Operation *, SmallVector<Value>> endsAt;
  auto noteEnds = [&](ValueRange values) {
    for (Value value : values)
      if (isa<TensorType>(value.getType()))
        endsAt[value.use_empty() ? value.getDefiningOp() : findLastUser(value)].push_back(value);
  };
  noteEnds(block.getArguments());
  for (Operation &op : block) {
    if (&op == &block.back() && block.mightHaveTerminator() && op.isRegistered())
      break;
    translate(&op);
    noteEnds(op.getResults());
    emitReleases(endsAt.lookup(&op), &op);
  }
  return result;
}

bool Translator::canRunInLanes(Block &block) {
  auto isScalar = [](Type type) { return isHeldInCells(type) && !isa<VectorType>(type); };
  return llvm::all_of(block.getArgumentTypes(), isScalar) &&
         llvm::all_of(block.without_terminator(), [&](Operation &op) {
           return llvm::all_of(op.getResultTypes(), isScalar) &&
                  (op.hasTrait<OpTrait::ConstantLike>() || isa<linalg::IndexOp>(op) ||
                   !findKernelRules(&op).empty());
         });
}

CellSlot Translator::allocateRun(Value value) {
  // There is room for two cells in each lane.
  if (runsInUse == runs.size())
    runs.push_back(temporary(size_t{2} * kMostLanes));
  uint32_t cells = Element::of(value.getType()).cells;
  if (cells > 2)
    unsupported("values of type " + formatType(value.getType()) + " cannot be run here");
  return spread[value] = {runs[runsInUse++].first, cells * kMostLanes};
}

CellSlot Translator::inLanes(Value value) {
  auto found = spread.find(value);
  return found != spread.end() ? found->second : allocateRun(value);
}

Code Translator::lanewise(Block &block, Code &prologue) {
  spread.clear();
  runsInUse = 0;
  auto isConstant = [](Operation *op) { return op && op->hasTrait<OpTrait::ConstantLike>(); };
  llvm::SaveAndRestore into(code, &prologue);
  for (Operation &op : block) {
    if (isConstant(&op))
      translate(&op);
    for (Value value : op.getOperands()) {
      if (spread.contains(value) ||
          (value.getParentBlock() == &block && !isConstant(value.getDefiningOp())))
        continue;
      emit([from = cells(value), to = allocateRun(value)](Frame &f) {
        for (size_t lane = 0; lane < f.lanes; ++lane)
          std::copy_n(f[from], from.count, f[to] + lane * from.count);
      });
    }
  }
  Code result;
  code = &result;
  llvm::SaveAndRestore wide(wideBlock, &block);
  for (Operation &op : block.without_terminator())
    if (!isConstant(&op))
      translate(&op);
  return result;
}

} // namespace stepwell::sim
