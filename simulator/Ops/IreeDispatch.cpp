// IREE's dispatches: their launches, workgroups and bindings. A bound tensor is a view of a buffer,
// as a memref is.

#include "simulator/Ops/IreeDispatch.h"

#include "compiler/Input/Iree/Tiles.h"
#include "simulator/Interpreter/Iterations.h"
#include "simulator/Ops/Gpu.h"
#include "simulator/Ops/Iree.h"
#include "simulator/Ops/MappedLoop.h"
#include "simulator/Ops/Slice.h"

#include "llvm/Support/SaveAndRestore.h"

namespace stepwell::sim {

BindingLayout BindingLayout::of(Value view) {
  BindingLayout layout;
  auto bound = dyn_cast<iree::BoundTensorType>(view.getType());
  Attribute encoding = bound ? bound.getTensor().getEncoding() : nullptr;
  layout.known = !encoding || !iree::getOpaqueText(encoding, "iree_encoding.identity").empty();
  // What a launch passes as a tensor is in row-major order.
  if (iree::getOpaqueText(encoding, "iree_encoding.layout").empty() ||
      !isa_and_present<iree::SubspanOp, iree::ArgumentSubspanOp>(view.getDefiningOp()))
    return layout;
  ScopedDiagnosticHandler mute(view.getContext(), [](Diagnostic &) { return success(); });
  Emitter unused(view.getLoc(), view.getContext());
  FailureOr<iree::Tiling> tiling = iree::Tiling::get(unused, bound.getTensor());
  layout.known = succeeded(tiling);
  if (!layout.known || (tiling->tiles.empty() && llvm::is_sorted(tiling->order)))
    return layout;
  layout.order = tiling->order;
  for (auto [dimension, size] : tiling->tiles)
    layout.tiles.emplace_back(dimension, *size.known());
  return layout;
}

Sizes BindingLayout::getPaddedSizes(ArrayRef<int64_t> sizes) const {
  Sizes padded(sizes);
  for (auto [dimension, tile] : tiles)
    padded[dimension] = countElements({llvm::divideCeilSigned(sizes[dimension], tile), tile});
  return padded;
}

Sizes BindingLayout::getStoredSizes(ArrayRef<int64_t> sizes) const {
  if (!isTiled())
    return Sizes(sizes);
  Sizes outer = getPaddedSizes(sizes);
  for (auto [dimension, tile] : tiles)
    outer[dimension] /= tile;
  Sizes stored = llvm::map_to_vector<6>(order, [&](int64_t dimension) { return outer[dimension]; });
  llvm::append_range(stored, llvm::make_second_range(tiles));
  return stored;
}

Array BindingLayout::viewSplit(const Array &bound) const {
  Sizes holds = order;
  llvm::append_range(holds, llvm::make_first_range(tiles));
  Sizes permutation = llvm::to_vector<6>(llvm::seq(std::ssize(holds)));
  llvm::sort(permutation,
             [&](int64_t a, int64_t b) { return std::pair(holds[a], a) < std::pair(holds[b], b); });
  return bound.view(bound.element, 0, getStoredSizes(bound.sizes)).transpose(permutation);
}

Array BindingLayout::read(const Array &bound) const {
  if (!isTiled())
    return bound;
  return viewSplit(bound)
      .clone()
      .reshape(getPaddedSizes(bound.sizes))
      .slice(Sizes(bound.rank()), bound.sizes);
}

void BindingLayout::write(const Array &value, const Array &bound) const {
  if (!isTiled())
    return copy(value, bound);
  Array padded =
      Array::allocate(bound.element, getPaddedSizes(bound.sizes), Buffer::Contents::Zeros);
  copy(value, padded.slice(Sizes(bound.rank()), bound.sizes));
  Array stored = viewSplit(bound);
  copy(padded.reshape(stored.sizes), stored);
}

namespace {
struct RunningDispatch {
  const Launch *launch = nullptr;
  Grid id = {};
};
} // namespace

static const Launch &getLaunch(Machine &machine) {
  const Launch *launch = machine.getState<RunningDispatch>().launch;
  if (!launch)
    unsupported("it is outside a dispatch");
  return *launch;
}

void runDispatch(Machine &machine, Region &body, const std::vector<Datum> &arguments,
                 Launch launch) {
  const Function &function = machine.program.getFunction(body);
  Grid counts = {1, 1, 1};
  bool hasThreads = false;
  body.walk([&](Operation *op) {
    if (auto id = dyn_cast<iree::WorkgroupIdOp>(op); id && !id.use_empty())
      counts[2 - id.getDimension()] = launch.grid[id.getDimension()];
    hasThreads |=
        !op->use_empty() && llvm::is_contained({"gpu.thread_id", "gpu.lane_id", "gpu.subgroup_id"},
                                               op->getName().getStringRef());
  });
  if (hasThreads && !launch.workgroupSize)
    unsupported("nothing says how many threads a workgroup has");
  if (countElements(launch.grid) == 0)
    return;

  LaunchShape shape = {Sizes(ArrayRef<int64_t>(launch.workgroupSize.value_or(Grid{1, 1, 1}))),
                       Sizes(ArrayRef(launch.grid)), findChip(machine, body.getParentOp())};
  shape.chip.subgroup = launch.subgroupSize.value_or(shape.chip.subgroup);
  llvm::SaveAndRestore chip(machine.getState<DispatchChip>().chip, std::optional(shape.chip));
  auto &running = machine.getState<RunningDispatch>();
  llvm::SaveAndRestore outer(running, RunningDispatch{&launch});
  auto runOne = [&](ArrayRef<int64_t> point) {
    running.id = {point[2], point[1], point[0]};
    auto call = [&] { function.call(machine, arguments); };
    if (hasThreads)
      runThreadsOfDispatch(machine, body, shape, running.id, call);
    else
      call();
  };
  // The loops of a lone workgroup are outermost, and may be sampled.
  if (countElements(counts) == 1)
    runOne(Grid{});
  else
    runInParallel(machine, counts, "workgroup", runOne);
}

/// `flow.dispatch` and `flow.dispatch.workgroups`. The body takes the arguments, and then the
/// results that update none.
template <typename Op>
static void translateFlowLaunch(Translator &t, Op op, Region &body, Region &count) {
  struct Result {
    ArraySlot slot;
    size_t position;
    bool isTied;
    RankedTensorType type;
    IndexSlots sizes;
  };
  SmallVector<Type> types(op.getArguments().getTypes());
  SmallVector<Result> results;
  ValueRange sizes = op.getSizes();
  for (auto [result, tied] : llvm::zip(op.getResults(), op.getTied())) {
    auto type = cast<RankedTensorType>(result.getType());
    results.push_back({t.array(result), tied < 0 ? types.size() : tied, tied >= 0, type});
    if (tied >= 0)
      continue;
    if (sizes.size() < type.getNumDynamicDims())
      unsupported("a result without its sizes");
    results.back().sizes = t.sizes(type, sizes.take_front(type.getNumDynamicDims()));
    sizes = sizes.drop_front(type.getNumDynamicDims());
    types.push_back(type);
  }
  auto fits = [](Type given, Type taken) {
    auto bound = dyn_cast<iree::BoundTensorType>(taken);
    return bound && isa<RankedTensorType>(given)
               ? succeeded(verifyCompatibleShape(given, bound.getTensor())) &&
                     Element::in(given).stride() == Element::in(bound.getTensor()).stride()
               : given == taken;
  };
  if (body.empty() || !llvm::equal(types, body.getArgumentTypes(), fits))
    unsupported("the dispatch takes other types than it is given");
  t.program.getFunction(body);

  t.emit([&body, &count, results, usesIds = usesWorkgroupIds(body), total = types.size(),
          workload = t.indices(ValueRange(op.getWorkload())),
          given = t.consumed(op.getArguments())](Frame &f) {
    std::vector<Datum> arguments(total);
    Folder folder;
    for (auto [slot, argument, taken] : llvm::zip(given, arguments, body.getArguments())) {
      argument = slot.isArray ? Datum{.array = f.take(slot.array)} : f.get(slot);
      if (!slot.isArray && taken.getType().isIndex())
        folder.set(taken, static_cast<int64_t>(argument.cells[0].bits));
    }
    for (const Result &result : results) {
      Array &array = arguments[result.position].array;
      if (result.isTied)
        array.makeWritable();
      else
        array = Array::allocate(Element::in(result.type), f[result.sizes]);
    }
    Sizes amounts = f[workload];
    std::optional<Grid> grid = Grid{1, 1, 1};
    if (usesIds && givesGrid(count))
      grid = computeGrid(count, llvm::to_vector_of<std::optional<int64_t>>(amounts));
    else if (usesIds && count.empty())
      llvm::copy(ArrayRef(amounts).take_front(3), grid->begin());
    else
      grid = inferGrid(body, folder);
    if (!grid)
      unsupported("nothing says how many workgroups there are");
    runDispatch(f.machine, body, arguments, {.grid = *grid});
    for (const Result &result : results) {
      f[result.slot] = arguments[result.position].array;
      f[result.slot].checkShape(result.type);
    }
  });
}

static void translateFlowDispatch(Translator &t, iree::DispatchOp op) {
  iree::EntryPointOp exported;
  for (auto executable : t.program.module.getOps<iree::ExecutableOp>())
    if (executable.getLabelAttr() == op.getEntry().getRootReference())
      executable.walk([&](iree::EntryPointOp one) {
        if (!exported && one.getFunctionAttr() == op.getEntry().getLeafReference())
          exported = one;
      });
  if (exported)
    for (auto module : exported->getBlock()->getOps<ModuleOp>())
      if (auto function = module.lookupSymbol<FunctionOpInterface>(exported.getFunction()))
        return translateFlowLaunch(t, op, function.getFunctionBody(), exported.getCount());
  unsupported("the snapshot lacks the symbol @" + op.getEntry().getLeafReference().strref());
}

/// A view of `buffer` from byte `offset` on. Only its accesses must be in bounds: passes that
/// flatten a subspan round its size up.
static Array viewBinding(BufferRef buffer, const Element &element, int64_t offset, Sizes sizes,
                         ArrayRef<int64_t> strides, bool keepsOffset) {
  if (offset < 0 || offset > INT64_MAX / 8 || (keepsOffset && offset * 8 % element.stride() != 0))
    illegal("a subspan cannot start at byte " + Twine(offset));
  Array view = {.buffer = std::move(buffer), .element = element, .sizes = std::move(sizes)};
  element.bytesFor(view.count());
  (keepsOffset ? view.offset : view.origin) = keepsOffset ? offset * 8 / element.stride() : offset;
  view.strides = getDenseStrides(view.sizes);
  for (auto [stride, given] : llvm::zip(view.strides, strides))
    stride = ShapedType::isStatic(given) ? given : stride;
  return view;
}

template <typename Op>
static void translateSubspan(Translator &t, Op op,
                             const std::function<BufferRef(Frame &)> &getBuffer) {
  auto bound = dyn_cast<iree::BoundTensorType>(op.getType());
  auto memref = dyn_cast<MemRefType>(op.getType());
  SmallVector<int64_t> strides;
  int64_t typeOffset = 0;
  if (!bound && (!memref || failed(memref.getStridesAndOffset(strides, typeOffset))))
    unsupported("a subspan of type " + formatType(op.getType()));
  ShapedType type = bound ? ShapedType(bound.getTensor()) : memref;
  OpFoldResult offset = op.getOffset();
  t.emit([getBuffer, strides, typeOffset, element = Element::in(type),
          offset = t.index(offset ? offset : Builder(op).getIndexAttr(0)),
          sizes = t.sizes(type, op.getSizes()), to = t.array(op.getResult())](Frame &f) {
    f[to] = viewBinding(getBuffer(f), element, f[offset], f[sizes], strides, typeOffset != 0);
  });
}

/// The slice that a load or a store names, as a tensor of `type` sees it.
template <typename Op>
static Slice getBoundSlice(Translator &t, Op op, RankedTensorType type) {
  ArrayRef<int64_t> sizes = op.getStaticSizes();
  llvm::SmallBitVector dropped(sizes.size());
  if (std::ssize(sizes) != type.getRank()) {
    auto mask = computeRankReductionMask(sizes, type.getShape(), /*matchDynamic=*/true);
    if (!mask)
      unsupported("a slice whose sizes do not fit " + formatType(type));
    for (unsigned dimension : *mask)
      dropped.set(dimension);
  }
  if (type.getElementType() != op.getView().getType().getTensor().getElementType())
    unsupported("elements of another type than the binding's");
  MLIRContext *context = op.getContext();
  return {t, getMixedValues(op.getStaticOffsets(), op.getOffsets(), context),
          getMixedValues(sizes, op.getSizes(), context),
          getMixedValues(op.getStaticStrides(), op.getStrides(), context), dropped};
}

/// A tensor must not change when the buffer that it was loaded from does.
static Array freeze(const Array &view, ShapedType type) {
  view.checkShape(type);
  return view.buffer->isReadOnly ? view : view.clone();
}

static void addBindingRules(Rules &rules) {
  rules.add([](Translator &t, iree::SubspanOp op) {
    translateSubspan(t, op, [key = BindingKey(op.getSet().value_or(0), op.getBinding())](Frame &f) {
      const Launch &launch = getLaunch(f.machine);
      auto found = launch.bindings.find(key);
      if (found == launch.bindings.end())
        unsupported("the dispatch was not given binding " + Twine(key.second));
      return found->second;
    });
  });
  rules.add([](Translator &t, iree::ArgumentSubspanOp op) {
    translateSubspan(t, op, [from = t.array(op.getBinding())](Frame &f) {
      if (!f[from].buffer)
        unsupported("the dispatch was not given this binding");
      return f[from].buffer;
    });
  });
  rules.add([](Translator &t, iree::PushConstantOp op) {
    t.emit([ordinal = op.getOrdinal(), to = t.cells(op.getResult())](Frame &f) {
      ArrayRef<uint32_t> words = getLaunch(f.machine).pushConstants;
      if (ordinal >= words.size())
        unsupported("the dispatch was not given push constant " + Twine(ordinal));
      *f[to] = {words[ordinal]};
    });
  });

  rules.add([](Translator &t, iree::LoadOp op) {
    t.emit([from = t.array(op.getView()), layout = BindingLayout::of(op.getView()),
            type = op.getType(), slice = getBoundSlice(t, op, op.getType()),
            to = t.array(op.getResult())](Frame &f) {
      f[to] = freeze(slice.of(f, layout.read(f[from])), type);
    });
  });
  rules.add([](Translator &t, iree::StoreOp op) {
    t.emit([value = t.array(op.getValue()), into = t.array(op.getView()),
            layout = BindingLayout::of(op.getView()),
            slice = getBoundSlice(t, op, op.getValue().getType())](Frame &f) {
      Array part = slice.of(f, f[into]);
      if (layout.isTiled() && part.sizes != f[into].sizes)
        unsupported("a store to a part of a tiled binding");
      layout.write(f[value], part);
    });
  });
  rules.add([](Translator &t, iree::LoadBufferOp op) {
    if (getElementTypeOrSelf(op.getBuffer()) != op.getType().getElementType())
      unsupported("elements of another type than the buffer's");
    t.emit([from = t.array(op.getBuffer()), type = op.getType(),
            to = t.array(op.getResult())](Frame &f) { f[to] = freeze(f[from], type); });
  });
  rules.add([](Translator &t, iree::StoreBufferOp op) {
    if (getElementTypeOrSelf(op.getBuffer()) != getElementTypeOrSelf(op.getValue()))
      unsupported("elements of another type than the buffer's");
    t.emit([value = t.array(op.getValue()), into = t.array(op.getBuffer())](Frame &f) {
      copy(f[value], f[into]);
    });
  });
}

void addIreeDispatchRules(Rules &rules) {
  addBindingRules(rules);
  rules.add([](Translator &t, iree::RegionOp op) {
    Operation *end = op.getBody().front().getTerminator();
    if (op.getBody().getNumArguments() != 0 || end->getOperandTypes() != op.getResultTypes())
      unsupported("a region that yields other types than its results");
    t.emit(t.region(op.getBody(), t.slots(op.getResults())));
  });
  rules.add([](Translator &t, iree::WorkgroupsOp op) {
    translateFlowLaunch(t, op, op.getBody(), op.getCount());
  });
  rules.add([](Translator &t, iree::DispatchOp op) { translateFlowDispatch(t, op); });

  rules.add([](Translator &, iree::CountHintOp) {});
  rules.add([](Translator &t, iree::WorkgroupIdOp op) {
    t.emit([axis = op.getDimension(), to = t.cells(op.getResult())](Frame &f) {
      getLaunch(f.machine);
      f.setIndex(to, f.machine.getState<RunningDispatch>().id[axis]);
    });
  });
  rules.add([](Translator &t, iree::WorkgroupCountOp op) {
    t.emit([axis = op.getDimension(), to = t.cells(op.getResult())](Frame &f) {
      f.setIndex(to, getLaunch(f.machine).grid[axis]);
    });
  });
  rules.add([](Translator &t, iree::WorkgroupSizeOp op) {
    t.emit([axis = op.getDimension(), to = t.cells(op.getResult())](Frame &f) {
      const std::optional<Grid> &size = getLaunch(f.machine).workgroupSize;
      if (!size)
        unsupported("nothing says how large a workgroup is");
      f.setIndex(to, (*size)[axis]);
    });
  });
}

} // namespace stepwell::sim
