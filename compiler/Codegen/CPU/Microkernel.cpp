#include "compiler/Codegen/CPU/Microkernel.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace stepwell {

Value emitMma(Emitter &b, const CpuInstruction &instruction, Value lhs, Value rhs, Value sum) {
  return sw::MmaOp::create(b, sum.getType(), instruction.name,
                           {instruction.lanes, instruction.m, instruction.n, instruction.k}, lhs,
                           rhs, sum, instruction.unsignedRhs);
}

Value getStartValue(Emitter &b, const Output &output) {
  Value zero = zeroOf(b, output.origin.getElementType());
  if (!output.initial)
    return zero;
  return b.createOrFold<arith::SelectOp>(output.starts.get(b), output.initial, zero);
}

Values getRowCorrections(Emitter &b, const CpuInstruction &instruction, const Factor &lhs,
                         int64_t rows, Index depth) {
  if (!instruction.unsignedRhs)
    return {};
  // sum(a * (b + 128)) is sum(a * b) + sum(a * 128).
  int64_t length = instruction.lanes * instruction.k;
  Value offset = repeat(b, arith::ConstantIntOp::create(b, INT8_MIN, 8), length);
  Value zero = zeroOf(b, b.getI32Type());
  Values sums(rows, repeat(b, zero, instruction.lanes));
  sums = emitFor(b, 0, depth, length, sums, [&](Index k, ValueRange before) {
    Values after;
    for (auto [row, sum] : llvm::enumerate(before))
      after.push_back(
          emitMma(b, instruction, loadVector(b, lhs.at(Index(row), k), length), offset, sum));
    return after;
  });
  for (Value &sum : sums)
    sum = arith::SubIOp::create(b, zero, sumLanes(b, sum));
  return sums;
}

/// Hides from LLVM what `index` is made of. It would otherwise add up the parts again in each trip
/// of a loop, and find each row from the one before.
static Index settle(Emitter &b, Index index) {
  if (index.known())
    return index;
  return {b, sw::BarrierOp::create(b, b.getIndexType(), index.get(b)).getResult()};
}

/// Adds one step along k to `sums`, which are in row-major order.
static void emitStep(Emitter &b, const Microkernel &kernel, ArrayRef<Address> lhsRows, Index k,
                     int64_t ahead, MutableArrayRef<Value> sums) {
  const CpuInstruction &instruction = kernel.instruction;
  Values rhs;
  for (int64_t vector : llvm::seq(kernel.tile.vectors))
    rhs.push_back(kernel.loadRhs(k, ahead, vector));

  Value *sum = sums.begin();
  for (int64_t first = 0; first < kernel.tile.rows; first += instruction.m) {
    // Where an instruction covers more rows than are left, it computes the last one twice.
    Values rows;
    for (int64_t row : llvm::seq(first, first + instruction.m))
      rows.push_back(loadVector(b,
                                lhsRows[std::min(row, kernel.tile.rows - 1)] +
                                    k * kernel.lhs.depthStride + kernel.lhs.depthStride * ahead,
                                instruction.k));
    Value lhs = repeat(b, concatenate(b, rows), instruction.lanes);
    for (Value vector : rhs) {
      *sum = emitMma(b, instruction, lhs, vector, *sum);
      ++sum;
    }
  }
}

static void storeTile(Emitter &b, const Microkernel &kernel, ArrayRef<Value> sums) {
  int64_t width = kernel.instruction.getWidth();
  int64_t rowsEach = kernel.instruction.m;
  const Output &output = kernel.output;
  auto forEachVector = [&](function_ref<void(Value, Address)> body) {
    for (int64_t row : llvm::seq(kernel.tile.rows))
      for (int64_t vector : llvm::seq(kernel.tile.vectors))
        body(slice(b, sums[row / rowsEach * kernel.tile.vectors + vector], row % rowsEach * width,
                   width),
             output.at(row, vector * width));
  };
  auto store = [&](Value sum, Address to) {
    storeLanes(b, sum, to, output.columnStride, kernel.mask);
  };
  emitIf(
      b, output.starts, [&] { forEachVector(store); },
      [&] {
        forEachVector([&](Value sum, Address to) {
          store(add(b, sum, loadLanes(b, to, width, output.columnStride, kernel.mask)), to);
        });
      });
}

void Microkernel::emit(Emitter &b) const {
  int64_t length = instruction.m * instruction.getWidth();
  Value start = getStartValue(b, output);
  Values sums;
  for (int64_t row = 0; row < tile.rows; row += instruction.m)
    sums.append(tile.vectors,
                repeat(b, corrections.empty() ? start : add(b, start, corrections[row]), length));

  auto fix = [&](Index index) { return unroll > 2 ? settle(b, index) : index; };
  Address corner = {lhs.origin.buffer, fix(lhs.origin.offset)};
  SmallVector<Address> lhsRows = {corner};
  for (int64_t row : llvm::seq<int64_t>(1, tile.rows)) {
    Address &address = lhsRows.emplace_back(corner + lhs.wideStride * row);
    if (!lhs.wideStride.known())
      address.offset = fix(address.offset);
  }
  auto fetches = llvm::map_to_vector(streams, [&](const PrefetchStream &stream) {
    return PrefetchStream{{stream.start.buffer, fix(stream.start.offset)}, fix(stream.step)};
  });

  int64_t tripDepth = unroll * instruction.k;
  Index trips = depth / tripDepth;
  sums = emitFor(b, 0, trips, 1, sums, [&](Index trip, ValueRange before) {
    for (const PrefetchStream &stream : fetches)
      prefetch(b, stream.start + trip * stream.step, Cache::L2);
    Values after(before);
    for (int64_t step : llvm::seq(unroll))
      emitStep(b, *this, lhsRows, trip * tripDepth, step * instruction.k, after);
    return after;
  });

  if (unroll > 1)
    sums =
        emitFor(b, trips * tripDepth, depth, instruction.k, sums, [&](Index k, ValueRange before) {
          Values after(before);
          emitStep(b, *this, lhsRows, k, 0, after);
          return after;
        });
  storeTile(b, *this, sums);
}

} // namespace stepwell
