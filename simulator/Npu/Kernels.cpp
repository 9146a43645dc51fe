#include "simulator/Npu/Kernels.h"

#include "simulator/Npu/Process.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/Regex.h"

namespace stepwell::sim::npu {

static func::FuncOp findDeclaration(func::CallOp call) {
  return SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(call, call.getCalleeAttr());
}

Operation *findBody(Operation *op, Operation *kernels) {
  auto call = cast<func::CallOp>(op);
  func::FuncOp callee = findDeclaration(call);
  if ((!callee || callee.isExternal()) && kernels)
    callee = cast<ModuleOp>(kernels).lookupSymbol<func::FuncOp>(call.getCallee());
  return callee && !callee.isExternal() ? callee : nullptr;
}

/// A kernel in C takes a pointer, so its body may see the same bytes in any static shape.
static bool canView(Type given, Type wanted) {
  auto from = dyn_cast<MemRefType>(given), to = dyn_cast<MemRefType>(wanted);
  return from && to && to.hasStaticShape() && to.getLayout().isIdentity();
}

static bool canPass(Type given, Type wanted) {
  return given == wanted || canView(given, wanted) ||
         (isa<MemRefType>(given) && isa<MemRefType>(wanted) &&
          getElementTypeOrSelf(given) == getElementTypeOrSelf(wanted) &&
          succeeded(verifyCompatibleShape(given, wanted)));
}

static void emitSuppliedCall(Translator &t, func::CallOp call, func::FuncOp body) {
  ArrayRef<Type> types = body.getArgumentTypes();
  if (!llvm::equal(call.getOperandTypes(), types, canPass) ||
      !llvm::equal(call.getResultTypes(), body.getResultTypes()))
    illegal("@" + call.getCallee() + " is called as " + formatType(call.getCalleeType()) +
            ", but its body at " + locate(body) + " is " + formatType(body.getFunctionType()));
  SmallVector<MemRefType> views;
  for (auto [given, wanted] : llvm::zip_equal(call.getOperandTypes(), types))
    views.push_back(given != wanted && canView(given, wanted) ? cast<MemRefType>(wanted) : nullptr);
  t.emit([&callee = t.program.getFunction(body.getBody()), views,
          from = t.slots(call.getOperands()), to = t.slots(call.getResults())](Frame &f) {
    std::vector<Datum> values;
    for (auto [slot, type] : llvm::zip_equal(from, views)) {
      Datum &value = values.emplace_back(f.get(slot));
      if (type)
        value.array = value.array.view(Element::in(type), 0, type.getShape());
    }
    values = callee.call(f.machine, std::move(values));
    for (auto [slot, value] : llvm::zip(to, values))
      f.set(slot, std::move(value));
  });
}

static void fill(const Array &array, Cell value) {
  std::vector<Cell> cells(array.element.cells, value);
  copy(Array::splat(array.element, array.sizes, cells.data()), array);
}

namespace {

/// C += A x B. All three are row-major grids of row-major tiles, of r x s, s x t and r x t.
struct MatmulModel {
  void run(const Array &a, const Array &b, const Array &c) const;
  template <typename Number>
  void accumulate(const Array &a, const Array &b, const Array &c) const;

  int64_t m, k, n;
  int64_t r = 1, s = 1, t = 1;
};

} // namespace

/// For each element of a matrix in row-major order, its place in a grid of tiles.
static std::vector<int64_t> listPlaces(int64_t rows, int64_t columns, int64_t height,
                                       int64_t width) {
  std::vector<int64_t> places;
  places.reserve(rows * columns);
  for (int64_t i = 0; i < rows; ++i)
    for (int64_t j = 0; j < columns; ++j)
      places.push_back((i / height * columns + j / width * width) * height + i % height * width +
                       j % width);
  return places;
}

template <typename Number>
void MatmulModel::accumulate(const Array &a, const Array &b, const Array &c) const {
  auto toNumber = [](const Element &element, uint64_t bits) {
    if constexpr (std::is_same_v<Number, float>)
      return static_cast<float>(element.toDouble(bits));
    else
      return static_cast<Number>(element.toSigned(bits));
  };
  std::vector<bool> isRowUndefined(m), isColumnUndefined(n);
  auto read = [&](const Array &array, const std::vector<int64_t> &places, auto markUndefined) {
    std::vector<Cell> cells = array.readAll();
    std::vector<Number> numbers(places.size());
    for (auto [i, place] : llvm::enumerate(places)) {
      numbers[i] = toNumber(array.element, cells[place].bits);
      if (cells[place].undefined)
        markUndefined(i);
    }
    return numbers;
  };
  auto lhs = read(a, listPlaces(m, k, r, s), [&](size_t i) { isRowUndefined[i / k] = true; });
  auto rhs = read(b, listPlaces(k, n, s, t), [&](size_t i) { isColumnUndefined[i % n] = true; });
  std::vector<Cell> results = c.readAll();
  std::vector<int64_t> places = listPlaces(m, n, r, t);
  std::vector<Number> sums(n);
  for (int64_t i = 0; i < m; ++i) {
    for (int64_t j = 0; j < n; ++j)
      sums[j] = toNumber(c.element, results[places[i * n + j]].bits);
    for (int64_t p = 0; p < k; ++p)
      for (int64_t j = 0; j < n; ++j)
        sums[j] += lhs[i * k + p] * rhs[p * n + j];
    for (int64_t j = 0; j < n; ++j) {
      Cell &cell = results[places[i * n + j]];
      if (cell.undefined || isRowUndefined[i] || isColumnUndefined[j])
        cell = c.element.undefinedCell();
      else if constexpr (std::is_same_v<Number, float>)
        cell.bits = c.element.fromDouble(sums[j]);
      else
        cell.bits = sums[j] & c.element.mask();
    }
  }
  copy(Array::fromCells(c.element, c.sizes, results.data()), c);
}

void MatmulModel::run(const Array &a, const Array &b, const Array &c) const {
  c.element.codec ? accumulate<float>(a, b, c) : accumulate<uint32_t>(a, b, c);
}

/// The sizes follow from how many elements the three have, and the tiles from the type and the
/// chip.
static std::optional<MatmulModel> findMatmulModel(func::CallOp call, const Chip &chip,
                                                  bool isScalar) {
  auto types =
      llvm::map_to_vector(call.getOperandTypes(), [](Type type) { return cast<MemRefType>(type); });
  if (types.size() != 3 || types[0].getElementType() != types[1].getElementType() ||
      types[0].getElementType().isFloat() != types[2].getElementType().isFloat())
    return std::nullopt;
  int64_t mk = types[0].getNumElements(), kn = types[1].getNumElements(),
          mn = types[2].getNumElements();
  int64_t m = std::llround(
      std::sqrt(static_cast<double>(mk) * static_cast<double>(mn) / static_cast<double>(kn)));
  if (m < 1 || mk % m != 0 || mn % m != 0 || mk / m * (mn / m) != kn)
    return std::nullopt;
  MatmulModel model{m, mk / m, mn / m};
  if (isScalar)
    return model;
  Type element = types[0].getElementType();
  bool isWide = chip.family == "npu2";
  if (element.isInteger(8))
    model = {m, model.k, model.n, isWide ? 8 : 4, 8, 8};
  else if (element.isInteger(16) || element.isBF16())
    model = {m, model.k, model.n, 4, element.isBF16() ? 8 : 4, isWide ? 8 : 4};
  else
    return std::nullopt;
  if (m % model.r != 0 || model.k % model.s != 0 || model.n % model.t != 0)
    return std::nullopt;
  return model;
}

static double countAccesses(Value memref) {
  auto type = cast<MemRefType>(memref.getType());
  return static_cast<double>(type.getNumElements()) * type.getElementTypeBitWidth() / kAccessBits;
}

static Work getMatmulWork(func::CallOp call, const MatmulModel &model, const Chip &chip) {
  Type input = getElementTypeOrSelf(call.getOperand(0));
  Type result = getElementTypeOrSelf(call.getOperand(2));
  auto macs = static_cast<double>(model.m * model.k * model.n);
  Work work = getVectorMacWork(macs, chip.getRate(input, input), input == result);
  // Two loads, a product and a sum.
  if (model.r == 1)
    return {.serial = 4 * macs, .macs = macs, .macCycles = work.macCycles, .accesses = 1};
  // As if blocks of 4 x 2 tiles stayed in registers.
  double rowBlocks = static_cast<double>(model.m) / static_cast<double>(4 * model.r);
  double columnBlocks = static_cast<double>(model.n) / static_cast<double>(2 * model.t);
  return work += {.loads = countAccesses(call.getOperand(0)) * columnBlocks +
                           countAccesses(call.getOperand(1)) * rowBlocks +
                           countAccesses(call.getOperand(2)),
                  .stores = countAccesses(call.getOperand(2)),
                  .serial = kVectorLoopCycles * rowBlocks * columnBlocks,
                  .accesses = 1};
}

/// False unless the call has the name and the operands of one of AMD's zero or matmul kernels.
static bool emitModel(Translator &t, Design &design, func::CallOp call) {
  SmallVector<StringRef> groups;
  bool hasPlainOperands = llvm::all_of(call.getOperandTypes(), [](Type type) {
    auto memref = dyn_cast<MemRefType>(type);
    return memref && memref.hasStaticShape() && memref.getNumElements() > 0 &&
           memref.getElementType().isIntOrFloat() && memref.getElementTypeBitWidth() <= 32;
  });
  if (!hasPlainOperands || call.getNumResults() > 0 ||
      !llvm::Regex("^(zero|matmul)(_scalar|_vectorized)?(_(i8|i16|i32|bf16|f32))+$")
           .match(call.getCallee(), &groups))
    return false;
  bool isScalar = groups[2] == "_scalar";
  SmallVector<Slot> operands = t.slots(call.getOperands());
  Work work;
  Step compute;
  if (groups[1] == "zero" && operands.size() == 1) {
    auto count =
        static_cast<double>(cast<MemRefType>(call.getOperand(0).getType()).getNumElements());
    work = {.stores = isScalar ? count : countAccesses(call.getOperand(0)),
            .serial = kVectorLoopCycles,
            .accesses = 1};
    compute = [to = operands[0].array](Frame &f) { fill(f[to], {}); };
  } else if (std::optional<MatmulModel> model = findMatmulModel(call, design.chip, isScalar);
             model && groups[1] == "matmul") {
    work = getMatmulWork(call, *model, design.chip);
    compute = [model = *model, operands](Frame &f) {
      model.run(f[operands[0].array], f[operands[1].array], f[operands[2].array]);
    };
    if (!isScalar)
      design.context.warn("@" + call.getCallee().str() +
                          " has no body, so a model stands in, with " + "row-major tiles of " +
                          formatShape({model->r, model->s, model->t}) +
                          "; for another layout, give --kernels");
  } else {
    return false;
  }
  t.emit([work, compute, skips = design.context.settings.isTimingOnly](Frame &f) {
    Process::of(f).spend();
    Process::of(f).add(work);
    Process::of(f).spend();
    if (!skips)
      compute(f);
  });
  return true;
}

/// It may have written anything that it was given.
static void emitUnknownCall(Translator &t, Design &design, func::CallOp call) {
  auto results = llvm::map_to_vector(call.getResults(), [&](Value result) {
    return std::pair(t.cells(result), Element::in(result.getType()).undefinedCell());
  });
  t.emit([&context = design.context, name = call.getCallee(), results,
          operands = t.slots(call.getOperands())](Frame &f) {
    Process &process = Process::of(f);
    process.add({.serial = 1, .accesses = 1});
    process.spend();
    std::string why = "@" + name.str() + " has no body";
    context.warn(why + ", so the values that it writes are unknown and its time is not counted; " +
                 "give it one with --kernels=FILE.mlir");
    if (context.whyUnknown.empty())
      context.whyUnknown = why;
    for (const Slot &slot : operands)
      if (slot.isArray && !f[slot.array].buffer->isReadOnly)
        fill(f[slot.array], f[slot.array].element.undefinedCell());
    for (auto [slot, undefined] : results)
      std::fill_n(f[slot], slot.count, undefined);
  });
}

bool translateKernelCall(Translator &t, Design &design, Operation *op) {
  auto call = cast<func::CallOp>(op);
  auto body = cast_if_present<func::FuncOp>(findBody(call, design.context.kernels));
  if (body && body == findDeclaration(call))
    return false;
  if (body)
    emitSuppliedCall(t, call, body);
  else if (!emitModel(t, design, call))
    emitUnknownCall(t, design, call);
  return true;
}

} // namespace stepwell::sim::npu
