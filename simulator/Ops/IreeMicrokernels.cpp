// IREE's CPU microkernels `mmt4d`, `pack` and `unpack`, as ops and as the calls that those become.
// Each takes its arrays as pointers, so their accesses are checked only against the buffers.

#include "simulator/Ops/Iree.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringSwitch.h"

namespace stepwell::sim {
namespace {

struct MicrokernelCall {
  /// Array number `i`, of `element`. Its outer strides are the caller's, and the rest dense.
  Array get(size_t i, const Element &element, ArrayRef<int64_t> sizes) const {
    Array view = arrays[i];
    view.element = element;
    view.sizes = Sizes(sizes);
    view.strides = getDenseStrides(sizes);
    element.bytesFor(view.count());
    llvm::copy(ArrayRef(arrays[i].strides).take_front(sizes.size()), view.strides.begin());
    return view;
  }
  int64_t getFlags() const { return scalars.back(); }

  Machine &machine;
  /// Only their buffers, offsets and strides count.
  SmallVector<Array, 3> arrays;
  Sizes scalars;
};

struct Microkernel {
  void (*run)(const MicrokernelCall &) = nullptr;
  size_t arrayCount = 0;
  size_t scalarCount = 0;
};

} // namespace

constexpr int64_t kTypeMask = 0xFF;
constexpr int64_t kAccumulate = 0x100;
constexpr int64_t kTransposeInner = 0x100;
constexpr int64_t kTransposeOuter = 0x200;

/// Adds the products along each row of `lhs` and each row of `rhs` to `sums`.
template <typename Number>
static void multiplyRows(const Array &lhs, const Array &rhs, std::vector<Cell> &sums,
                         const Element &result, function_ref<Number(const Element &, Cell)> decode,
                         function_ref<uint64_t(Number)> encode) {
  auto readRows = [&](const Array &tiles, std::vector<bool> &undefined) {
    std::vector<Cell> cells = tiles.transpose({0, 2, 1, 3}).readAll();
    std::vector<Number> numbers(cells.size());
    undefined.resize(tiles.sizes[0] * tiles.sizes[2]);
    for (auto [i, cell] : llvm::enumerate(cells)) {
      numbers[i] = decode(tiles.element, cell);
      if (cell.undefined)
        undefined[i / (tiles.sizes[1] * tiles.sizes[3])] = true;
    }
    return numbers;
  };
  std::vector<bool> badRows;
  std::vector<bool> badColumns;
  std::vector<Number> rows = readRows(lhs, badRows);
  std::vector<Number> columns = readRows(rhs, badColumns);
  size_t depth = lhs.sizes[1] * lhs.sizes[3];
  Cell *cell = sums.data();
  for (size_t i = 0; i < badRows.size(); ++i) {
    for (size_t j = 0; j < badColumns.size(); ++j, ++cell) {
      Number sum = decode(result, *cell);
      for (size_t k = 0; k < depth; ++k)
        sum += rows[i * depth + k] * columns[j * depth + k];
      *cell = cell->undefined || badRows[i] || badColumns[j] ? result.undefinedCell()
                                                             : Cell{encode(sum)};
    }
  }
}

/// The scalars are M, N and K, which count tiles, and the sizes M0, N0 and K0 of a tile.
static void runMmt4d(const MicrokernelCall &call) {
  Builder b(call.machine.program.module);
  Type f32 = b.getF32Type();
  Type f16 = b.getF16Type();
  Type bf16 = b.getBF16Type();
  Type i8 = b.getI8Type();
  Type i16 = b.getI16Type();
  Type i32 = b.getI32Type();
  const std::array<Type, 3> kTypes[] = {
      {f32, f32, f32},   {i8, i8, i32},
      {f16, f16, f32},   {f16, f16, f16},
      {bf16, bf16, f32}, {bf16, bf16, bf16},
      {i16, i16, i32},   {i16, b.getIntegerType(4, /*isSigned=*/false), i32},
      {i16, i8, i32},    {i8, b.getI4Type(), i32}};
  size_t kind = (call.getFlags() & kTypeMask) - 1;
  if (kind >= std::size(kTypes))
    unsupported("the types of an mmt4d with the flags " + Twine(call.getFlags()));
  std::array<int64_t, 6> sizes = {};
  std::copy_n(call.scalars.begin(), sizes.size(), sizes.begin());
  auto [m, n, k, m0, n0, k0] = sizes;
  Element result = Element::of(kTypes[kind][2]);
  Array lhs = call.get(0, Element::of(kTypes[kind][0]), {m, k, m0, k0});
  Array rhs = call.get(1, Element::of(kTypes[kind][1]), {n, k, n0, k0});
  Array out = call.get(2, result, {m, n, m0, n0}).transpose({0, 2, 1, 3});
  call.machine.points += countElements(sizes);

  std::vector<Cell> sums =
      call.getFlags() & kAccumulate ? out.readAll() : std::vector<Cell>(out.count());
  if (result.codec)
    multiplyRows<double>(
        lhs, rhs, sums, result,
        [](const Element &element, Cell cell) { return element.codec->decode(cell.bits); },
        [&](double sum) { return result.codec->encode(sum); });
  else
    multiplyRows<uint64_t>(
        lhs, rhs, sums, result,
        [](const Element &element, Cell cell) -> uint64_t {
          return element.type.isUnsignedInteger() ? cell.bits : element.toSigned(cell.bits);
        },
        [&](uint64_t sum) { return sum & result.mask(); });
  copy(Array::fromCells(result, out.sizes, sums.data()), out);
}

/// Packing only moves elements, so only their width matters.
static Element getPackedElement(const MicrokernelCall &call) {
  constexpr unsigned kWidths[] = {32, 8, 32, 16, 16};
  size_t kind = (call.getFlags() & kTypeMask) - 1;
  if (kind >= std::size(kWidths))
    unsupported("the type of a pack with the flags " + Twine(call.getFlags()));
  return Element::of(IntegerType::get(call.machine.program.module.getContext(), kWidths[kind]));
}

/// Array `i` as rows of tiles, rows of a tile, columns of tiles and columns of a tile.
static Array getPackedTiles(const MicrokernelCall &call, size_t i, ArrayRef<int64_t> sizes) {
  int64_t outer = (call.getFlags() & kTransposeOuter) != 0;
  int64_t inner = (call.getFlags() & kTransposeInner) != 0;
  return call.get(i, getPackedElement(call), sizes)
      .transpose({outer, 2 + inner, 1 - outer, 3 - inner});
}

static Sizes getUntiledSizes(const Array &tiles) {
  return {tiles.sizes[0] * tiles.sizes[1], tiles.sizes[2] * tiles.sizes[3]};
}

/// The scalars are the matrix's two sizes, the result's four, and the padding's bits.
static void runPack(const MicrokernelCall &call) {
  ArrayRef<int64_t> scalars = call.scalars;
  Array tiles = getPackedTiles(call, 1, scalars.slice(2, 4));
  Array matrix = call.get(0, tiles.element, scalars.take_front(2));
  Cell padding = {scalars[6] & tiles.element.mask()};
  Array padded = Array::splat(tiles.element, getUntiledSizes(tiles), &padding).clone();
  copy(matrix, padded.slice({0, 0}, matrix.sizes));
  copy(padded.reshape(tiles.sizes), tiles);
}

/// The scalars are the source's four sizes, and the matrix's two.
static void runUnpack(const MicrokernelCall &call) {
  ArrayRef<int64_t> scalars = call.scalars;
  Array tiles = getPackedTiles(call, 0, scalars.take_front(4));
  Array matrix = call.get(1, tiles.element, scalars.slice(4, 2));
  copy(tiles.clone().reshape(getUntiledSizes(tiles)).slice({0, 0}, matrix.sizes), matrix);
}

static Microkernel findMicrokernel(StringRef name) {
  return llvm::StringSwitch<Microkernel>(name)
      .Case("iree_uk_mmt4d", {runMmt4d, 3, 7})
      .Case("iree_uk_pack", {runPack, 2, 8})
      .Case("iree_uk_unpack", {runUnpack, 2, 7})
      .Default({});
}

/// The routines return a status, which is zero.
static void returnSuccess(Translator &t, ValueRange results) {
  for (Value result : results) {
    if (!result.getType().isInteger(32))
      unsupported("a microkernel that returns " + formatType(result.getType()));
    t.setConstant(result, Cell());
  }
}

/// The dimensions whose strides array number `i` passes.
static Sizes getStridedDimensions(iree::MicrokernelOp op, size_t i, int64_t rank) {
  Attribute strided = op.getStridedAttr();
  auto lists = dyn_cast_if_present<ArrayAttr>(strided);
  auto list = lists && i < lists.size() ? dyn_cast<ArrayAttr>(lists[i]) : nullptr;
  auto outer = dyn_cast_if_present<IntegerAttr>(strided);
  Sizes dimensions = llvm::to_vector<6>(llvm::seq(outer ? std::min(outer.getInt(), rank) : rank));
  if (list)
    dimensions = llvm::map_to_vector<6>(
        list, [](Attribute entry) { return getConstantIntValue(entry).value_or(-1); });
  if (llvm::any_of(dimensions, [&](int64_t d) { return d < 0 || d >= rank; }))
    unsupported("the stride of a dimension that an operand lacks");
  return dimensions;
}

static void translateMicrokernelOp(Translator &t, iree::MicrokernelOp op) {
  Microkernel routine = findMicrokernel(op.getRoutine());
  OperandRange arrays = op->getOperands().drop_back(op.getScalars().size());
  if (!routine.run || arrays.size() != routine.arrayCount || op.getOutputs().size() != 1 ||
      op.getScalars().size() != routine.scalarCount ||
      !llvm::all_of(arrays.getTypes(), llvm::IsaPred<RankedTensorType, MemRefType>))
    unsupported("the microkernel '" + op.getRoutine() + "'");
  bool isOnTensors = isa<TensorType>(arrays.back().getType());
  if (isOnTensors &&
      (op.getResults().empty() || op->getResultTypes()[0] != arrays.back().getType()))
    unsupported("a microkernel that does not return its output");
  returnSuccess(t, op.getResults().drop_front(isOnTensors));

  struct Operand {
    ArraySlot slot;
    bool isTensor;
    Sizes strided;
  };
  SmallVector<Operand> operands;
  for (auto [i, array] : llvm::enumerate(arrays)) {
    auto type = cast<ShapedType>(array.getType());
    bool isUpdated = isOnTensors && i + 1 == arrays.size();
    operands.push_back({isUpdated ? t.consumedArray(op->getOpOperand(i)) : t.array(array),
                        isa<TensorType>(type), getStridedDimensions(op, i, type.getRank())});
  }
  t.emit([routine, operands, isOnTensors, scalars = t.indices(ValueRange(op.getScalars())),
          to = isOnTensors ? t.array(op->getResult(0)) : ArraySlot()](Frame &f) {
    MicrokernelCall call = {f.machine, {}, f[scalars]};
    for (const Operand &operand : operands) {
      Array array;
      if (isOnTensors && &operand == &operands.back())
        array = f[to] = f.takeWritable(operand.slot);
      else
        array = operand.isTensor ? f[operand.slot].dense() : f[operand.slot];
      array.strides =
          llvm::map_to_vector<6>(operand.strided, [&](int64_t d) { return array.strides[d]; });
      call.arrays.push_back(std::move(array));
    }
    routine.run(call);
  });
}

static void translateMicrokernelCall(Translator &t, func::CallOp op, Microkernel routine) {
  // Each array is a memref, an offset and some strides.
  SmallVector<std::pair<ArraySlot, IndexSlots>> pointers;
  ValueRange operands = op.getOperands();
  if (operands.size() > routine.scalarCount && isa<MemRefType>(operands[0].getType())) {
    for (Value operand : operands.drop_back(routine.scalarCount)) {
      if (isa<MemRefType>(operand.getType()))
        pointers.emplace_back(t.array(operand), IndexSlots());
      else
        pointers.back().second.push_back(t.index(operand));
    }
  }
  if (pointers.size() != routine.arrayCount ||
      llvm::any_of(pointers, [](const auto &pointer) { return pointer.second.empty(); }))
    unsupported("these operands of the microkernel '" + op.getCallee() + "'");
  returnSuccess(t, op.getResults());
  t.emit(
      [routine, pointers, scalars = t.indices(operands.take_back(routine.scalarCount))](Frame &f) {
        MicrokernelCall call = {f.machine, {}, f[scalars]};
        for (const auto &[base, numbers] : pointers) {
          Array &array = call.arrays.emplace_back(f[base]);
          array.strides = f[numbers];
          array.offset = array.strides.front();
          array.strides.erase(array.strides.begin());
        }
        routine.run(call);
      });
}

void addIreeMicrokernelRules(Rules &rules) {
  rules.add([](Translator &t, iree::MicrokernelOp op) { translateMicrokernelOp(t, op); });
  Rules::Rule plainCall = rules.byName.lookup(func::CallOp::getOperationName());
  rules.byName[func::CallOp::getOperationName()] = [plainCall](Translator &t, Operation *call) {
    auto op = cast<func::CallOp>(call);
    Microkernel routine = findMicrokernel(op.getCallee());
    if (routine.run &&
        cast<FunctionOpInterface>(t.program.lookUp(op, op.getCalleeAttr())).isExternal())
      translateMicrokernelCall(t, op, routine);
    else
      plainCall(t, op);
  };
}

} // namespace stepwell::sim
