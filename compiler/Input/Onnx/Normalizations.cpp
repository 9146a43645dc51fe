// Norms, and the losses that follow a softmax.

#include "compiler/Input/Onnx/Importer.h"

#include <numeric>

namespace stepwell::from_onnx {

static Numbers from(int64_t axis, const Tensor &x) {
  return llvm::to_vector(llvm::seq(axis, x.getRank()));
}

namespace {
/// In at least f32, and with the reduced dimensions kept.
struct Moments {
  Moments(Importer &l, const Tensor &x, ArrayRef<int64_t> axes, bool isCentred = true) {
    l.expect(x.isFloat(), "it needs floats");
    deviations = l.to(x, getAccumulator(x.getElementType()));
    if (isCentred) {
      mean = l.mean(x, axes);
      deviations = l.mapWide({deviations, mean}, [](Terms e) { return e[0] - e[1]; });
    }
    variance = l.mean(l.mapWide(deviations, [](Terms e) { return e[0] * e[0]; }), axes);
  }

  Tensor getInverseDeviation(Importer &l, double epsilon) const {
    return l.mapWide(variance, [&](Terms e) { return 1 / sqrt(e[0] + epsilon); });
  }

  Tensor mean;
  Tensor deviations;
  Tensor variance;
};
} // namespace

/// `factors` has a scale and perhaps a bias. Gives the result, the mean, and the inverse deviation.
static Tensors normalize(Importer &l, const Tensor &x, ArrayRef<Tensor> factors, int64_t axis,
                         double epsilon, bool isCentred = true) {
  Moments moments(l, x, from(axis, x), isCentred);
  Tensors inputs = {moments.deviations, moments.getInverseDeviation(l, epsilon)};
  llvm::append_range(inputs, factors);
  Tensor y = l.mapWide(inputs, [](Terms e) {
    Term scaled = e[0] * e[1] * e[2];
    return e.size() > 3 ? scaled + e[3] : scaled;
  });
  return {l.to(y, factors[0].getElementType()), moments.mean, inputs[1]};
}

static Tensors getFactors(Importer &l, size_t scale, std::optional<size_t> bias) {
  Tensors factors = {l.input(scale)};
  if (bias && l.has(*bias))
    factors.push_back(l.input(*bias));
  return factors;
}

static Tensors lowerLayerNorm(Importer &l, bool isCentred) {
  l.ignore({"stash_type"});
  Tensor x = l.input(0);
  Tensors results = normalize(l, x, getFactors(l, 1, 2), l.getAxis(x.getRank(), -1),
                              l.getFloat("epsilon", 1e-5), isCentred);
  if (!isCentred)
    results.erase(results.begin() + 1);
  for (Tensor &statistic : llvm::drop_begin(results))
    statistic = l.to(statistic, l.b.getF32Type());
  return results;
}

/// The last output is the sum that is normalised.
static Tensors lowerSkipNorm(Importer &l, bool isCentred) {
  Tensors terms = {l.input(0), l.input(1)};
  if (size_t bias = isCentred ? 4 : 3; l.has(bias))
    terms.push_back(l.input(bias));
  Tensor x =
      l.mapWide(terms, [](Terms e) { return std::accumulate(e.begin() + 1, e.end(), e[0]); });
  Tensors results =
      normalize(l, x, getFactors(l, 2, isCentred ? std::optional(3) : std::nullopt),
                l.normalizeAxis(-1, x.getRank()), l.getFloat("epsilon", 1e-12), isCentred);
  results.push_back(x);
  return results;
}

static Tensors lowerEmbedNorm(Importer &l) {
  l.ignore({"mask_index_type"});
  Tensor words = l.input(0, 2);
  Tensor table = l.input(2, 2);
  Type wide = getAccumulator(table.getElementType());
  Tensor x =
      l.compute({words.sizes[0], words.sizes[1], table.sizes[1]}, table.getElementType(),
                [&](const Sizes &at) {
                  auto lookUp = [&](size_t rows, Index row) {
                    return l.at(l.input(rows, 2), {row, at[2]}).to(wide);
                  };
                  auto read = [&](size_t ids) {
                    Tensor all = l.input(ids, 2);
                    return l.index(l.at(all, {min(at[0], all.sizes[0] - 1), at[1]}));
                  };
                  Term sum = lookUp(2, read(0)) + lookUp(3, l.has(8) ? read(8) : at[1]);
                  return (l.has(1) ? sum + lookUp(4, read(1)) : sum).to(table.getElementType());
                });
  Type count = l.b.getI32Type();
  Tensor lengths = l.has(7)
                       ? l.view(l.reduce(l.input(7, 2), 1, l.constant(count, 0),
                                         [&](Terms e) { return e[0] + (e[1] == 1).to(count); }),
                                {words.sizes[0]})
                       : l.filled({words.sizes[0]}, l.constant(count, 0));
  return {normalize(l, x, getFactors(l, 5, 6), 2, l.getFloat("epsilon", 1e-12))[0], lengths, x};
}

static Tensors lowerBatchNorm(Importer &l) {
  Tensor x = l.input(0);
  l.expect(x.isFloat() && l.getInteger("spatial", 1) == 1,
           "it needs floats, and one mean for each channel");
  int64_t channel = x.getRank() > 1 ? 1 : 0;
  Type wide = getAccumulator(x.getElementType());
  auto get = [&](size_t i) { return l.to(l.alongAxis(l.input(i), channel, x.getRank()), wide); };
  double epsilon = l.getFloat("epsilon", 1e-5);
  double momentum = l.getFloat("momentum", 0.9);
  Tensor mean = get(3);
  Tensor variance = get(4);
  Tensors results(1);
  if (l.getInteger("training_mode", 0) != 0) {
    Numbers axes = from(0, x);
    axes.erase(axes.begin() + channel);
    Moments moments(l, x, axes);
    for (const auto &[i, now] : {std::pair(3, moments.mean), {4, moments.variance}})
      results.push_back(l.mapWide({l.input(i), l.view(now, l.input(i).sizes)}, [&](Terms e) {
        return e[0] * momentum + e[1] * (1 - momentum);
      }));
    mean = moments.mean;
    variance = moments.variance;
  }
  // Both are constants if the statistics are.
  Tensor factor =
      l.mapWide({get(1), variance}, [&](Terms e) { return e[0] / sqrt(e[1] + epsilon); });
  Tensor shift = l.mapWide({get(2), mean, factor}, [](Terms e) { return e[0] - e[1] * e[2]; });
  results[0] = l.mapWide({x, factor, shift}, [](Terms e) { return e[0] * e[1] + e[2]; });
  return results;
}

static Tensor normalizeGroups(Importer &l, Index groups) {
  Tensor x = l.input(0);
  Index channels = l.symbols.divideSizes(x.sizes[1], groups);
  Tensors factors = getFactors(l, 1, 2);
  // Opset 18 had one for each group.
  for (Tensor &factor : factors)
    factor = l.view(factor, {groups, l.symbols.divideSizes(product(factor.sizes), groups), 1});
  Tensor grouped =
      l.view(x, {x.sizes[0], groups, channels, product(ArrayRef(x.sizes).drop_front(2))});
  return l.view(normalize(l, grouped, factors, 2, l.getFloat("epsilon", 1e-5))[0], x.sizes);
}

static Tensor getImage(Importer &l) {
  l.expect(l.input(0).getRank() >= 2 && l.input(0).isFloat(),
           "it needs floats, with a batch and channels");
  return l.input(0);
}

static Tensor lowerMeanVarianceNorm(Importer &l) {
  Tensor x = l.input(0);
  Numbers axes = l.getIntegers("axes", {0, 2, 3});
  for (int64_t &axis : axes)
    axis = l.normalizeAxis(axis, x.getRank());
  Moments moments(l, x, axes.empty() ? from(0, x) : axes);
  double epsilon = l.getFloat("epsilon", 1e-9);
  return l.to(l.mapWide({moments.deviations, moments.variance},
                        [&](Terms e) { return e[0] / (sqrt(e[1]) + epsilon); }),
              x.getElementType());
}

static Tensor lowerLrn(Importer &l) {
  Tensor x = getImage(l);
  int64_t size = l.getInteger("size");
  l.expect(size > 0, "its size must be positive");
  Type wide = getAccumulator(x.getElementType());
  Sizes before(x.getRank(), 0), after = before;
  before[1] = (size - 1) / 2;
  after[1] = size / 2;
  Access window = {l.pad(x, before, after, l.constant(x.getElementType(), 0)),
                   l.loops(x.getRank())};
  window.indices[1] = l.loop(1) + l.loop(x.getRank());
  Tensor sums = l.generic({window, {l.empty({size}, wide), {l.loop(x.getRank())}}},
                          {l.filled(x.sizes, l.constant(wide, 0)), l.loops(x.getRank())},
                          [&](Terms e) { return e[2] + e[0].to(wide) * e[0].to(wide); });
  double alpha = l.getFloat("alpha", 1e-4) / static_cast<double>(size);
  return l.mapWide({x, sums}, [&](Terms e) {
    return e[0] /
           apply<math::PowFOp>(e[1] * alpha + l.getFloat("bias", 1), l.getFloat("beta", 0.75));
  });
}

static Tensor getLoss(Importer &l, const Tensor &logarithms) {
  Tensor targets = l.input(1, logarithms.getRank() - 1);
  Type wide = getAccumulator(logarithms.getElementType());
  std::optional<int64_t> ignored;
  if (l.find("ignore_index"))
    ignored = l.getInteger("ignore_index");
  auto forEach = [&](function_ref<Term(Index, Term)> body) {
    return l.tabulate(targets.sizes, wide, {{targets, l.loops(targets.getRank())}}, [&](Terms e) {
      Condition counts = ignored ? ~equal(l.index(e[0]), *ignored) : true;
      Index target = select(counts, l.index(e[0]), 0);
      Term weight = l.has(2) ? l.at(l.input(2, 1), target).to(wide) : l.constant(wide, 1);
      return select(l.truth(counts), body(target, weight), 0);
    });
  };
  Tensor losses = forEach([&](Index target, Term weight) {
    Sizes at = l.positions(targets.getRank());
    at.insert(at.begin() + 1, target);
    return -l.at(logarithms, at).to(wide) * weight;
  });
  StringRef reduction = l.getChoice("reduction", {"mean", "sum", "none"});
  if (reduction != "none")
    losses = l.view(l.sum(losses, from(0, losses)), {});
  if (reduction == "mean") {
    Tensor weights = l.sum(forEach([](Index, Term weight) { return weight; }), from(0, targets));
    losses = l.mapWide({losses, l.view(weights, {})}, [](Terms e) { return e[0] / e[1]; });
  }
  return l.to(losses, logarithms.getElementType());
}

void addNormalizationRules(Rules &rules) {
  rules.add("LayerNormalization", [](Importer &l) { return lowerLayerNorm(l, true); });
  // The second is ONNX Runtime's, though it is in the default domain.
  for (StringRef op : {"RMSNormalization", "SimplifiedLayerNormalization"})
    rules.add(op, [](Importer &l) { return lowerLayerNorm(l, false); });
  rules.add("com.microsoft.SkipLayerNormalization",
            [](Importer &l) { return lowerSkipNorm(l, true); });
  rules.add("com.microsoft.SkipSimplifiedLayerNormalization",
            [](Importer &l) { return lowerSkipNorm(l, false); });
  rules.add("com.microsoft.EmbedLayerNormalization", lowerEmbedNorm);
  rules.add("BatchNormalization", lowerBatchNorm);
  rules.add("InstanceNormalization",
            [](Importer &l) { return normalizeGroups(l, getImage(l).sizes[1]); });
  rules.add("GroupNormalization", [](Importer &l) {
    getImage(l);
    l.ignore({"stash_type"});
    return normalizeGroups(l, l.getInteger("num_groups"));
  });
  rules.add("MeanVarianceNormalization", lowerMeanVarianceNorm);
  rules.add("LRN", lowerLrn);
  rules.add("NegativeLogLikelihoodLoss", [](Importer &l) { return getLoss(l, getImage(l)); });
  rules.add("SoftmaxCrossEntropyLoss", [](Importer &l) {
    Tensor logarithms = logSoftmax(l, getImage(l), 1);
    return Tensors{getLoss(l, logarithms), logarithms};
  });
}

} // namespace stepwell::from_onnx
