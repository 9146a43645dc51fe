// Branches and loops. A body is lowered before the op that holds it, whose types follow from it.

#include "compiler/Input/Onnx/Importer.h"

namespace stepwell::from_onnx {

Tensor pickAlong(Importer &l, const Tensor &x, int64_t axis, Index i) {
  Sizes sizes = x.sizes;
  sizes.erase(sizes.begin() + axis);
  // A loop over nothing still has a body.
  if (x.sizes[axis].is(0))
    return {l.empty(sizes, x.getElementType()).value, sizes, x.isUnsigned};
  return l.view(l.sliceAlong(x, axis, i, 1), sizes);
}

Tensor reverseAlong(Importer &l, const Tensor &x, int64_t axis) {
  Tensor result = l.compute(x.sizes, x.getElementType(), [&](Sizes at) {
    at[axis] = x.sizes[axis] - 1 - at[axis];
    return l.at(x, at);
  });
  result.isUnsigned = x.isUnsigned;
  return result;
}

static bool isInside(Index size, Region &region, Emitter &b) {
  return !size.known() && region.isAncestor(size.get(b).getParentRegion());
}

/// A size that is not here is read from `value`.
using OpenSizes = SmallVector<std::optional<Index>>;

static RankedTensorType getType(const OpenSizes &sizes, Type element) {
  return RankedTensorType::get(llvm::map_to_vector(sizes,
                                                   [](std::optional<Index> size) {
                                                     return size ? size->known().value_or(
                                                                       ShapedType::kDynamic)
                                                                 : ShapedType::kDynamic;
                                                   }),
                               element);
}

static Tensor describe(Importer &l, Value value, const OpenSizes &sizes, bool isUnsigned) {
  Tensor x = {value, {}, isUnsigned};
  for (auto [i, size] : llvm::enumerate(sizes))
    x.sizes.push_back(size ? *size
                           : l.symbols.noteSize(sizeOf(l.b, value, static_cast<int64_t>(i))));
  return x;
}

static Condition getTruth(Importer &l, const Tensor &x) {
  return l.symbols.simplify(Condition(l.b, (l.scalar(x) != 0).get()));
}

static Tensors lowerIf(Importer &l) {
  Condition condition = getTruth(l, l.input(0));
  std::array graphs = {&l.getGraph("then_branch"), &l.getGraph("else_branch")};
  if (condition.known())
    return l.import(*graphs[condition.is(true) ? 0 : 1], {});

  auto draft = scf::IfOp::create(l.b, TypeRange(), condition.get(l.b), true, true);
  std::array<Tensors, 2> results;
  for (int i : {0, 1}) {
    l.b.setInsertionPointToEnd(&draft->getRegion(i).front());
    results[i] = l.import(*graphs[i], {});
  }
  l.expect(results[0].size() == results[1].size(),
           "its branches give different numbers of results");
  SmallVector<OpenSizes> sizes;
  SmallVector<Type> types;
  for (auto [x, y] : llvm::zip_equal(results[0], results[1])) {
    l.expect(x.getElementType() == y.getElementType(), "its branches give different element types");
    l.expect(x.getRank() == y.getRank(),
             "its branches give results of different ranks; if a size decides between them, pin "
             "that with --dim=NAME=N");
    OpenSizes &own = sizes.emplace_back();
    for (auto [p, q] : llvm::zip_equal(x.sizes, y.sizes))
      own.push_back(p.isSameAs(q) ? std::optional(p) : std::nullopt);
    types.push_back(getType(own, x.getElementType()));
  }
  l.b.setInsertionPointAfter(draft);
  auto branch = scf::IfOp::create(l.b, types, condition.get(l.b), false, false);
  for (int i : {0, 1}) {
    branch->getRegion(i).takeBody(draft->getRegion(i));
    l.b.setInsertionPointToEnd(&branch->getRegion(i).front());
    Values yielded;
    for (auto [x, type] : llvm::zip_equal(results[i], types))
      yielded.push_back(l.convert(x, type));
    scf::YieldOp::create(l.b, yielded);
  }
  draft.erase();
  l.b.setInsertionPointAfter(branch);
  Tensors joined;
  for (auto [value, own, x] : llvm::zip_equal(branch.getResults(), sizes, results[0]))
    joined.push_back(describe(l, value, own, x.isUnsigned));
  return joined;
}

namespace {

/// The loop carries the number of the trip, whether it goes on, the carried values, and the stacks.
class LoopBuilder {
public:
  LoopBuilder(Importer &l, Index mostTrips, const Tensors &initial)
      : l(l), b(l.b), mostTrips(mostTrips), initial(initial) {
    for (const Tensor &x : initial)
      sizes.emplace_back(x.sizes.begin(), x.sizes.end());
  }

  Tensors run(Condition starts, function_ref<Trip(Index, const Tensors &)> body) {
    // Sizes are taken to stay as they are until a body shows otherwise.
    Trip trip;
    do
      trip = emitDraft(body);
    while (openChangedSizes(trip.carried));
    runsWhole = starts.is(true) && trip.goesOn.is(true);

    Values next = {(number + 1).get(b), trip.goesOn.get(b)};
    for (auto [x, own] : llvm::zip_equal(trip.carried, sizes))
      next.push_back(l.convert(x, getType(own, x.getElementType())));
    for (const Tensor &row : trip.stacked)
      next.push_back(push(row));
    scf::YieldOp::create(b, next);

    b.setInsertionPointAfter(draft);
    Values first = {Index(0).get(b), starts.get(b)};
    for (auto [i, own] : llvm::enumerate(sizes)) {
      Type type = next[2 + i].getType();
      Sizes empty =
          llvm::map_to_vector(own, [](std::optional<Index> size) { return size.value_or(0); });
      first.push_back(l.convert(
          i < initial.size() ? initial[i] : l.empty(empty, getElementTypeOrSelf(type)), type));
    }
    auto loop = scf::WhileOp::create(
        b, ValueRange(first).getTypes(), first, [&](OpBuilder &, Location, ValueRange) {}, nullptr);
    b.setInsertionPointToEnd(loop.getBeforeBody());
    ValueRange state = loop.getBeforeArguments();
    scf::ConditionOp::create(b, (Condition(b, state[1]) & (Index(b, state[0]) < mostTrips)).get(b),
                             state);
    loop.getAfter().takeBody(draft.getRegion());
    b.setInsertionPointAfter(loop);

    Tensors results;
    for (auto [x, value, own] : llvm::zip_equal(llvm::concat<Tensor>(trip.carried, trip.stacked),
                                                loop.getResults().drop_front(2), sizes)) {
      results.push_back(describe(l, value, own, x.isUnsigned));
      if (results.size() > initial.size() && !own.front())
        results.back() = l.sliceAlong(results.back(), 0, 0,
                                      runsWhole ? max(mostTrips, 0) : Index(b, loop.getResult(0)));
    }
    return results;
  }

private:
  /// Drafts stay in the program, which keeps their values alive, until the import ends.
  Trip emitDraft(function_ref<Trip(Index, const Tensors &)> body) {
    if (draft)
      b.setInsertionPointAfter(draft);
    draft = scf::ExecuteRegionOp::create(b, TypeRange());
    Block *block = b.createBlock(&draft.getRegion());
    number = {b, block->addArgument(b.getIndexType(), b.getLoc())};
    block->addArgument(b.getI1Type(), b.getLoc());
    Tensors carried;
    for (auto [x, own] : llvm::zip_equal(initial, sizes))
      carried.push_back(describe(
          l, block->addArgument(getType(own, x.getElementType()), b.getLoc()), own, x.isUnsigned));
    number = l.symbols.noteSize(number);
    return body(number, carried);
  }

  bool openChangedSizes(const Tensors &carried) {
    l.expect(carried.size() == initial.size(), "its body gives too few results");
    bool hasChanged = false;
    for (auto [before, after, own] : llvm::zip_equal(initial, carried, sizes)) {
      l.expect(before.getRank() == after.getRank() &&
                   before.getElementType() == after.getElementType(),
               "its body changes the rank or the element type of a value");
      for (auto [size, now] : llvm::zip_equal(own, after.sizes)) {
        if (size && !size->isSameAs(now)) {
          size.reset();
          hasChanged = true;
        }
      }
    }
    return hasChanged;
  }

  /// Adds a stack, and gives it with `row` in its place. One whose final size is not known doubles
  /// as it fills.
  Value push(const Tensor &row) {
    OpenSizes own = {std::nullopt};
    for (Index size : row.sizes)
      own.push_back(isInside(size, draft.getRegion(), b) ? std::nullopt : std::optional(size));
    if (runsWhole && mostTrips.known().value_or(0) > 0 &&
        llvm::all_of(llvm::drop_begin(own), [](auto size) { return size.has_value(); }))
      own.front() = mostTrips;
    sizes.push_back(own);
    Type type = getType(own, row.getElementType());
    Tensor stack = describe(l, draft.getRegion().addArgument(type, b.getLoc()), own, false);
    Sizes one = row.sizes;
    one.insert(one.begin(), 1);
    Sizes offsets(one.size(), 0);
    if (!own.front()) {
      stack.value = emitIf(
          b, equal(number, stack.sizes[0]),
          [&] {
            Sizes larger = one;
            larger[0] = runsWhole ? mostTrips : min(2 * number + 1, mostTrips);
            return Values{
                l.convert(l.insert(stack, l.empty(larger, row.getElementType()), offsets), type)};
          },
          stack.value)[0];
    }
    offsets[0] = number;
    return l.insert(l.view(row, one), stack, offsets).value;
  }

  Importer &l;
  Emitter &b;
  Index mostTrips;
  const Tensors &initial;
  /// Of the carried values, and then of the stacks.
  SmallVector<OpenSizes> sizes;
  scf::ExecuteRegionOp draft;
  Index number;
  bool runsWhole = false;
};

} // namespace

Tensors emitLoop(Importer &l, Index mostTrips, Condition starts, const Tensors &initial,
                 function_ref<Trip(Index, const Tensors &)> body) {
  return LoopBuilder(l, mostTrips, initial).run(starts, body);
}

static Tensors lowerLoop(Importer &l) {
  const Graph &graph = l.getGraph("body");
  Tensors initial;
  for (size_t i = 2; i < l.countInputs(); ++i)
    initial.push_back(l.input(i));
  l.expect(graph.inputs.size() == initial.size() + 2 && graph.outputs.size() > initial.size(),
           "its body does not fit its inputs");
  bool hasCondition = l.has(1);
  return emitLoop(l, l.has(0) ? l.integer(l.input(0)) : INT64_MAX,
                  hasCondition ? getTruth(l, l.input(1)) : true, initial,
                  [&](Index number, const Tensors &carried) -> Trip {
                    SmallVector<std::optional<Tensor>> arguments = {
                        l.view(l.fromIntegers(number), {}),
                        l.fromScalars({l.truth(true).get()}, {}, l.b.getI1Type())};
                    llvm::append_range(arguments, carried);
                    Tensors all = l.import(graph, arguments);
                    ArrayRef<Tensor> results = ArrayRef(all).drop_front();
                    return {Tensors(results.take_front(carried.size())),
                            Tensors(results.drop_front(carried.size())),
                            hasCondition ? getTruth(l, all[0]) : true};
                  });
}

static Tensors lowerScan(Importer &l) {
  l.expect(l.getOpset() >= 9, "its form of opset 8 is not supported");
  const Graph &graph = l.getGraph("body");
  Tensors inputs = l.allInputs();
  int64_t scanned = l.getInteger("num_scan_inputs");
  int64_t states = std::ssize(inputs) - scanned;
  int64_t stacks = std::ssize(graph.outputs) - states;
  l.expect(scanned > 0 && states >= 0 && stacks >= 0 && graph.inputs.size() == inputs.size(),
           "its body does not fit its inputs");
  auto getEach = [&](StringRef name, int64_t count) {
    Numbers numbers = l.getIntegers(name, Numbers(count, 0));
    l.expect(std::ssize(numbers) == count, "its " + name + " has the wrong length");
    return numbers;
  };
  Numbers axes = getEach("scan_input_axes", scanned);
  Numbers directions = getEach("scan_input_directions", scanned);
  ArrayRef<Tensor> lists = ArrayRef(inputs).drop_front(states);
  for (auto [axis, list] : llvm::zip_equal(axes, lists)) {
    axis = l.normalizeAxis(axis, list.getRank());
    l.checkEqual(list.sizes[axis], lists[0].sizes[axes[0]], "the lengths of its inputs");
  }
  Index count = lists[0].sizes[axes[0]];
  Tensors results = emitLoop(
      l, count, true, Tensors(ArrayRef(inputs).take_front(states)),
      [&](Index number, const Tensors &carried) -> Trip {
        SmallVector<std::optional<Tensor>> arguments(carried.begin(), carried.end());
        for (auto [list, axis, goesBack] : llvm::zip_equal(lists, axes, directions))
          arguments.push_back(pickAlong(l, list, axis, goesBack ? count - 1 - number : number));
        Tensors all = l.import(graph, arguments);
        return {Tensors(ArrayRef(all).take_front(states)),
                Tensors(ArrayRef(all).drop_front(states))};
      });
  for (auto [stack, axis, goesBack] :
       llvm::zip_equal(llvm::drop_begin(results, states), getEach("scan_output_axes", stacks),
                       getEach("scan_output_directions", stacks))) {
    Numbers order = llvm::to_vector(llvm::seq<int64_t>(1, stack.getRank()));
    order.insert(order.begin() + l.normalizeAxis(axis, stack.getRank()), 0);
    stack = l.transpose(goesBack ? reverseAlong(l, stack, 0) : stack, order);
  }
  return results;
}

void addControlFlowRules(Rules &rules) {
  rules.add("If", lowerIf, Rules::kOwnSign);
  rules.add("Loop", lowerLoop, Rules::kOwnSign);
  rules.add("Scan", lowerScan, Rules::kOwnSign);
}

} // namespace stepwell::from_onnx
