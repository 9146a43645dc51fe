// Attention and rotary embeddings, in ONNX's spelling and in ONNX Runtime's. Heads are held as
// [batch, head, position, element].

#include "compiler/Input/Onnx/Importer.h"

namespace stepwell::from_onnx {

static Tensor splitHeads(Importer &l, const Tensor &x, Index heads) {
  l.expect(x.getRank() == 3 && x.isFloat(), "it needs floats of [batch, position, element]");
  l.check(heads > 0, "it needs a positive number of heads");
  Sizes sizes = {x.sizes[0], x.sizes[1], heads, l.symbols.divideSizes(x.sizes[2], heads)};
  return l.transpose(l.view(x, sizes), {0, 2, 1, 3});
}

static Tensor joinHeads(Importer &l, const Tensor &x) {
  return l.view(l.transpose(x, {0, 2, 1, 3}), {x.sizes[0], x.sizes[2], x.sizes[1] * x.sizes[3]});
}

namespace {

class Attention {
public:
  Attention(Importer &l, Tensor query, Tensor key, Tensor value)
      : l(l), q(std::move(query)), k(std::move(key)), v(std::move(value)),
        wide(getAccumulator(q.getElementType())) {
    l.expect(llvm::all_of(Tensors{q, k, v},
                          [](const Tensor &x) { return x.getRank() == 4 && x.isFloat(); }),
             "it needs floats in heads");
    double given = l.getFloat("scale", 0);
    scale = given != 0
                ? l.constant(wide, given)
                : Term(l.b, l.symbols.simplify((1 / sqrt(l.term(q.sizes[3]).to(wide))).get()));
  }

  void addPast(const Tensor &keys, const Tensor &values) {
    pastLength = keys.sizes[2];
    k = l.concat({keys, k}, 2);
    v = l.concat({values, v}, 2);
  }

  /// It broadcasts to [batch, head, row, key].
  void addBias(const Tensor &more) {
    l.expect(more.getRank() <= 4, "its mask has too many dimensions");
    Tensor own = l.to(more, wide);
    bias = bias ? l.mapWide({*bias, own}, [](Terms e) { return e[0] + e[1]; }) : own;
  }

  void addMask(const Tensor &kept, double otherwise) {
    addBias(l.map(kept, wide,
                  [&](Terms e) { return select(e[0] != 0, l.constant(wide, 0), otherwise); }));
  }

  /// `keeps` takes a batch, a row and a key.
  void addRule(bool usesBatch, bool usesRow, function_ref<Condition(Index, Index, Index)> keeps,
               double otherwise = -kInfinity) {
    Sizes sizes = {usesBatch ? q.sizes[0] : 1, 1, usesRow ? q.sizes[2] : 1, k.sizes[2]};
    addBias(l.compute(sizes, wide, [&](const Sizes &at) {
      return select(l.truth(keeps(at[0], at[2], at[3])), l.constant(wide, 0), otherwise);
    }));
  }

  void addCausality() {
    // ONNX Runtime's documents leave it open which keys such queries see.
    l.check(equal(q.sizes[2], 1) | equal(k.sizes[2], pastLength + q.sizes[2]),
            "unidirectional attention needs a new key for each query, but has {} for {}",
            {k.sizes[2] - pastLength, q.sizes[2]});
    addRule(false, true,
            [&](Index, Index row, Index key) { return key <= row + k.sizes[2] - q.sizes[2]; });
  }

  /// With `stages`, it gives the scores too: as they are, capped, with the bias, and as weights. A
  /// row with no key to attend to gives zeros.
  Tensor run(double cap = 0, Tensors *stages = nullptr) {
    // The heads that share keys get a dimension of their own.
    Index groups = k.sizes[1];
    Index members = l.symbols.divideSizes(q.sizes[1], groups);
    auto group = [&](const Tensor &x, bool isShared) {
      Sizes sizes = x.sizes;
      sizes.insert(sizes.begin(), 4 - x.getRank(), 1);
      bool isOne = sizes[1].is(1) && !isShared;
      sizes[1] = isOne || isShared ? 1 : members;
      sizes.insert(sizes.begin() + 1, isOne ? 1 : groups);
      return l.view(x, sizes);
    };
    auto ungroup = [&](const Tensor &x) {
      return l.view(x, {x.sizes[0], q.sizes[1], x.sizes[3], x.sizes[4]});
    };
    // Flow recognises these steps as one attention, unless the scores are read.
    Tensor products = l.matmul(group(q, false), l.transpose(group(k, true), {0, 1, 2, 4, 3}));
    Tensors steps = {l.mapWide(products, [&](Terms e) { return e[0] * scale; })};
    steps.push_back(cap > 0
                        ? l.mapWide(steps.back(), [&](Terms e) { return tanh(e[0] / cap) * cap; })
                        : steps.back());
    steps.push_back(
        bias ? l.mapWide({steps.back(), group(*bias, false)}, [](Terms e) { return e[0] + e[1]; })
             : steps.back());
    steps.push_back(l.softmax(steps.back(), 4));
    Tensor y = ungroup(l.matmul(steps.back(), group(v, true)));
    for (Tensor &step : steps)
      step = ungroup(step);
    if (bias && mayHideRows && bias->getRank() > 0) {
      Tensor best = l.reduce(*bias, bias->getRank() - 1, l.constant(wide, -kInfinity),
                             [](Terms e) { return maximum(e[0], e[1]); });
      for (Tensor *x : {&y, &steps.back()})
        *x = l.mapWide({*x, best}, [](Terms e) { return select(e[1] == -kInfinity, 0, e[0]); });
    }
    if (stages)
      *stages = steps;
    return l.to(y, q.getElementType());
  }

  Importer &l;
  Tensor q, k, v;
  Type wide;
  Term scale = 0;
  std::optional<Tensor> bias;
  Index pastLength = 0;
  bool mayHideRows = false;
};

} // namespace

static Tensors lowerAttention(Importer &l) {
  l.ignore({"softmax_precision", "q_num_heads", "kv_num_heads"});
  bool isFlat = l.input(0).getRank() == 3;
  auto read = [&](size_t i) {
    return isFlat ? splitHeads(l, l.input(i), l.getInteger(i == 0 ? "q_num_heads" : "kv_num_heads"))
                  : l.input(i);
  };
  Attention a(l, read(0), read(1), read(2));
  if (l.has(4))
    a.addPast(l.input(4, 4), l.input(5, 4));
  Index past = a.pastLength;
  if (l.has(3)) {
    Tensor mask = l.input(3);
    l.expect(mask.getRank() > 0, "its mask needs a dimension");
    Sizes after(mask.getRank(), 0);
    after.back() = l.symbols.simplify(a.k.sizes[2] - mask.sizes.back());
    bool isBoolean = mask.getElementType().isInteger(1);
    mask = isBoolean ? mask : l.to(mask, a.wide);
    mask = l.pad(mask, Sizes(mask.getRank(), 0), after,
                 l.constant(mask.getElementType(), isBoolean ? 0 : -kInfinity));
    mask.sizes.back() = a.k.sizes[2];
    mask.value = l.convert(mask, l.getType(mask.sizes, mask.getElementType()));
    isBoolean ? a.addMask(mask, -kInfinity) : a.addBias(mask);
  }
  int64_t left = l.getInteger("left_window_size", -1);
  int64_t right = l.getInteger("right_window_size", -1);
  right = l.getInteger("is_causal", 0) != 0 ? 0 : right;
  if (left >= 0 || right >= 0 || l.has(6)) {
    a.addRule(l.has(6), left >= 0 || right >= 0, [&](Index batch, Index row, Index key) {
      Index valid = l.has(6) ? l.index(l.at(l.input(6, 1), batch)) : a.k.sizes[2];
      Index own = row + (l.has(6) ? valid - a.q.sizes[2] : past);
      return (key < valid) & (left < 0 ? true : own - key <= left) &
             (right < 0 ? true : key - own <= right);
    });
  }
  a.mayHideRows = l.has(3) || l.has(6) || left >= 0;
  int64_t stage = l.getInteger("qk_matmul_output_mode", 0);
  l.expect(stage >= 0 && stage <= 3, "its qk_matmul_output_mode is unknown");
  Tensors stages;
  Tensor y = a.run(l.getFloat("softcap", 0), &stages);
  return {isFlat ? joinHeads(l, y) : y, a.k, a.v, l.to(stages[stage], y.getElementType())};
}

/// `readAngle` gives the cosine or the sine for a batch, a position and a pair of elements.
static Tensor rotate(Importer &l, const Tensor &x, Index width, bool isInterleaved,
                     function_ref<Term(bool, Index, Index, Index)> readAngle) {
  Type wide = getAccumulator(x.getElementType());
  l.check((width >= 2) & (width <= x.sizes[3]), "it cannot rotate {} elements of {}",
          {width, x.sizes[3]});
  Index half = width / 2;
  return l.tabulate(x.sizes, x.getElementType(), {{x, l.loops(4)}}, [&](Terms e) {
    Sizes at = l.positions(4);
    Condition isRotated = width.isSameAs(x.sizes[3]) ? true : at[3] < width;
    Index own = select(isRotated, at[3], 0);
    Condition isFirst = isInterleaved ? equal(own % 2, 0) : own < half;
    Index distance = isInterleaved ? 1 : half;
    Index pair = isInterleaved ? own / 2 : select(isFirst, own, own - half);
    at[3] = select(isFirst, own + distance, own - distance);
    Term other = l.at(x, at).to(wide) * readAngle(false, at[0], at[2], pair).to(wide);
    Term rotated = e[0].to(wide) * readAngle(true, at[0], at[2], pair).to(wide) +
                   select(l.truth(isFirst), -other, other);
    return select(l.truth(isRotated), rotated.to(x.getElementType()), e[0]);
  });
}

/// The two domains differ in the order of their inputs.
static Tensor lowerRotaryEmbedding(Importer &l, size_t cosines, size_t positions) {
  l.expect(l.getFloat("scale", 1) == 1 && l.getInteger("is_packed_batching", 0) == 0,
           "scales and packed batches are not supported");
  Tensor x = l.input(0);
  Tensor table = l.input(cosines, l.has(positions) ? 2 : 3);
  int64_t heads = l.getInteger("num_heads", 0);
  bool isFlat = x.getRank() == 3;
  if (isFlat)
    x = splitHeads(l, x,
                   heads > 0 ? heads : l.symbols.divideSizes(x.sizes[2], 2 * table.sizes.back()));
  l.expect(x.getRank() == 4 && x.isFloat(), "it needs floats in heads");
  int64_t width = l.getInteger("rotary_embedding_dim", 0);
  Tensor y = rotate(l, x, width > 0 ? width : x.sizes[3], l.getInteger("interleaved", 0) != 0,
                    [&](bool isCosine, Index batch, Index time, Index pair) {
                      Tensor angles = l.input(cosines + (isCosine ? 0 : 1), table.getRank());
                      if (!l.has(positions))
                        return l.at(angles, {batch, time, pair});
                      // One number is the position of the first.
                      Tensor ids = l.input(positions);
                      Index row = ids.getRank() == 2
                                      ? l.index(l.at(ids, {min(batch, ids.sizes[0] - 1), time}))
                                      : l.index(l.at(ids, Sizes(ids.getRank(), 0))) + time;
                      return l.at(angles, {row, pair});
                    });
  return isFlat ? joinHeads(l, y) : y;
}

/// ONNX Runtime's masks: the lengths of the sequences, or a flag for each key, or for each pair.
static void addRuntimeMask(Importer &l, Attention &a, size_t input) {
  double filter = l.getFloat("mask_filter_value", -10000);
  if (!l.has(input))
    return;
  Tensor mask = l.input(input);
  l.expect(mask.getRank() >= 1 && mask.getRank() <= 3, "a mask of that rank is not supported");
  if (mask.getRank() == 1) {
    l.checkEqual(mask.sizes[0], a.q.sizes[0], "the numbers of batches and of lengths");
    return a.addRule(
        true, false,
        [&](Index batch, Index, Index key) { return key < l.index(l.at(mask, batch)); }, filter);
  }
  a.addMask(
      l.view(mask, {mask.sizes[0], 1, mask.getRank() == 3 ? mask.sizes[1] : 1, mask.sizes.back()}),
      filter);
}

/// Queries, keys and values that lie side by side.
static Tensors splitPacked(Importer &l, const Tensor &all, ArrayRef<Index> widths) {
  Tensors parts;
  Index begin = 0;
  for (Index width : widths)
    parts.push_back(
        l.sliceAlong(all, all.getRank() - 1, std::exchange(begin, begin + width), width));
  return parts;
}

static Tensor addVector(Importer &l, const Tensor &x, const Tensor &bias) {
  return l.mapWide({x, bias}, [](Terms e) { return e[0] + e[1]; });
}

static Tensors lowerPackedAttention(Importer &l) {
  l.expect(l.getInteger("do_rotary", 0) == 0 && l.getInteger("past_present_share_buffer", 0) == 0,
           "rotation and shared buffers are not supported");
  l.ignore({"rotary_embedding_dim"});
  Tensor x = l.input(0, 3);
  Tensor weights = l.input(1, 2);
  Sizes widths = llvm::to_vector_of<Index>(l.getIntegers("qkv_hidden_sizes"));
  widths = widths.empty() ? Sizes(3, weights.sizes[1] / 3) : widths;
  l.expect(widths.size() == 3, "it needs three hidden sizes");
  Tensor all = l.matmul(x, weights);
  Tensors parts = splitPacked(
      l, l.to(l.has(2) ? addVector(l, all, l.input(2)) : all, x.getElementType()), widths);
  for (Tensor &part : parts)
    part = splitHeads(l, part, l.getInteger("num_heads"));
  Attention a(l, parts[0], parts[1], parts[2]);
  if (l.has(4))
    a.addPast(pickAlong(l, l.input(4, 5), 0, 0), pickAlong(l, l.input(4, 5), 0, 1));
  addRuntimeMask(l, a, 3);
  if (l.has(5))
    a.addBias(l.input(5));
  if (l.getInteger("unidirectional", 0) != 0)
    a.addCausality();
  Tensors results = {joinHeads(l, a.run())};
  Sizes stacked = a.k.sizes;
  stacked.insert(stacked.begin(), 1);
  if (l.wants(1))
    results.push_back(l.concat({l.view(a.k, stacked), l.view(a.v, stacked)}, 0));
  return results;
}

static Tensors lowerMultiHeadAttention(Importer &l) {
  Tensors parts = {l.input(0, 3), l.input(1), l.input(2)};
  Index begin = 0;
  for (Tensor &part : parts) {
    // Keys and values that are in heads already have their bias.
    if (part.getRank() == 4)
      continue;
    l.expect(part.getRank() == 3, "packed inputs are not supported");
    if (l.has(3))
      part = addVector(l, part,
                       l.sliceAlong(l.input(3, 1), 0, std::exchange(begin, begin + part.sizes[2]),
                                    part.sizes[2]));
    part = splitHeads(l, part, l.getInteger("num_heads"));
  }
  Attention a(l, parts[0], parts[1], parts[2]);
  if (l.has(6))
    a.addPast(l.input(6, 4), l.input(7, 4));
  addRuntimeMask(l, a, 4);
  if (l.has(5))
    a.addBias(l.input(5));
  if (l.getInteger("unidirectional", 0) != 0)
    a.addCausality();
  return {joinHeads(l, a.run()), a.k, a.v};
}

/// Each sequence has a length of its own, and its new keys go after those that it has.
static Tensors lowerGroupQueryAttention(Importer &l) {
  l.expect(l.getInteger("smooth_softmax", 0) <= 0 && l.getInteger("qk_output", 0) == 0,
           "smooth softmax and scores as an output are not supported");
  int64_t heads = l.getInteger("num_heads"), keyHeads = l.getInteger("kv_num_heads");
  l.expect(heads > 0 && keyHeads > 0, "it needs a positive number of heads");
  Tensor first = l.input(0, 3);
  Index depth = first.sizes[2] / (heads + 2 * keyHeads);
  Tensors parts = l.has(1)
                      ? Tensors{first, l.input(1), l.input(2)}
                      : splitPacked(l, first, {depth * heads, depth * keyHeads, depth * keyHeads});
  for (auto [i, part] : llvm::enumerate(parts))
    part = splitHeads(l, part, i == 0 ? heads : keyHeads);
  Index rows = first.sizes[1];
  Index total = l.integer(l.input(6));
  Tensor lengths = l.view(l.input(5), {first.sizes[0]});
  // A first prompt is padded at its end.
  auto countPast = [&](Index batch) {
    return select(equal(total, rows), 0, l.index(l.at(lengths, batch)) + 1 - rows);
  };

  bool isInterleaved = l.getInteger("rotary_interleaved", 0) != 0;
  if (l.getInteger("do_rotary", 0) != 0)
    for (Tensor &part : MutableArrayRef(parts).take_front(2))
      part = rotate(l, part, 2 * l.input(7, 2).sizes[1], isInterleaved,
                    [&](bool isCosine, Index batch, Index time, Index pair) {
                      Index row = l.has(9) ? l.index(l.at(l.input(9, 2), {batch, time}))
                                           : countPast(batch) + time;
                      return l.at(l.input(isCosine ? 7 : 8, 2), {row, pair});
                    });
  for (size_t i : {1, 2}) {
    Tensor fresh = parts[i];
    Sizes sizes = fresh.sizes;
    Tensor cache = l.has(i + 2)
                       ? l.input(i + 2, 4)
                       : l.empty({sizes[0], sizes[1], 0, sizes[3]}, fresh.getElementType());
    sizes[2] = l.symbols.noteSize(max(total, cache.sizes[2]));
    Tensor room = l.pad(cache, Sizes(4, 0), {0, 0, sizes[2] - cache.sizes[2], 0},
                        l.constant(cache.getElementType(), 0));
    parts[i] = l.tabulate(sizes, fresh.getElementType(), {{room, l.loops(4)}}, [&](Terms e) {
      Sizes at = l.positions(4);
      Index row = at[2] - countPast(at[0]);
      at[2] = max(min(row, rows - 1), 0);
      return select(l.truth(row < 0), e[0], select(l.truth(row < rows), l.at(fresh, at), 0));
    });
  }
  Attention a(l, parts[0], parts[1], parts[2]);
  if (l.has(10))
    a.addBias(l.input(10));
  int64_t window = l.getInteger("local_window_size", -1);
  a.addRule(true, true, [&](Index batch, Index row, Index key) {
    Index own = countPast(batch) + row;
    return (key <= own) & (window < 0 ? true : own - key < window);
  });
  return {joinHeads(l, a.run(l.getFloat("softcap", 0))), a.k, a.v};
}

void addAttentionRules(Rules &rules) {
  rules.add("Attention", lowerAttention);
  rules.add("RotaryEmbedding", [](Importer &l) { return lowerRotaryEmbedding(l, 1, 3); });
  rules.add("com.microsoft.RotaryEmbedding",
            [](Importer &l) { return lowerRotaryEmbedding(l, 2, 1); });
  rules.add("com.microsoft.Attention", lowerPackedAttention);
  rules.add("com.microsoft.MultiHeadAttention", lowerMultiHeadAttention);
  rules.add("com.microsoft.GroupQueryAttention", lowerGroupQueryAttention);
}

} // namespace stepwell::from_onnx
