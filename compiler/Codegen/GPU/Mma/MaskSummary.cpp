#include "compiler/Codegen/GPU/Mma/MaskSummary.h"

#include "compiler/Codegen/Common/Memory.h"
#include "compiler/Dialect/ElementTypes.h"

namespace stepwell {

static Value toWord(Emitter &b, Index index) {
  return b.createOrFold<arith::IndexCastOp>(b.getI32Type(), index.get(b));
}

static Value lesser(Emitter &b, Value x, Value y) { return arith::MinSIOp::create(b, x, y); }

/// Those of no key at all.
static Values startFields(Emitter &b, Index keys) {
  return {toWord(b, keys), toWord(b, 0), toWord(b, keys)};
}

static void combineInSubgroup(Workgroup &workgroup, Values &fields) {
  for (Value &field : fields)
    field = workgroup.reduce({{{workgroup.lanes, 0, 1}}, {}}, 0, field,
                             [&](Value x, Value y) { return lesser(workgroup.b, x, y); });
}

MaskSummary::MaskSummary(GpuAttention &attention) : attention(attention), b(attention.b) {
  using Role = GpuAttention::Role;
  sw::AttentionOp op = attention.op;
  if (!op.getMask())
    return;
  SmallVector<int64_t> loops;
  bool isShared = false;
  for (auto [loop, role] : llvm::enumerate(op.getRoles())) {
    if (role != Role::Batch && role != Role::Row)
      continue;
    if (attention.maps[op.kMask].isFunctionOfDim(loop))
      loops.push_back(static_cast<int64_t>(loop));
    else
      isShared |= !attention.sizes[loop].is(1);
  }
  if (!isShared && !getElementTypeOrSelf(op.getMask()).isInteger(1))
    return;

  const FlatLoops &all = rows.emplace(attention.evaluator.math, loops, attention.sizes);
  summaries = allocateScratch(b, b.getI32Type(), all.size * kFields);
  Workgroup::launch(b, all.size, getGpuChip(getTarget(op)).subgroup, [&](Workgroup &workgroup) {
    all.locateRun(workgroup.number, 1).front().enter(attention.loops);
    summariseRow(workgroup);
  });
}

void MaskSummary::summariseRow(Workgroup &workgroup) {
  const FlatLoops &keys = attention.keys;
  int64_t run = keys.limitRun(
      128 / std::max<int64_t>(getStoredBits(getElementTypeOrSelf(attention.op.getMask())), 8));
  auto addRun = [&](Index first, Values fields) {
    for (auto [i, key] : llvm::enumerate(keys.locateRun(first, run))) {
      key.enter(attention.loops);
      Index number = first + static_cast<int64_t>(i);
      Term added = attention.term(attention.applyMask(attention.constant(0)));
      Condition isLive(b, (added != GpuAttention::kMinusInfinity).get());
      Condition isChanged(b, (added != 0).get());
      std::array own = {select(isLive, number, keys.size), select(isLive, -1 - number, 0),
                        select(isChanged, number, keys.size)};
      for (auto [field, index] : llvm::zip_equal(fields, own))
        field = lesser(b, field, toWord(b, index));
    }
    return fields;
  };
  Values fields = emitFor(b, workgroup.thread * run, keys.size, workgroup.threads * run,
                          startFields(b, keys.size), addRun);
  combineInSubgroup(workgroup, fields);
  emitIf(b, equal(workgroup.thread, 0), [&] {
    for (int64_t i : llvm::seq(kFields))
      storeAt(attention.evaluator.math, b, fields[i], summaries, locate() + i, {});
  });
}

KeyRange MaskSummary::find(Workgroup &workgroup, Index first, int64_t count) {
  Index keys = attention.keys.size;
  if (!summaries.buffer)
    return {0, keys, attention.op.getMask() ? 0 : keys};
  Values fields = startFields(b, keys);
  TileLayout layout = TileLayout::spread(count, std::min(count, workgroup.lanes), 1, 0);
  for (const Point &row : attention.rows.locate(first, layout, workgroup.thread, 0)) {
    row.enter(attention.loops);
    for (int64_t i : llvm::seq(kFields))
      fields[i] =
          lesser(b, fields[i], loadAt(attention.evaluator.math, b, summaries, locate() + i, {}));
  }
  combineInSubgroup(workgroup, fields);
  auto get = [&](int64_t i) {
    return Index(b, b.createOrFold<arith::IndexCastOp>(b.getIndexType(), fields[i]));
  };
  return {get(0), 0 - get(1), get(2)};
}

} // namespace stepwell
