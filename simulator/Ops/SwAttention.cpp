// `sw.attention`, straight from its definition: one row at a time, in double precision.

#include "simulator/Ops/Structured.h"
#include "simulator/Ops/Sw.h"

#include <cfloat>
#include <numbers>

namespace stepwell::sim {
namespace {

using Role = sw::AttentionOp::Role;

/// An operand's elements as doubles, and where each point of each role lies among them.
struct Table {
  Table() = default;
  Table(const Array &array, AffineMap map, ArrayRef<int64_t> loops, ArrayRef<Role> roles)
      : element(array.element), sizes(array.sizes) {
    for (Cell cell : array.readAll()) {
      values.push_back(element.codec ? element.toDouble(cell.bits)
                                     : static_cast<double>(cell.bits));
      undefined.push_back(cell.undefined != 0);
    }
    Sizes strides = getDenseStrides(sizes);
    for (std::vector<int64_t> &list : offsets)
      list = {0};
    for (auto [loop, size, role] : llvm::enumerate(loops, roles)) {
      std::optional<unsigned> place =
          map.getResultPosition(getAffineDimExpr(loop, map.getContext()));
      std::vector<int64_t> longer;
      for (int64_t offset : along(role))
        for (int64_t i = 0; i < size; ++i)
          longer.push_back(offset + (place ? i * strides[*place] : 0));
      along(role) = std::move(longer);
    }
  }

  std::vector<int64_t> &along(Role role) { return offsets[static_cast<size_t>(role)]; }
  int64_t find(size_t batch, size_t row) {
    return along(Role::Batch)[batch] + along(Role::Row)[row];
  }

  Element element;
  Sizes sizes;
  std::vector<double> values;
  std::vector<uint8_t> undefined;
  std::array<std::vector<int64_t>, 5> offsets;
};

struct AttentionSteps {
  SmallVector<Slot> operands;
  SmallVector<Slot> results;
  SmallVector<AffineMap> maps;
  SmallVector<Role> roles;
  Element scale;
  /// The type that it computes in, whose epsilon its noise has.
  Element arithmetic;
  bool hasMask = false;
  bool isZeroIfUndefined;
  /// The region's score and then its indices; empty if it has none.
  SmallVector<Slot> arguments;
  Element score;
  Code region;
  CellSlot newScore;
};

class Attention {
public:
  Attention(const AttentionSteps &op, Frame &frame) : op(op), frame(frame) {
    SmallVector<Array, 0> arrays;
    for (const Slot &slot : op.operands)
      arrays.push_back(slot.isArray ? frame[slot.array]
                                    : Array::fromCells(op.scale, {}, frame[slot.cells]));
    loops =
        findLoopSizes(op.maps, llvm::to_vector(llvm::make_pointer_range(std::as_const(arrays))));
    for (auto [array, map] : llvm::zip_equal(arrays, op.maps))
      tables.emplace_back(array, map, loops, op.roles);
    outputs = MutableArrayRef(tables).take_back(op.results.size());
    frame.machine.points += countElements(loops) / std::max<size_t>(count(Role::Depth), 1) * 2;
  }

  void run() {
    for (size_t batch = 0; batch < count(Role::Batch); ++batch)
      for (size_t row = 0; row < count(Role::Row); ++row)
        runRow(batch, row);
    for (auto [table, slot] : llvm::zip_equal(outputs, op.results)) {
      std::vector<Cell> cells;
      for (auto [value, isUndefined] : llvm::zip_equal(table.values, table.undefined))
        cells.push_back(isUndefined ? table.element.undefinedCell()
                                    : Cell{table.element.fromDouble(value)});
      frame[slot.array] = Array::fromCells(table.element, table.sizes, cells.data());
    }
  }

private:
  size_t count(Role role) { return tables.front().along(role).size(); }

  double get(Table &table, int64_t offset) {
    isUndefined |= table.undefined[offset];
    return table.values[offset];
  }

  /// `value`, off by noise of up to `error` epsilons if the machine asks for any.
  double blur(double value, double error) {
    if (!frame.machine.isNoisy() || !std::isfinite(error))
      return value;
    return op.arithmetic.toDouble(frame.machine.roundWithNoise(value, op.arithmetic, error));
  }

  double applyRegion(double score, size_t batch, size_t row, size_t key) {
    *frame[op.arguments[0].cells] = {op.score.fromDouble(score)};
    for (size_t loop = op.arguments.size() - 1; loop-- > 0;) {
      size_t none = 0;
      Role role = op.roles[loop];
      size_t &rest = role == Role::Batch ? batch
                     : role == Role::Row ? row
                     : role == Role::Key ? key
                                         : none;
      size_t size = std::max<int64_t>(loops[loop], 1);
      *frame[op.arguments[loop + 1].cells] = {rest % size};
      rest /= size;
    }
    op.region(frame);
    isUndefined |= frame[op.newScore]->undefined != 0;
    return op.score.toDouble(frame[op.newScore]->bits);
  }

  double findScore(size_t batch, size_t row, size_t key) {
    auto start = [&](Table &table) { return table.find(batch, row) + table.along(Role::Key)[key]; };
    Table &mask = tables[sw::AttentionOp::kMask];
    double bias = op.hasMask ? get(mask, start(mask)) : 0;
    if (op.hasMask && (mask.element.codec ? bias == -HUGE_VAL : bias == 0))
      return -HUGE_VAL;
    Table &queries = tables[sw::AttentionOp::kQuery];
    Table &keys = tables[sw::AttentionOp::kKey];
    int64_t query = start(queries);
    int64_t first = start(keys);
    double sum = 0;
    double size = 0;
    for (auto [i, j] : llvm::zip_equal(queries.along(Role::Depth), keys.along(Role::Depth))) {
      double product = get(queries, query + i) * get(keys, first + j);
      sum += product;
      size += std::abs(product);
    }
    double score =
        blur(sum, 2 * size) * get(tables[sw::AttentionOp::kScale], 0) * std::numbers::log2e;
    if (!op.arguments.empty())
      score = applyRegion(score, batch, row, key);
    if (op.hasMask && mask.element.codec) {
      // A large mask swallows the score, as it does in the type that the op computes in.
      double largest = op.arithmetic.bits == 32 ? FLT_MAX : DBL_MAX;
      score +=
          std::isfinite(bias) ? std::clamp(bias * std::numbers::log2e, -largest, largest) : bias;
    }
    return op.arithmetic.toDouble(op.arithmetic.fromDouble(score));
  }

  void runRow(size_t batch, size_t row) {
    bool isOnline = outputs.size() == 3;
    isUndefined = false;
    auto old = [&](size_t i) { return get(outputs[i], outputs[i].find(batch, row)); };
    double oldMax = isOnline ? old(1) : -HUGE_VAL;
    double max = oldMax;
    std::vector<double> weights;
    for (size_t key = 0; key < count(Role::Key); ++key)
      max = std::fmax(max, weights.emplace_back(findScore(batch, row, key)));
    auto weigh = [&](double score) { return score == -HUGE_VAL ? 0 : std::exp2(score - max); };
    double kept = oldMax == max ? 1 : weigh(oldMax);
    double sum = isOnline ? old(2) * kept : 0;
    // A masked key is skipped, with any NaN that it holds.
    SmallVector<size_t> unmasked;
    for (auto [key, weight] : llvm::enumerate(weights)) {
      if (weight != -HUGE_VAL)
        unmasked.push_back(key);
      sum += weight = weigh(weight);
    }

    double error = 8 + std::sqrt(unmasked.size());
    bool isRowUndefined = isUndefined;
    auto put = [&](Table &table, int64_t offset, double value) {
      table.values[table.find(batch, row) + offset] = value;
      table.undefined[table.find(batch, row) + offset] = isUndefined;
    };
    if (isOnline) {
      put(outputs[1], 0, max);
      put(outputs[2], 0, blur(sum, error * sum));
    }
    Table &values = tables[sw::AttentionOp::kValue];
    for (auto [from, to] :
         llvm::zip_equal(values.along(Role::Column), outputs[0].along(Role::Column))) {
      isUndefined = isRowUndefined;
      double total = isOnline ? get(outputs[0], outputs[0].find(batch, row) + to) * kept : 0;
      double size = std::abs(total);
      int64_t first = values.find(batch, row) + from;
      for (size_t key : unmasked) {
        double term = weights[key] * get(values, first + values.along(Role::Key)[key]);
        total += term;
        size += std::abs(term);
      }
      total = blur(total, error * size);
      bool isZero = weights.empty() || (op.isZeroIfUndefined && !(sum > 0));
      put(outputs[0], to, isOnline ? total : isZero ? 0 : total / sum);
    }
  }

  const AttentionSteps &op;
  Frame &frame;
  Sizes loops;
  std::vector<Table> tables;
  MutableArrayRef<Table> outputs;
  /// Whether anything that the current element was made from is.
  bool isUndefined = false;
};

} // namespace

void translateAttention(Translator &t, sw::AttentionOp op) {
  AttentionSteps steps{.operands = t.slots(op->getOperands()),
                       .results = t.slots(op.getResults()),
                       .maps = op.getIndexingMapsArray(),
                       .roles = op.getRoles(),
                       .scale = Element::of(op.getScale().getType()),
                       .arithmetic = Element::of(op.getArithmeticType()),
                       .hasMask = op.getMask() != nullptr,
                       .isZeroIfUndefined = op.getZeroIfUndefined()};
  if (!op.getRegion().empty()) {
    Block &block = op.getRegion().front();
    steps.arguments = t.slots(block.getArguments());
    steps.score = Element::of(block.getArgument(0).getType());
    steps.region = t.block(block);
    steps.newScore = t.cells(block.getTerminator()->getOperand(0));
  }
  t.emit([steps = std::move(steps)](Frame &f) { Attention(steps, f).run(); });
}

} // namespace stepwell::sim
