// A contraction's first and last steps are peeled. The first starts its sums from zeros, and the
// last applies the elementwise op before it stores them, so neither costs a pass over the tile:
//   acquire A, B;  for each block of registers { sums = 0;  for k { contract };  store };  release
//   for each later step { ... sums = load ... }
//   acquire A, B;  for each block of registers { ...;  store relu(sums + bias) };  release

#include "compiler/Codegen/NPU/Core.h"

#include "compiler/Codegen/NPU/Transfers.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

#include <numeric>

namespace stepwell::npu {

/// What a core's accumulator registers hold, with one to spare.
constexpr int64_t kAccumulatorWords = 8 * 32;
constexpr int64_t kMostAccumulators = 8;
constexpr int64_t kElementwiseLanes = 32;

Blocks Blocks::ofFactor(const NpuPlan &plan, int64_t stream) {
  const NpuInstruction &shape = *plan.instruction;
  int64_t own = stream == 0 ? plan.m : plan.n;
  int64_t block = stream == 0 ? shape.m : shape.n;
  if (plan.kernel->factors[stream].inner == plan.kernel->getK())
    return {own, plan.k, block, shape.k};
  return {plan.k, own, shape.k, block};
}

MemRefType getResultType(const NpuPlan &plan, Type element) {
  if (!plan.instruction)
    return MemRefType::get(plan.m * plan.n, element);
  return Blocks{plan.n, plan.m, plan.instruction->n, plan.instruction->m}.getType(element);
}

namespace {

class CoreEmitter {
public:
  CoreEmitter(Emitter &b, const NpuPlan &plan, int64_t column, int64_t row, CorePorts &ports)
      : b(b), plan(plan), kernel(*plan.kernel), column(column), row(row), ports(ports) {}

  void run() {
    if (plan.needsAccumulator())
      sums = ports.allocate(getResultType(plan, kernel.getAccumulator()), "sums");
    for (size_t i = 0; kernel.isContraction() && i < kernel.inputs.size(); ++i)
      held.push_back(ports.allocate(
          MemRefType::get(plan.countElements(kernel.inputs[i]), kernel.inputs[i].element),
          "input" + Twine(i)));
    emitFor(b, 0, UINT32_MAX, 1,
            [&](Index) { kernel.isContraction() ? emitContraction() : emitElementwise(); });
  }

private:
  Values getIndices(ArrayRef<Index> indices) {
    return llvm::map_to_vector(indices, [&](Index index) { return index.get(b); });
  }

  Value load(Value buffer, ArrayRef<Index> indices, ArrayRef<int64_t> shape) {
    Type element = getElementTypeOrSelf(buffer);
    Value flat =
        vector::LoadOp::create(b, VectorType::get(ShapedType::getNumElements(shape), element),
                               buffer, getIndices(indices));
    return b.createOrFold<vector::ShapeCastOp>(VectorType::get(shape, element), flat);
  }

  void store(Value value, Value buffer, ArrayRef<Index> indices) {
    auto type = cast<VectorType>(value.getType());
    value = b.createOrFold<vector::ShapeCastOp>(
        VectorType::get(type.getNumElements(), type.getElementType()), value);
    vector::StoreOp::create(b, value, buffer, getIndices(indices));
  }

  /// The bits of a vector of one dimension, as elements of another type.
  Value reinterpret(Value value, Type element) {
    auto type = cast<VectorType>(value.getType());
    int64_t count =
        type.getNumElements() * type.getElementTypeBitWidth() / element.getIntOrFloatBitWidth();
    return b.createOrFold<vector::BitCastOp>(VectorType::get(count, element), value);
  }

  Value transpose(Value matrix) {
    return vector::TransposeOp::create(b, matrix, ArrayRef<int64_t>{1, 0});
  }

  /// The kernel's elementwise op, on vectors of that shape.
  Value applyBody(ValueRange arguments, ArrayRef<int64_t> shape) {
    IRMapping vectors;
    vectors.map(kernel.body->getArguments(), arguments);
    auto get = [&](Value scalar) {
      Attribute constant;
      if (!matchPattern(scalar, m_Constant(&constant)))
        return vectors.lookup(scalar);
      return Value(arith::ConstantOp::create(
          b, DenseElementsAttr::get(VectorType::get(shape, scalar.getType()), constant)));
    };
    for (Operation &op : kernel.body->without_terminator()) {
      if (isa<arith::ConstantOp>(op))
        continue;
      Values operands = llvm::map_to_vector(op.getOperands(), get);
      Operation *copy = b.insert(op.clone());
      copy->setOperands(operands);
      copy->getResult(0).setType(VectorType::get(shape, op.getResult(0).getType()));
      vectors.map(op.getResult(0), copy->getResult(0));
    }
    return get(kernel.body->getTerminator()->getOperand(0));
  }

  void emitElementwise() {
    SmallVector<int64_t> streams = kernel.getStreams();
    std::array<Values, 2> objects;
    for (int64_t stream : {0, 1})
      if (int64_t count = llvm::count(streams, stream))
        objects[stream] = ports.acquire(stream, count);
    Value result = ports.acquire(Channel::kResults, 1).front();
    auto compute = [&](Index first, int64_t lanes) {
      std::array<ArrayRef<Value>, 2> next = {objects[0], objects[1]};
      Values elements;
      for (auto [input, stream] : llvm::zip_equal(kernel.inputs, streams))
        elements.push_back(
            reinterpret(load(next[stream].consume_front(), first, lanes), input.element));
      store(applyBody(elements, lanes), result, first);
    };
    int64_t rest = plan.m * plan.n % kElementwiseLanes;
    emitFor(b, 0, plan.m * plan.n - rest, kElementwiseLanes,
            [&](Index first) { compute(first, kElementwiseLanes); });
    if (rest > 0)
      compute(plan.m * plan.n - rest, rest);
    for (int64_t stream : {0, 1})
      if (!objects[stream].empty())
        ports.release(stream, std::ssize(objects[stream]));
    ports.release(Channel::kResults, 1);
  }

  /// Copies this core's part of an input out of the objects that carry it. On its way through the
  /// memory tile, each of those has been cut into blocks as if it were a factor's.
  void receive(const NpuOperand &input, Value buffer) {
    NpuPlan::Passenger passenger = plan.getPassenger(input);
    Blocks blocks = Blocks::ofFactor(plan, passenger.stream);
    int64_t carrierBytes = kernel.factors[passenger.stream].getBytes();
    // From here on, all is counted in the factor's elements.
    int64_t size = passenger.bytes / carrierBytes;
    int64_t begin = passenger.parts == 1 ? 0 : size * (passenger.stream == 0 ? column : row);
    int64_t run = std::gcd(size, blocks.blockColumns);
    int64_t perObject = blocks.rows * blocks.columns;
    emitFor(b, 0, passenger.objects * perObject, perObject, [&](Index first) {
      Value object = ports.acquire(passenger.stream, 1).front();
      emitFor(b, max(first, begin), min(first + perObject, begin + size), run, [&](Index position) {
        Index down = (position - first) / blocks.columns;
        Index across = (position - first) % blocks.columns;
        Value piece =
            load(object,
                 {down / blocks.blockRows, across / blocks.blockColumns,
                  down % blocks.blockRows * blocks.blockColumns + across % blocks.blockColumns},
                 run);
        store(reinterpret(piece, input.element), buffer,
              (position - begin) * carrierBytes / input.getBytes());
      });
      ports.release(passenger.stream, 1);
    });
  }

  /// What block (`i`, `j`) of the result needs of an input.
  Value loadHeld(const NpuOperand &input, Value buffer, Index i, Index j) {
    const NpuInstruction &shape = *plan.instruction;
    auto broadcast = [&](Value line, int64_t times, int64_t length) -> Value {
      return vector::BroadcastOp::create(b, VectorType::get({times, length}, input.element), line);
    };
    if (!input.uses(kernel.getN()))
      return transpose(broadcast(load(buffer, i * shape.m, shape.m), shape.n, shape.m));
    bool hasRows = input.uses(kernel.getM());
    auto loadRow = [&](int64_t r) {
      return load(buffer, (i * shape.m + r) * (hasRows ? plan.n : 0) + j * shape.n, shape.n);
    };
    Value block = broadcast(loadRow(0), shape.m, shape.n);
    for (int64_t r = 1; hasRows && r < shape.m; ++r)
      block = vector::InsertOp::create(b, loadRow(r), block, r);
    return block;
  }

  /// Block `own` of a factor at depth `k`, as the instruction takes it.
  Value loadFactor(int64_t stream, Value object, Index own, Index k) {
    const NpuOperand &factor = kernel.factors[stream];
    Blocks blocks = Blocks::ofFactor(plan, stream);
    bool endsWithK = factor.inner == kernel.getK();
    Value block = load(object, {endsWithK ? own : k, endsWithK ? k : own, 0},
                       {blocks.blockRows, blocks.blockColumns});
    if (endsWithK != (stream == 0))
      block = transpose(block);
    auto wide = cast<VectorType>(block.getType()).clone(kernel.getAccumulator());
    if (wide == block.getType())
      return block;
    if (isa<FloatType>(factor.element))
      return arith::ExtFOp::create(b, wide, block);
    return factor.isUnsigned ? Value(arith::ExtUIOp::create(b, wide, block))
                             : arith::ExtSIOp::create(b, wide, block);
  }

  Value contract(Value lhs, Value rhs, Value sum) {
    AffineExpr m, n, k;
    bindDims(b.getContext(), m, n, k);
    using vector::IteratorType;
    return vector::ContractionOp::create(
        b, lhs, rhs, sum, ArrayRef<ArrayRef<AffineExpr>>{{m, k}, {k, n}, {m, n}},
        ArrayRef{IteratorType::parallel, IteratorType::parallel, IteratorType::reduction});
  }

  /// The blocks down and across whose sums stay in registers: those that need the fewest loads for
  /// each instruction.
  std::pair<int64_t, int64_t> chooseRegisterBlock() const {
    const NpuInstruction &shape = *plan.instruction;
    int64_t most = std::min(kMostAccumulators, kAccumulatorWords / (shape.m * shape.n));
    std::pair<int64_t, int64_t> best = {1, 1};
    auto loads = [&](std::pair<int64_t, int64_t> block) {
      return static_cast<double>(block.first * shape.m + block.second * shape.n) /
             static_cast<double>(block.first * block.second);
    };
    for (int64_t down = 1; down <= most; ++down)
      for (int64_t across = 1; down * across <= most; ++across)
        if (plan.m / shape.m % down == 0 && plan.n / shape.n % across == 0 &&
            loads({down, across}) < loads(best))
          best = {down, across};
    return best;
  }

  /// `result` is null unless this is the last step.
  void emitStep(bool isFirst, Value result) {
    const NpuInstruction &shape = *plan.instruction;
    std::array factors = {ports.acquire(0, 1).front(), ports.acquire(1, 1).front()};
    auto [down, across] = chooseRegisterBlock();
    auto type = VectorType::get({shape.m, shape.n}, kernel.getAccumulator());
    emitFor(b, 0, plan.m / shape.m, down, [&](Index top) {
      auto is = llvm::map_to_vector(llvm::seq(down), [&](int64_t u) { return top + u; });
      emitFor(b, 0, plan.n / shape.n, across, [&](Index left) {
        auto js = llvm::map_to_vector(llvm::seq(across), [&](int64_t v) { return left + v; });
        Values block;
        for (Index i : is)
          for (Index j : js)
            block.push_back(isFirst ? arith::ConstantOp::create(b, b.getZeroAttr(type))
                                    : load(sums, {j, i, 0}, type.getShape()));
        block = emitFor(b, 0, plan.k / shape.k, 1, block, [&](Index k, ValueRange before) {
          auto rhs =
              llvm::map_to_vector(js, [&](Index j) { return loadFactor(1, factors[1], j, k); });
          Values after;
          for (Index i : is) {
            Value lhs = loadFactor(0, factors[0], i, k);
            for (Value part : rhs)
              after.push_back(contract(lhs, part, before[after.size()]));
          }
          return after;
        });
        ArrayRef<Value> next = block;
        for (Index i : is)
          for (Index j : js)
            store(result ? finish(next.consume_front(), i, j) : next.consume_front(),
                  result ? result : sums, {j, i, 0});
      });
    });
    ports.release(0, 1);
    ports.release(1, 1);
  }

  Value finish(Value sum, Index i, Index j) {
    if (!kernel.body)
      return sum;
    Values arguments = {sum};
    for (auto [input, buffer] : llvm::zip_equal(kernel.inputs, held))
      arguments.push_back(loadHeld(input, buffer, i, j));
    return applyBody(arguments, cast<VectorType>(sum.getType()).getShape());
  }

  void emitContraction() {
    for (auto [input, buffer] : llvm::zip_equal(kernel.inputs, held))
      receive(input, buffer);
    auto acquireResult = [&] { return ports.acquire(Channel::kResults, 1).front(); };
    if (!plan.needsAccumulator())
      sums = acquireResult();
    int64_t steps = plan.countSteps();
    if (steps > 1)
      emitStep(/*isFirst=*/true, nullptr);
    emitFor(b, 1, std::max<int64_t>(steps - 1, 1), 1,
            [&](Index) { emitStep(/*isFirst=*/false, nullptr); });
    emitStep(steps == 1, plan.needsAccumulator() ? acquireResult() : sums);
    ports.release(Channel::kResults, 1);
  }

  Emitter &b;
  const NpuPlan &plan;
  const NpuKernel &kernel;
  int64_t column;
  int64_t row;
  CorePorts &ports;
  /// Where the sums wait from one step to the next.
  Value sums;
  /// After a contraction, the buffer of each input.
  Values held;
};

} // namespace

void emitCore(Emitter &b, const NpuPlan &plan, int64_t column, int64_t row, CorePorts &ports) {
  CoreEmitter(b, plan, column, row, ports).run();
}

} // namespace stepwell::npu
