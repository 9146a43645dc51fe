#include "compiler/Codegen/GPU/Workgroup.h"
#include "compiler/Narrow/Bits.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace stepwell {

Value Shared::load(Index offset) const {
  return memref::LoadOp::create(*b, buffer, offset.get(*b));
}

void Shared::store(Index offset, Value value) const {
  memref::StoreOp::create(*b, value, buffer, offset.get(*b));
}

Values Shared::loadWords(Index offset, int64_t count) const {
  if (count == 1)
    return {load(offset)};
  return splitVector(*b,
                     vector::LoadOp::create(*b, VectorType::get({count}, b->getI32Type()), buffer,
                                            offset.get(*b), false, llvm::Align(4 * count)));
}

void Shared::storeWords(Index offset, ValueRange words) const {
  if (words.size() == 1)
    return store(offset, words.front());
  vector::StoreOp::create(*b, joinVector(*b, words), buffer, offset.get(*b), false,
                          llvm::Align(4 * words.size()));
}

Values splitVector(Emitter &b, Value vector) {
  return llvm::map_to_vector(
      llvm::seq(cast<VectorType>(vector.getType()).getNumElements()),
      [&](int64_t i) -> Value { return vector::ExtractOp::create(b, vector, i); });
}

Value joinVector(Emitter &b, ValueRange elements) {
  auto type = VectorType::get({static_cast<int64_t>(elements.size())}, elements.front().getType());
  return b.createOrFold<vector::FromElementsOp>(type, elements);
}

Workgroup::Workgroup(Emitter &b, gpu::LaunchOp op, Index count, int64_t threads)
    : b(b), number(count.is(1) ? 0 : Index(b, op.getBlockIds().x)),
      thread(threads == 1 ? 0 : Index(b, op.getThreadIds().x)), threads(threads),
      chip(getGpuChip(getTarget(op))), lanes(std::min(chip.subgroup, threads)), op(op) {}

void Workgroup::launch(Emitter &b, Index count, int64_t threads,
                       function_ref<void(Workgroup &)> body) {
  if (count.is(0))
    return;
  Value one = Index(1).get(b);
  Value grid = count.get(b);
  Value size = Index(threads).get(b);
  OpBuilder::InsertionGuard guard(b);
  auto op = gpu::LaunchOp::create(b, grid, one, one, size, one, one);
  b.setInsertionPointToStart(&op.getBody().front());
  Workgroup workgroup(b, op, count, threads);
  body(workgroup);
  gpu::TerminatorOp::create(b);
}

Shared Workgroup::allocate(Type element, int64_t count) {
  auto space = gpu::AddressSpaceAttr::get(b.getContext(), gpu::AddressSpace::Workgroup);
  return {&b, op.addWorkgroupAttribution(MemRefType::get({count}, element, AffineMap(), space),
                                         b.getLoc())};
}

void Workgroup::meet() { gpu::BarrierOp::create(b); }

Value Workgroup::shuffle(Value value, int64_t distance) {
  // Only words are exchanged: Vulkan would need a further feature for more.
  if (unsigned width = value.getType().getIntOrFloatBitWidth(); width > 32) {
    Bits bits(b, value);
    Bits joined = bits.like(0);
    for (unsigned first = 0; first < width; first += 32)
      joined = joined | Bits(b, shuffle((bits >> first).resize(32), distance)).resize(width)
                            << first;
    return joined.as(value.getType());
  }
  return gpu::ShuffleOp::create(b, value, static_cast<int32_t>(distance),
                                static_cast<int32_t>(lanes), gpu::ShuffleMode::XOR)
      .getShuffleResult();
}

Value Workgroup::reduce(const TileLayout &layout, int64_t dimension, Value value,
                        function_ref<Value(Value, Value)> combine) {
  // How many values a thread reads between two barriers.
  constexpr int64_t kMostPartners = 16;
  int64_t distance = 1;
  for (const TileLayout::Digit &digit : layout.threads) {
    int64_t end = distance * digit.size;
    if (digit.dimension != dimension)
      distance = end;
    for (; distance < std::min(end, lanes); distance *= 2)
      value = combine(value, shuffle(value, distance));
    while (distance < end) {
      int64_t partners = std::min(end / distance, kMostPartners);
      Shared &exchange = exchanges[value.getType()];
      if (!exchange.buffer)
        exchange = allocate(value.getType(), threads);
      exchange.store(thread, value);
      meet();
      Index first = thread - thread / distance % partners * distance;
      value = exchange.load(first);
      for (int64_t partner : llvm::seq<int64_t>(1, partners))
        value = combine(value, exchange.load(first + partner * distance));
      meet();
      distance *= partners;
    }
  }
  return value;
}

void launchEach(Emitter &b, Index count, int64_t threads, function_ref<void(Index)> body) {
  threads = std::clamp<int64_t>(count.known().value_or(threads), 1, threads);
  bool isWhole = (count % threads).is(0);
  Workgroup::launch(b, ceilDiv(count, threads), threads, [&](Workgroup &workgroup) {
    Index item = workgroup.number * threads + workgroup.thread;
    emitIf(b, isWhole ? true : item < count, [&] { body(item); });
  });
}

} // namespace stepwell
