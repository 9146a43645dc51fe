// The `gpu.subgroup_mma` ops. Nothing says which lane holds which element, so each lane holds the
// whole matrix, as a tensor.

#include "simulator/Ops/Gpu.h"
#include "simulator/Ops/Ops.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace stepwell::sim {

static gpu::MMAMatrixType getMatrixType(Value value) {
  return cast<gpu::MMAMatrixType>(value.getType());
}

static Element getElement(Value matrix) {
  return Element::of(getMatrixType(matrix).getElementType());
}

/// Runs `instruction` once for a subgroup. What it returns is every lane's `result`, if there is
/// one.
template <typename Instruction>
static void emitForSubgroup(Translator &t, Value result, Instruction instruction) {
  t.emit([instruction, to = result ? std::optional(t.array(result)) : std::nullopt](Frame &f) {
    Workgroup &group = Workgroup::get();
    group.gatherAll(f, group.shape.chip.subgroup, [&](Workgroup::Lanes lanes, int64_t first) {
      Array matrix = instruction(lanes, first);
      for (Frame *lane : to ? lanes : Workgroup::Lanes())
        (*lane)[*to] = matrix;
    });
  });
}

namespace {
/// Where a matrix lies. Indices and the leading dimension count the memref's elements, however many
/// of the matrix's each of those holds.
class StoredMatrix {
public:
  template <typename Op>
  StoredMatrix(Translator &t, Op op, Value memref, Value matrix)
      : start(t, memref, op.getIndices()), element(getElement(matrix)),
        sizes(getMatrixType(matrix).getShape()), leading(op.getLeadDimension().getSExtValue()),
        isTransposed(op.getTranspose().has_value()) {
    if (isTransposed)
      std::swap(sizes[0], sizes[1]);
    if (!llvm::isUInt<31>(leading) || countElements(sizes) > (1 << 16))
      unsupported("a matrix of " + formatShape(sizes) + " with rows " + Twine(leading) + " apart");
  }

  /// Lanes take turns with pieces of up to 16 bytes, down the rows first, as `ldmatrix` has them.
  /// `stored` is dense, with memory's rows.
  void move(Workgroup::Lanes lanes, int64_t first, const Array &stored, bool isWrite) const {
    Frame &leader = *lanes.front();
    const Array &array = leader[start.array];
    int64_t position = start.locateShared(lanes, first);
    Bytes memory(array);
    int64_t rowBytes = element.bytesFor(sizes[1]), piece = std::gcd<int64_t>(rowBytes, 16);
    ByteRun own = {stored.buffer->bytes, stored.buffer->undefined};
    for (int64_t i = 0; i < sizes[0] * rowBytes / piece; ++i) {
      int64_t row = i % sizes[0], along = i / sizes[0] * piece;
      int64_t place = memory.locate(position + row * leading) + along;
      ByteRun part = own + (row * rowBytes + along);
      Workgroup::get().issue({first + i % std::ssize(lanes)}, [&] {
        if (isWrite)
          part.copyTo(memory.write(place, piece, piece), piece);
        else
          memory.read(place, piece, piece).copyTo(part, piece);
      });
    }
  }

  Array allocate() const { return Array::allocate(element, sizes); }
  /// Turns a matrix into one with memory's rows, or back.
  Array orient(const Array &matrix) const {
    return isTransposed ? matrix.transpose({1, 0}) : matrix;
  }

private:
  Address start;
  Element element;
  Sizes sizes;
  int64_t leading;
  bool isTransposed;
};
} // namespace

static Factor toFactor(const Array &matrix, const MatrixElement &type, bool areLinesRows) {
  int64_t rows = matrix.sizes[0], columns = matrix.sizes[1];
  Factor factor(areLinesRows ? rows : columns, areLinesRows ? columns : rows);
  std::vector<Cell> cells = matrix.readAll();
  for (int64_t row = 0; row < rows; ++row)
    for (int64_t column = 0; column < columns; ++column)
      factor.set(areLinesRows ? row : column, areLinesRows ? column : row, type,
                 cells[row * columns + column]);
  return factor;
}

/// `a_transpose` and `b_transpose` only repeat how the operands were loaded.
static void translateCompute(Translator &t, gpu::SubgroupMmaComputeOp op) {
  auto getType = [](Value matrix) {
    return MatrixElement::of(getMatrixType(matrix).getElementType());
  };
  Element sum = getElement(op.getOpC());
  if (!getElement(op.getOpA()).codec != !sum.codec || !getElement(op.getOpB()).codec != !sum.codec)
    unsupported("a product of both integers and floats");
  emitForSubgroup(t, op.getRes(),
                  [a = t.array(op.getOpA()), b = t.array(op.getOpB()), c = t.array(op.getOpC()),
                   sum, typeA = getType(op.getOpA()),
                   typeB = getType(op.getOpB())](Workgroup::Lanes lanes, int64_t) {
                    Frame &f = *lanes.front();
                    Factor lhs = toFactor(f[a], typeA, true), rhs = toFactor(f[b], typeB, false);
                    Product product(lhs, rhs);
                    std::vector<Cell> cells = f[c].readAll();
                    for (int64_t i = 0, columns = f[c].sizes[1]; i < std::ssize(cells); ++i)
                      cells[i] = product.addTo(cells[i], i / columns, i % columns, sum);
                    if (sum.codec && f.machine.isNoisy())
                      f.machine.perturb(cells.data(), cells.size(), sum, 1, 0);
                    ++Workgroup::get().counters.matrixInstructions;
                    return Array::fromCells(sum, f[c].sizes, cells.data());
                  });
}

static StringRef getScalarOp(gpu::MMAElementwiseOp op) {
  using enum gpu::MMAElementwiseOp;
  static const std::map<gpu::MMAElementwiseOp, StringRef> kNames = {
      {ADDF, "arith.addf"},    {SUBF, "arith.subf"},     {MULF, "arith.mulf"},
      {DIVF, "arith.divf"},    {MAXF, "arith.maximumf"}, {MINF, "arith.minimumf"},
      {NEGATEF, "arith.negf"}, {ADDI, "arith.addi"},     {SUBI, "arith.subi"},
      {MULI, "arith.muli"},    {DIVS, "arith.divsi"},    {DIVU, "arith.divui"},
      {EXTF, "arith.extf"}};
  auto found = kNames.find(op);
  if (found == kNames.end())
    unsupported("the simulator does not know '" + stringifyMMAElementwiseOp(op) + "' of a matrix");
  return found->second;
}

static void translateElementwise(Translator &t, gpu::SubgroupMmaElementwiseOp op) {
  StringRef name = getScalarOp(op.getOpType());
  size_t wanted = name == "arith.negf" || name == "arith.extf" ? 1 : 2;
  Element result = getElement(op);
  auto fits = [&](Value operand) {
    Element given = getElement(operand);
    return getMatrixType(operand).getShape() == getMatrixType(op).getShape() &&
           name.ends_with("f") == (given.codec && result.codec) &&
           (name == "arith.extf" || given.type == result.type);
  };
  if (op.getArgs().size() != wanted || !llvm::all_of(op.getArgs(), fits))
    unsupported("its operands do not fit '" + name + "'");
  Value first = op.getArgs().front();
  emitForSubgroup(t, op,
                  [kernel = getKernel(name, getElement(first).type, result.type), result,
                   a = t.array(first),
                   b = t.array(op.getArgs().back())](Workgroup::Lanes lanes, int64_t) {
                    Frame &f = *lanes.front();
                    std::vector<Cell> x = f[a].readAll(), y = f[b].readAll(), out(x.size());
                    kernel(f.machine, x.size(), out.data(), x.data(), y.data());
                    return Array::fromCells(result, f[a].sizes, out.data());
                  });
}

void addCooperativeMatrixRules(Rules &rules) {
  rules.add([](Translator &t, gpu::SubgroupMmaConstantMatrixOp op) {
    t.emit([element = getElement(op), sizes = Sizes(getMatrixType(op).getShape()),
            value = t.cells(op.getValue()),
            to = t.array(op)](Frame &f) { f[to] = Array::splat(element, sizes, f[value]); });
  });
  rules.add([](Translator &t, gpu::SubgroupMmaLoadMatrixOp op) {
    StoredMatrix from(t, op, op.getSrcMemref(), op);
    emitForSubgroup(t, op, [from](Workgroup::Lanes lanes, int64_t first) {
      Array stored = from.allocate();
      from.move(lanes, first, stored, /*isWrite=*/false);
      return from.orient(stored);
    });
  });
  rules.add([](Translator &t, gpu::SubgroupMmaStoreMatrixOp op) {
    StoredMatrix to(t, op, op.getDstMemref(), op.getSrc());
    emitForSubgroup(t, nullptr,
                    [to, from = t.array(op.getSrc())](Workgroup::Lanes lanes, int64_t first) {
                      Array stored = to.orient((*lanes.front())[from]).clone();
                      to.move(lanes, first, stored, /*isWrite=*/true);
                      return stored;
                    });
  });
  rules.add(translateCompute);
  rules.add(translateElementwise);
}

} // namespace stepwell::sim
