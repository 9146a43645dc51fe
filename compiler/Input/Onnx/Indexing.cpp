// Ops that pick some of a tensor's elements, pad it, or replace some.

#include "compiler/Input/Onnx/Importer.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace stepwell::from_onnx {

/// Gives each dimension its entry of a list that `axes` arranges.
static Sizes spread(ArrayRef<Index> list, ArrayRef<Index> axes, Sizes otherwise) {
  for (auto [entry, axis] : llvm::zip_equal(list, axes))
    for (auto [i, own] : llvm::enumerate(otherwise))
      own = select(equal(axis, static_cast<int64_t>(i)), entry, own);
  return otherwise;
}

static Sizes getAxes(Importer &l, size_t input, size_t count, int64_t rank) {
  Sizes axes =
      l.getList("axes", input).value_or(llvm::to_vector_of<Index>(llvm::seq<int64_t>(count)));
  for (Index &axis : axes)
    axis = l.normalizeAxis(axis, rank);
  return axes;
}

namespace {
struct Run {
  Index first;
  Index count;
};
} // namespace

static Run findRun(Importer &l, Index start, Index end, Index step, Index size) {
  Condition goesUp = l.symbols.simplify(step > 0);
  auto bound = [&](Index i, Index low) {
    Index high = select(goesUp, size, size - 1);
    // Exporters write the extremes of both widths for "to the end".
    if (i.known() && (*i.known() >= INT32_MAX || *i.known() <= -INT32_MAX))
      return *i.known() > 0 ? high : low;
    return l.symbols.simplify(min(max(select(i < 0, i + size, i), low), high));
  };
  Index first = bound(start, 0);
  Index last = bound(end, select(goesUp, 0, -1));
  Index span = l.symbols.simplify(max(select(goesUp, last - first, first - last), 0));
  Index stride = max(step, 0 - max(step, -INT64_MAX));
  Index count = stride.is(1) ? span : select(span > 0, (max(span, 1) - 1) / stride + 1, 0);
  return {max(first, 0), l.symbols.simplify(count)};
}

static Tensor lowerSlice(Importer &l) {
  Tensor x = l.input(0);
  std::optional<Sizes> starts = l.getList("starts", 1);
  std::optional<Sizes> ends = l.getList("ends", 2);
  l.expect(starts && ends, "it needs starts and ends");
  Sizes axes = getAxes(l, 3, starts->size(), x.getRank());
  Sizes steps = l.getList("steps", 4).value_or(Sizes(axes.size(), 1));
  l.expect(llvm::all_equal({starts->size(), ends->size(), axes.size(), steps.size()}),
           "its lists differ in length");
  for (Index step : steps)
    l.check(~equal(step, 0), "a step is 0");
  steps = spread(steps, axes, Sizes(x.getRank(), 1));
  Sizes firsts, sizes;
  for (auto [start, end, step, size] :
       llvm::zip_equal(spread(*starts, axes, Sizes(x.getRank(), 0)),
                       spread(*ends, axes, Sizes(x.getRank(), INT64_MAX)), steps, x.sizes)) {
    Run run = findRun(l, start, end, step, size);
    firsts.push_back(l.symbols.simplify(run.first));
    sizes.push_back(run.count);
    step = run.count.is(0) || run.count.is(1) ? 1 : step;
  }

  auto isKnown = [](Index i) { return i.known().has_value(); };
  auto locate = [&](Sizes at) {
    for (auto [i, first, step] : llvm::zip_equal(at, firsts, steps))
      i = first + i * step;
    return at;
  };
  if (x.scalars && llvm::all_of(llvm::concat<Index>(firsts, sizes, steps), isKnown)) {
    Numbers strides = computeStrides(l.known(x.sizes, "a shape"));
    Values picked = llvm::map_to_vector(llvm::seq(*product(sizes).known()), [&](int64_t i) {
      return (*x.scalars)[linearize(l.known(locate(stepwell::delinearize(i, sizes)), "a place"),
                                    strides)];
    });
    return l.fromScalars(picked, l.known(sizes, "a shape"), x.getElementType());
  }
  if (product(sizes).is(0))
    return l.empty(sizes, x.getElementType());
  if (llvm::all_of(steps, [](Index step) { return step.known().value_or(0) > 0; }))
    return l.slice(x, firsts, sizes, steps);
  return l.compute(sizes, x.getElementType(), [&](const Sizes &at) { return l.at(x, locate(at)); });
}

static Tensor getIndices(Importer &l, size_t input) {
  Tensor indices = l.input(input);
  l.expect(!indices.isFloat(), "its indices must be integers");
  return indices;
}

static Tensor lowerGather(Importer &l) {
  Tensor x = l.input(0);
  Tensor indices = getIndices(l, 1);
  int64_t axis = l.getAxis(x.getRank(), 0);
  Sizes sizes = x.sizes;
  sizes.insert(sizes.erase(sizes.begin() + axis), indices.sizes.begin(), indices.sizes.end());
  if (indices.scalars && !indices.scalars->empty() && (x.scalars || indices.scalars->size() == 1)) {
    Tensors parts = llvm::map_to_vector<2>(l.integers(indices), [&](Index i) {
      return l.sliceAlong(x, axis, select(i < 0, i + x.sizes[axis], i), 1);
    });
    return l.view(l.concat(parts, axis), sizes);
  }
  SmallVector<AffineExpr> loops = l.loops(std::ssize(sizes));
  Access read = {indices, llvm::to_vector(ArrayRef(loops).slice(axis, indices.getRank()))};
  return l.tabulate(sizes, x.getElementType(), read, [&](Terms e) {
    Sizes at = l.positions(std::ssize(sizes));
    at.insert(at.erase(at.begin() + axis, at.begin() + axis + indices.getRank()),
              l.wrap(e[0], x.sizes[axis]));
    return l.at(x, at);
  });
}

static Tensor lowerGatherElements(Importer &l) {
  Tensor x = l.input(0);
  Tensor indices = l.input(1, x.getRank());
  int64_t axis = l.getAxis(x.getRank(), 0);
  return l.tabulate(indices.sizes, x.getElementType(), {{indices, l.loops(x.getRank())}},
                    [&](Terms e) {
                      Sizes at = l.positions(x.getRank());
                      at[axis] = l.wrap(e[0], x.sizes[axis]);
                      return l.at(x, at);
                    });
}

/// The position that `indices` holds at `outer`, in dimensions of these sizes.
static Sizes readTuple(Importer &l, const Tensor &indices, ArrayRef<Index> outer,
                       ArrayRef<Index> sizes) {
  Sizes tuple;
  for (auto [i, size] : llvm::enumerate(sizes)) {
    Sizes at(outer);
    at.push_back(static_cast<int64_t>(i));
    tuple.push_back(l.wrap(l.at(indices, at), size));
  }
  return tuple;
}

static int64_t getTupleLength(Importer &l, const Tensor &indices, int64_t most) {
  l.expect(indices.getRank() > 0, "its indices need a dimension");
  int64_t length = l.known(indices.sizes.back(), "the last size of the indices");
  l.expect(length <= most, "its indices have more entries than its input has dimensions");
  return length;
}

static Tensor lowerGatherNd(Importer &l) {
  Tensor x = l.input(0);
  Tensor indices = getIndices(l, 1);
  int64_t batches = l.getInteger("batch_dims", 0);
  l.expect(batches >= 0 && batches < indices.getRank(), "it has too many batch dimensions");
  int64_t length = getTupleLength(l, indices, x.getRank() - batches);
  int64_t outer = indices.getRank() - 1;
  Sizes sizes(ArrayRef(indices.sizes).drop_back());
  llvm::append_range(sizes, ArrayRef(x.sizes).drop_front(batches + length));
  return l.compute(sizes, x.getElementType(), [&](ArrayRef<Index> own) {
    Sizes at(own.take_front(batches));
    at.append(
        readTuple(l, indices, own.take_front(outer), ArrayRef(x.sizes).slice(batches, length)));
    llvm::append_range(at, own.drop_front(outer));
    return l.at(x, at);
  });
}

/// Applies the updates in order. `locate` gives the first element that one of them replaces.
static Tensor scatter(Importer &l, const Tensor &x, const Tensor &updates, int64_t outer,
                      StringRef reduction, function_ref<Sizes(const Sizes &)> locate) {
  l.expect(updates.getElementType() == x.getElementType(), "its inputs' element types differ");
  ArrayRef<Index> counts = ArrayRef(updates.sizes).take_front(outer);
  Sizes extent(x.getRank() - (updates.getRank() - outer), 1);
  llvm::append_range(extent, ArrayRef(updates.sizes).drop_front(outer));
  if (product(updates.sizes).is(0))
    return x;
  Values results =
      emitFor(l.b, 0, product(counts), 1, x.value, [&](Index number, ValueRange before) {
        Tensor whole = {before[0], x.sizes};
        Sizes own = stepwell::delinearize(number, counts);
        Sizes first = locate(own);
        first.resize(x.getRank(), 0);
        Tensor part = l.compute(extent, x.getElementType(), [&](ArrayRef<Index> within) {
          Sizes at = own;
          llvm::append_range(at, within.take_back(updates.getRank() - outer));
          return l.at(updates, at);
        });
        if (reduction != "none")
          part = l.map({l.slice(whole, first, extent, Sizes(x.getRank(), 1)), part},
                       x.getElementType(), [&](Terms e) {
                         return reduction == "add"   ? e[0] + e[1]
                                : reduction == "mul" ? e[0] * e[1]
                                : reduction == "max" ? maximum(e[0], e[1], x.isUnsigned)
                                                     : minimum(e[0], e[1], x.isUnsigned);
                       });
        return Values{l.insert(part, whole, first).value};
      });
  return {results[0], x.sizes};
}

static StringRef getReduction(Importer &l) {
  return l.getChoice("reduction", {"none", "add", "mul", "max", "min"});
}

static Tensor lowerScatterElements(Importer &l) {
  Tensor x = l.input(0);
  Tensor indices = l.input(1, x.getRank());
  int64_t axis = l.getAxis(x.getRank(), 0);
  Tensor updates = l.withSizes(l.input(2), indices.sizes, "its indices and its updates");
  return scatter(l, x, updates, x.getRank(), getReduction(l), [&](Sizes at) {
    at[axis] = l.wrap(l.at(indices, at), x.sizes[axis]);
    return at;
  });
}

static Tensor lowerScatterNd(Importer &l) {
  Tensor x = l.input(0);
  Tensor indices = getIndices(l, 1);
  int64_t length = getTupleLength(l, indices, x.getRank());
  Sizes sizes(ArrayRef(indices.sizes).drop_back());
  llvm::append_range(sizes, ArrayRef(x.sizes).drop_front(length));
  return scatter(l, x, l.withSizes(l.input(2), sizes, "its updates and what they replace"),
                 indices.getRank() - 1, getReduction(l), [&](const Sizes &at) {
                   return readTuple(l, indices, at, ArrayRef(x.sizes).take_front(length));
                 });
}

static Tensor lowerMaxUnpool(Importer &l) {
  Tensor x = l.input(0);
  Numbers window = l.getIntegers("kernel_shape");
  Numbers strides = l.getIntegers("strides", Numbers(window.size(), 1));
  Numbers pads = l.getIntegers("pads", Numbers(2 * window.size(), 0));
  l.expect(x.getRank() == std::ssize(window) + 2 && strides.size() == window.size() &&
               pads.size() == 2 * window.size(),
           "its attributes do not fit its input's rank");
  Sizes sizes = x.sizes;
  for (auto [i, size] : llvm::enumerate(llvm::drop_begin(sizes, 2)))
    size = (size - 1) * strides[i] + window[i] - pads[i] - pads[i + window.size()];
  if (l.has(2))
    sizes = l.integers(l.input(2));
  for (Index size : sizes)
    l.check(size >= 0, "a size cannot be {}", {size});
  Term zero = l.constant(x.getElementType(), 0);
  Tensor places = l.view(l.input(1), {product(x.sizes)});
  Tensor flat = scatter(l, l.filled({product(sizes)}, zero), l.view(x, places.sizes), 1, "none",
                        [&](const Sizes &at) { return Sizes{l.index(l.at(places, at))}; });
  return l.view(flat, sizes);
}

static Tensor lowerTensorScatter(Importer &l) {
  Tensor cache = l.input(0);
  Tensor update = l.input(1, cache.getRank());
  l.expect(update.getElementType() == cache.getElementType(), "its inputs' element types differ");
  int64_t axis = l.getAxis(cache.getRank(), -2);
  bool isCircular = l.getChoice("mode", {"linear", "circular"}) == "circular";
  std::optional<Tensor> starts = l.has(2) ? std::optional(l.input(2, 1)) : std::nullopt;
  if (update.sizes[axis].is(0) || cache.sizes[axis].is(0))
    return cache;
  return l.tabulate(
      cache.sizes, cache.getElementType(), {{cache, l.loops(cache.getRank())}}, [&](Terms e) {
        Sizes at = l.positions(cache.getRank());
        Index start = starts ? l.index(l.at(*starts, at[0])) : 0;
        Index size = cache.sizes[axis];
        at[axis] = isCircular ? (at[axis] + size - start % size) % size : at[axis] - start;
        Condition isNew = (at[axis] >= 0) & (at[axis] < update.sizes[axis]);
        at[axis] = select(isNew, at[axis], 0);
        return select(l.truth(isNew), l.at(update, at), e[0]);
      });
}

/// Negative amounts cut.
static Tensor padOrCut(Importer &l, const Tensor &x, const Sizes &before, const Sizes &after,
                       StringRef mode, Term value) {
  Tensor kept = x;
  Sizes low, high, sizes;
  for (auto [i, first, last] : llvm::enumerate(before, after)) {
    Index cut = l.symbols.simplify(max(0 - first, 0));
    kept = l.sliceAlong(kept, static_cast<int64_t>(i), cut, x.sizes[i] - cut - max(0 - last, 0));
    low.push_back(l.symbols.simplify(max(first, 0)));
    high.push_back(l.symbols.simplify(max(last, 0)));
    sizes.push_back(l.symbols.simplify(x.sizes[i] + first + last));
  }
  if (mode == "constant")
    return l.pad(kept, low, high, value);
  return l.compute(sizes, x.getElementType(), [&](Sizes at) {
    for (auto [i, first, last, size] : llvm::zip_equal(at, low, high, kept.sizes)) {
      if (first.is(0) && last.is(0))
        continue;
      Index period = max(mode == "wrap" ? size : 2 * size - 2, 1);
      Index phase = (i + period - first % period) % period;
      i = mode == "edge"   ? min(max(i - first, 0), size - 1)
          : mode == "wrap" ? phase
                           : min(phase, period - phase);
    }
    return l.at(kept, at);
  });
}

static Tensor lowerPad(Importer &l) {
  Tensor x = l.input(0);
  Sizes pads = l.getList("pads", 1).value_or(Sizes());
  Sizes axes = getAxes(l, 3, x.getRank(), x.getRank());
  l.expect(pads.size() == 2 * axes.size(), "it needs two amounts for each axis");
  Term value = l.has(2) && !product(l.input(2).sizes).is(0)
                   ? l.scalar(l.input(2)).to(x.getElementType())
                   : l.constant(x.getElementType(), l.getFloat("value", 0));
  Sizes none(x.getRank(), 0);
  return padOrCut(l, x, spread(ArrayRef(pads).take_front(axes.size()), axes, none),
                  spread(ArrayRef(pads).take_back(axes.size()), axes, none),
                  l.getChoice("mode", {"constant", "reflect", "edge", "wrap"}), value);
}

static Tensor lowerCenterCropPad(Importer &l) {
  Tensor x = l.input(0);
  Sizes wanted = l.integers(l.input(1));
  Sizes axes = getAxes(l, 2, x.getRank(), x.getRank());
  l.expect(wanted.size() == axes.size(), "it needs a size for each axis");
  Sizes before, after;
  for (auto [size, old] : llvm::zip_equal(spread(wanted, axes, x.sizes), x.sizes)) {
    before.push_back(max(size - old, 0) / 2 - max(old - size, 0) / 2);
    after.push_back(size - old - before.back());
  }
  return padOrCut(l, x, before, after, "constant", l.constant(x.getElementType(), 0));
}

static Tensor lowerReverseSequence(Importer &l) {
  Tensor x = l.input(0);
  int64_t batch = l.normalizeAxis(l.getInteger("batch_axis", 1), x.getRank());
  int64_t time = l.normalizeAxis(l.getInteger("time_axis", 0), x.getRank());
  return l.tabulate(x.sizes, x.getElementType(), {{l.input(1, 1), {l.loop(batch)}}}, [&](Terms e) {
    Sizes at = l.positions(x.getRank());
    Index length = l.index(e[0]);
    at[time] = select(at[time] < length, length - 1 - at[time], at[time]);
    return l.at(x, at);
  });
}

void addIndexingRules(Rules &rules) {
  rules.add("Slice", lowerSlice);
  rules.add("Gather", lowerGather);
  rules.add("GatherElements", lowerGatherElements);
  rules.add("GatherND", lowerGatherNd);
  rules.add("Scatter", lowerScatterElements);
  rules.add("ScatterElements", lowerScatterElements);
  rules.add("ScatterND", lowerScatterNd);
  rules.add("MaxUnpool", lowerMaxUnpool);
  rules.add("TensorScatter", lowerTensorScatter);
  rules.add("Pad", lowerPad);
  rules.add("CenterCropPad", lowerCenterCropPad);
  rules.add("ReverseSequence", lowerReverseSequence);
}

} // namespace stepwell::from_onnx
