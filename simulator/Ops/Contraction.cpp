// A fast path for structured ops that sum products: any matmul or convolution. Its sums run in the
// order of the loops and round at each step, so it gives the very bits that the body would.

#include "simulator/Ops/Structured.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <numeric>

namespace stepwell::sim {
namespace {

/// Some of the loops, flattened, with each operand's steps along them.
struct LoopGroup {
  int64_t count() const { return countElements(sizes); }

  /// Where each of its points lies in an operand, from the first.
  std::vector<int64_t> listOffsets(size_t operand) const {
    std::vector<int64_t> offsets;
    forEachPoint(sizes, [&](ArrayRef<int64_t> point) {
      offsets.push_back(
          std::inner_product(point.begin(), point.end(), steps[operand].begin(), int64_t{0}));
    });
    return offsets;
  }

  Sizes sizes;
  std::array<Sizes, 3> steps;
};

/// What the body does to an input's element before it multiplies.
using Conversions = SmallVector<Kernel, 1>;

struct Exact {
  template <typename T>
  static T round(T value) {
    return value;
  }
};

struct RoundToBf16 {
  static float round(float value) {
    auto word = std::bit_cast<uint32_t>(value);
    return std::bit_cast<float>((word + 0x7FFF + (word >> 16 & 1)) & 0xFFFF0000);
  }
};

struct RoundToF16 {
  /// Adding a number whose last place is the f16's rounds away all below that.
  static float round(float value) {
    float size = std::abs(value);
    auto binade = std::bit_cast<float>(std::bit_cast<uint32_t>(size) & 0x7F800000);
    binade = binade < 0x1p-14F ? 0x1p-14F : binade;
    float magic = (binade > 0x1p15F ? 0x1p15F : binade) * 0x1p13F;
    size = size + magic - magic;
    return std::copysign(size > 65504 ? HUGE_VALF : size, value);
  }
};

/// Adds to the rows of `sums` the products of as many rows of `lhs` with all of `rhs`.
template <typename T, typename Rounding>
[[gnu::always_inline]] inline void multiplyRows(const T *__restrict lhs, const T *__restrict rhs,
                                                T *__restrict sums, int64_t rows, int64_t depth,
                                                int64_t columns) {
  // A strip of `sums` stays in the first cache.
  constexpr int64_t kStrip = 256;
  for (int64_t first = 0; first < columns; first += kStrip) {
    int64_t end = std::min(first + kStrip, columns);
    for (int64_t k = 0; k < depth; ++k)
      for (int64_t row = 0; row < rows; ++row) {
        T factor = lhs[row * depth + k];
        for (int64_t n = first; n < end; ++n)
          sums[row * columns + n] = Rounding::round(sums[row * columns + n] +
                                                    Rounding::round(factor * rhs[k * columns + n]));
      }
  }
}

#ifdef __x86_64__
template <typename T, typename Rounding, typename... Arguments>
[[gnu::target("avx2")]] void multiplyRowsWithAvx2(Arguments... arguments) {
  multiplyRows<T, Rounding>(arguments...);
}
#endif

template <typename T, typename Rounding, typename... Arguments>
void multiplyRowsQuickly(Arguments... arguments) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2"))
    return multiplyRowsWithAvx2<T, Rounding>(arguments...);
#endif
  multiplyRows<T, Rounding>(arguments...);
}

template <typename T, typename Rounding>
class Multiplier {
public:
  Multiplier(Machine &machine, ArrayRef<int64_t> loops, ArrayRef<LoopOperand> operands,
             ArrayRef<Conversions> conversions, const llvm::SmallBitVector &isReduced)
      : machine(machine), operands(operands), conversions(conversions),
        element(operands[kResult].array.element) {
    for (auto [loop, size] : llvm::enumerate(loops)) {
      if (size == 1)
        continue;
      bool movesLeft = operands[left].steps[loop] != 0;
      bool movesRight = operands[right].steps[loop] != 0;
      // A loop that moves neither, as under splats, goes where there are fewer.
      bool isRow = !movesRight && (movesLeft || m.count() <= n.count());
      LoopGroup &group = isReduced[loop] ? k : isRow ? m : movesLeft ? batch : n;
      group.sizes.push_back(size);
      for (auto [steps, operand] : llvm::zip_equal(group.steps, operands))
        steps.push_back(operand.steps[loop]);
    }
    // The innermost loop runs along n.
    if (n.count() < std::min<int64_t>(m.count(), 16)) {
      std::swap(m, n);
      std::swap(left, right);
    }
    depth = k.count();
    // All of the right operand is copied, and a splat or a window is far larger that way.
    constexpr int64_t kMostCopied = int64_t{1} << 24;
    while (n.sizes.size() > 1 && n.count() > kMostCopied / depth) {
      batch.sizes.push_back(n.sizes.front());
      n.sizes.erase(n.sizes.begin());
      for (auto [to, from] : llvm::zip_equal(batch.steps, n.steps)) {
        to.push_back(from.front());
        from.erase(from.begin());
      }
    }
    columns = n.count();
  }

  void run() {
    std::vector<int64_t> rightRows = k.listOffsets(right);
    std::vector<int64_t> leftRows = m.listOffsets(left);
    std::vector<int64_t> resultRows = m.listOffsets(kResult);
    rhs.resize(depth * columns);
    forEachPoint(batch.sizes, [&](ArrayRef<int64_t> point) {
      auto start = [&](size_t i) {
        return std::inner_product(point.begin(), point.end(), batch.steps[i].begin(),
                                  operands[i].start);
      };
      undefinedColumns.assign(columns, 0);
      for (auto [row, offset] : llvm::enumerate(rightRows))
        read(n, right, start(right) + offset, &rhs[row * columns], undefinedColumns.data(), 1);
      for (size_t first = 0; first < leftRows.size(); first += kRows) {
        size_t rows = std::min(kRows, leftRows.size() - first);
        runRows(start(left), ArrayRef(leftRows).slice(first, rows), start(kResult),
                ArrayRef(resultRows).slice(first, rows));
      }
    });
  }

private:
  static constexpr size_t kResult = 2;
  static constexpr size_t kRows = 16;

  /// Calls `visit` with each run of a group's elements: its position, step, length and number.
  template <typename Visit>
  static void forEachRun(const LoopGroup &group, size_t operand, int64_t position, Visit visit) {
    const Sizes &steps = group.steps[operand];
    size_t outer = group.sizes.size();
    int64_t step = outer > 0 ? steps.back() : 0;
    int64_t length = 1;
    while (outer > 0 && steps[outer - 1] == step * length)
      length *= group.sizes[--outer];
    Sizes point(outer);
    int64_t number = 0;
    do {
      visit(std::inner_product(point.begin(), point.end(), steps.begin(), position), step, length,
            number);
      number += length;
    } while (advance(point, group.sizes));
  }

  /// Sets `undefined[i * spread]` for each element i that is.
  void read(const LoopGroup &group, size_t operand, int64_t position, T *to, uint8_t *undefined,
            int64_t spread) {
    int64_t count = group.count();
    cells.resize(count);
    forEachRun(group, operand, position, [&](int64_t at, int64_t step, int64_t length, int64_t i) {
      operands[operand].array.read(at, step, length, &cells[i]);
    });
    for (const Kernel &conversion : conversions[operand])
      conversion.function(count, cells.data(), cells.data(), nullptr, nullptr);
    const Element type = element;
    const Cell *from = cells.data();
    uint64_t anyUndefined = 0;
    for (int64_t i = 0; i < count; ++i) {
      anyUndefined |= from[i].undefined;
      to[i] = std::is_floating_point_v<T> ? static_cast<T>(type.toDouble(from[i].bits))
                                          : static_cast<T>(from[i].bits);
    }
    for (int64_t i = 0; anyUndefined && i < count; ++i)
      undefined[i * spread] |= from[i].undefined != 0;
  }

  void runRows(int64_t leftStart, ArrayRef<int64_t> leftRows, int64_t resultStart,
               ArrayRef<int64_t> resultRows) {
    int64_t rows = std::ssize(leftRows);
    lhs.resize(rows * depth);
    sums.resize(rows * columns);
    std::array<uint8_t, kRows> undefinedRows = {};
    undefinedSums.assign(rows * columns, 0);
    for (int64_t row = 0; row < rows; ++row) {
      read(k, left, leftStart + leftRows[row], &lhs[row * depth], &undefinedRows[row], 0);
      read(n, kResult, resultStart + resultRows[row], &sums[row * columns],
           &undefinedSums[row * columns], 1);
    }
    if (std::is_floating_point_v<T> && machine.isNoisy())
      addWithNoise(rows);
    else
      multiplyRowsQuickly<T, Rounding>(lhs.data(), rhs.data(), sums.data(), rows, depth, columns);

    cells.resize(columns);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < columns; ++i) {
        T sum = sums[row * columns + i];
        cells[i] = undefinedRows[row] | undefinedColumns[i] | undefinedSums[row * columns + i]
                       ? element.undefinedCell()
                   : std::is_floating_point_v<T>
                       ? Cell{element.fromDouble(static_cast<double>(sum))}
                       : Cell{static_cast<uint64_t>(sum)};
      }
      forEachRun(n, kResult, resultStart + resultRows[row],
                 [&](int64_t at, int64_t step, int64_t length, int64_t i) {
                   operands[kResult].array.write(at, step, length, &cells[i]);
                 });
    }
  }

  /// The true sums, off by a random walk of roundings at the size that partial sums reach.
  void addWithNoise(int64_t rows) {
    auto widen = [](const std::vector<T> &values, int power) {
      std::vector<double> wide(values.begin(), values.end());
      for (double &value : wide)
        value *= power == 2 ? value : 1;
      return wide;
    };
    std::array<std::vector<double>, 2> totals;
    for (int power : {1, 2}) {
      totals[power - 1] = widen(sums, power);
      multiplyRowsQuickly<double, Exact>(widen(lhs, power).data(), widen(rhs, power).data(),
                                         totals[power - 1].data(), rows, depth, columns);
    }
    for (auto [sum, total, squares] : llvm::zip_equal(sums, totals[0], totals[1])) {
      double error = std::sqrt(depth + 4) * (std::abs(total) + std::sqrt(squares)) / 2;
      sum = static_cast<T>(element.toDouble(machine.roundWithNoise(total, element, error)));
    }
  }

  Machine &machine;
  ArrayRef<LoopOperand> operands;
  ArrayRef<Conversions> conversions;
  Element element;
  size_t left = 0;
  size_t right = 1;
  LoopGroup batch, m, n, k;
  int64_t depth = 0;
  int64_t columns = 0;
  std::vector<T> lhs, rhs, sums;
  std::vector<uint8_t> undefinedColumns, undefinedSums;
  std::vector<Cell> cells;
};

} // namespace

/// The body's argument that `value` is, after any conversions that cannot fail. -1 if it is none.
static int traceFactor(Value value, Block &body, Conversions &conversions) {
  for (Operation *op = value.getDefiningOp(); op; op = value.getDefiningOp()) {
    if (!isa<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp, arith::SIToFPOp, arith::UIToFPOp>(op))
      return -1;
    conversions.insert(
        conversions.begin(),
        getKernel(op->getName().getStringRef(), op->getOperand(0).getType(), value.getType()));
    value = op->getOperand(0);
  }
  auto argument = cast<BlockArgument>(value);
  bool isSmall = value.getType().isIntOrFloat() && value.getType().getIntOrFloatBitWidth() <= 64;
  return argument.getOwner() == &body && isSmall ? static_cast<int>(argument.getArgNumber()) : -1;
}

template <typename T, typename Rounding = Exact>
static Contraction makeContraction(const SmallVector<Conversions, 3> &conversions,
                                   const llvm::SmallBitVector &isReduced) {
  return [=](Machine &machine, ArrayRef<int64_t> loops, ArrayRef<LoopOperand> operands) {
    Multiplier<T, Rounding>(machine, loops, operands, conversions, isReduced).run();
  };
}

/// The product that the body adds to its last argument, if it does no more than that.
static Operation *findProduct(Block &body) {
  auto isPlain = [](Operation *op) {
    auto flags = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op);
    return !flags || (!flags.hasNoSignedWrap() && !flags.hasNoUnsignedWrap());
  };
  Operation *sum = body.getTerminator()->getOperand(0).getDefiningOp();
  if (!isa_and_present<arith::AddFOp, arith::AddIOp>(sum) || !isPlain(sum) ||
      !llvm::is_contained(sum->getOperands(), body.getArgument(2)) ||
      !llvm::all_of(body, [](Operation &op) { return isMemoryEffectFree(&op); }))
    return nullptr;
  Operation *product =
      sum->getOperand(sum->getOperand(0) == body.getArgument(2) ? 1 : 0).getDefiningOp();
  return isa_and_present<arith::MulFOp, arith::MulIOp>(product) && isPlain(product) ? product
                                                                                    : nullptr;
}

Contraction matchContraction(linalg::LinalgOp op) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (op.getNumDpsInputs() != 2 || op.getNumDpsInits() != 1 || !maps[2].isProjectedPermutation() ||
      !AffineFunction(maps[0]).isLinear() || !AffineFunction(maps[1]).isLinear())
    return nullptr;
  Operation *product = findProduct(*op.getBlock());
  if (!product)
    return nullptr;
  SmallVector<Conversions, 3> conversions(3);
  int first = traceFactor(product->getOperand(0), *op.getBlock(), conversions[0]);
  int second = traceFactor(product->getOperand(1), *op.getBlock(), conversions[1]);
  if (first == 1 && second == 0)
    std::swap(conversions[0], conversions[1]);
  else if (first != 0 || second != 1)
    return nullptr;

  llvm::SmallBitVector isReduced = getUnusedDimsBitVector(maps[2]);
  Type type = product->getResult(0).getType();
  if (type.isF32())
    return makeContraction<float>(conversions, isReduced);
  if (type.isF64())
    return makeContraction<double>(conversions, isReduced);
  if (type.isF16())
    return makeContraction<float, RoundToF16>(conversions, isReduced);
  if (type.isBF16())
    return makeContraction<float, RoundToBf16>(conversions, isReduced);
  if (!type.isInteger() || type.getIntOrFloatBitWidth() > 64)
    return nullptr;
  return type.getIntOrFloatBitWidth() <= 32 ? makeContraction<uint32_t>(conversions, isReduced)
                                            : makeContraction<uint64_t>(conversions, isReduced);
}

} // namespace stepwell::sim
