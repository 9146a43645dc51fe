// Recurrent layers. What depends only on the input is one matmul, ahead of the loop over time.

#include "compiler/Input/Onnx/Importer.h"

namespace stepwell::from_onnx {

namespace {

enum class Cell : uint8_t { Plain, Gru, Lstm };

using Activation = std::function<Term(Term)>;

class Recurrence {
public:
  Recurrence(Importer &l, Cell cell)
      : l(l), cell(cell), gates(cell == Cell::Lstm  ? 4
                                : cell == Cell::Gru ? 3
                                                    : 1),
        isBatchFirst(l.getInteger("layout", 0) != 0), limit(l.getFloat("clip", kInfinity)),
        element(l.input(0).getElementType()), hidden(l.input(2, 3).sizes[2]) {
    l.ignore({"hidden_size"});
    l.expect(isa<FloatType>(element), "it needs floats");
  }

  Tensors run() {
    StringRef direction = l.getChoice("direction", {"forward", "reverse", "bidirectional"});
    int64_t directions = direction == "bidirectional" ? 2 : 1;
    readActivations(directions);
    std::array<Tensors, 3> parts;
    for (int64_t d = 0; d < directions; ++d) {
      for (auto [part, result] : llvm::zip(parts, runOneWay(d, d == 1 || direction == "reverse"))) {
        Sizes sizes = result.sizes;
        sizes.insert(sizes.end() - 2, 1);
        part.push_back(l.view(result, sizes));
      }
    }
    Tensors results;
    for (const Tensors &part : ArrayRef(parts).take_front(cell == Cell::Lstm ? 3 : 2)) {
      Tensor all = l.to(l.concat(part, part[0].getRank() - 3), element);
      results.push_back(!isBatchFirst ? all
                                      : l.transpose(all, results.empty() ? Numbers{2, 0, 1, 3}
                                                                         : Numbers{1, 0, 2}));
    }
    return results;
  }

private:
  void readActivations(int64_t directions) {
    std::vector<std::string> names;
    for (int64_t d = 0; d < directions; ++d) {
      names.insert(names.end(), cell != Cell::Plain, "Sigmoid");
      names.insert(names.end(), cell == Cell::Lstm ? 2 : 1, "Tanh");
    }
    perDirection = names.size() / directions;
    if (const Setting *given = l.find("activations")) {
      l.expect(given->strings.size() >= names.size(), "it has too few activations");
      names = given->strings;
    }
    std::array<ArrayRef<double>, 2> numbers;
    for (auto [own, name] :
         llvm::zip_equal(numbers, std::array{"activation_alpha", "activation_beta"}))
      if (const Setting *given = l.find(name))
        own = given->floats;
    auto next = [&](size_t i, double otherwise) {
      return numbers[i].empty() ? otherwise : numbers[i].consume_front();
    };
    for (StringRef written : names) {
      std::string name = written.lower();
      if (name == "sigmoid")
        activations.emplace_back(sigmoid);
      else if (name == "tanh")
        activations.emplace_back([](Term x) { return tanh(x); });
      else if (name == "relu")
        activations.emplace_back([](Term x) { return maximum(x, 0); });
      else if (name == "softsign")
        activations.emplace_back([](Term x) { return x / (1 + abs(x)); });
      else if (name == "leakyrelu")
        activations.emplace_back([a = next(0, 0.01)](Term x) { return select(x < 0, x * a, x); });
      else if (name == "hardsigmoid")
        activations.emplace_back(
            [a = next(0, 0.2), c = next(1, 0.5)](Term x) { return clamp(x * a + c, 0, 1); });
      else if (name == "affine")
        activations.emplace_back([a = next(0, 1), c = next(1, 0)](Term x) { return x * a + c; });
      else if (name == "scaledtanh")
        activations.emplace_back(
            [a = next(0, 1), c = next(1, 1)](Term x) { return tanh(x * c) * a; });
      else
        l.refuse("the activation " + written + " is not supported");
    }
  }

  Term activate(size_t which, Term x) const {
    return activations[direction * perDirection + which](
        limit == kInfinity ? x : clamp(x, -limit, limit));
  }

  /// This direction's part, in at least f32.
  Tensor get(size_t input, int64_t rank) {
    bool isState = input == 5 || input == 6;
    return l.to(pickAlong(l, l.input(input, rank), isState && isBatchFirst ? 1 : 0, direction),
                getAccumulator(element));
  }

  Tensor getGate(const Tensor &x, int64_t gate, int64_t count = 1, int64_t axis = -1) {
    return l.sliceAlong(x, axis < 0 ? x.getRank() - 1 : axis, hidden * gate, hidden * count);
  }

  Tensor project(const Tensor &x, const Tensor &weights) {
    return l.matmul(x, l.transpose(weights, {1, 0}));
  }
  Tensor add(const Tensor &x, const Tensor &y) {
    return l.mapWide({x, y}, [](Terms e) { return e[0] + e[1]; });
  }

  Tensors stepGru(const Tensor &fromInput, const Tensor &h) {
    auto recur = [&](const Tensor &x, int64_t gate, int64_t count) {
      return add(project(x, getGate(weights, gate, count, 0)), getGate(bias, gate, count));
    };
    Tensor gated = l.mapWide({getGate(fromInput, 0, 2), recur(h, 0, 2)},
                             [&](Terms e) { return activate(0, e[0] + e[1]); });
    auto reset = [&](const Tensor &x) {
      return l.mapWide({x, getGate(gated, 1)}, [](Terms e) { return e[0] * e[1]; });
    };
    Tensor fromState =
        l.getInteger("linear_before_reset", 0) != 0 ? reset(recur(h, 2, 1)) : recur(reset(h), 2, 1);
    return {l.mapWide({h, getGate(gated, 0), getGate(fromInput, 2), fromState}, [&](Terms e) {
      return (1 - e[1]) * activate(1, e[2] + e[3]) + e[1] * e[0];
    })};
  }

  /// The gates are input, output, forget and cell.
  Tensors stepLstm(const Tensor &sums, const Tensor &c) {
    auto open = [&](int64_t gate, const Tensor &state) {
      Tensors terms = {getGate(sums, gate)};
      if (l.has(7))
        terms.append({state, getGate(get(7, 2), gate)});
      return l.mapWide(
          terms, [&](Terms e) { return activate(0, e.size() > 1 ? e[0] + e[1] * e[2] : e[0]); });
    };
    bool areCoupled = l.getInteger("input_forget", 0) != 0;
    Tensor next = l.mapWide({c, open(0, c), open(2, c), getGate(sums, 3)}, [&](Terms e) {
      return (areCoupled ? 1 - e[1] : e[2]) * e[0] + e[1] * activate(1, e[3]);
    });
    Tensor h = l.mapWide({open(1, next), next}, [&](Terms e) {
      return e[0] * activations[direction * perDirection + 2](e[1]);
    });
    return {h, next};
  }

  Tensors step(const Tensor &fromInput, const Tensors &state) {
    if (cell == Cell::Gru)
      return stepGru(fromInput, state[0]);
    Tensor sums = add(add(project(state[0], weights), bias), fromInput);
    if (cell == Cell::Lstm)
      return stepLstm(sums, state[1]);
    return {l.mapWide(sums, [&](Terms e) { return activate(0, e[0]); })};
  }

  /// Gives the output of each step, and the last states.
  Tensors runOneWay(int64_t which, bool goesBack) {
    direction = which;
    Term zero = l.constant(getAccumulator(element), 0);
    Tensor x = l.to(l.transpose(l.input(0, 3), isBatchFirst ? Numbers{1, 0, 2} : Numbers{0, 1, 2}),
                    zero.getElementType());
    Tensor biases = l.has(3) ? get(3, 2) : l.filled({hidden * gates * 2}, zero);
    Tensor fromInputs = add(project(x, get(1, 3)), getGate(biases, 0, gates));
    weights = get(2, 3);
    bias = getGate(biases, gates, gates);
    Sizes shape = {x.sizes[1], hidden};
    Tensors initial;
    for (size_t input = 5; input < (cell == Cell::Lstm ? 7 : 6); ++input)
      initial.push_back(l.has(input) ? l.withSizes(get(input, 3), shape, "its input and its states")
                                     : l.filled(shape, zero));

    Tensors results =
        emitLoop(l, x.sizes[0], true, initial, [&](Index number, const Tensors &state) -> Trip {
          Index time = goesBack ? x.sizes[0] - 1 - number : number;
          Tensors next = step(pickAlong(l, fromInputs, 0, time), state);
          Tensor output = next[0];
          // Past the end of its sequence, a state stays as it is.
          auto choose = [&](const Tensor &now, const Tensor &otherwise) {
            return l.map(
                {now, otherwise, l.alongAxis(l.input(4, 1), 0, 2)}, zero.getElementType(),
                [&](Terms e) { return select(l.truth(time < l.index(e[2])), e[0], e[1]); });
          };
          for (auto [now, before] : llvm::zip_equal(next, state))
            now = l.withSizes(l.has(4) ? choose(now, before) : now, shape, "its states");
          return {next, {l.has(4) ? choose(output, l.filled(shape, zero)) : output}};
        });
    Tensor outputs = results.pop_back_val();
    results.insert(results.begin(), goesBack ? reverseAlong(l, outputs, 0) : outputs);
    return results;
  }

  Importer &l;
  Cell cell;
  int64_t gates;
  bool isBatchFirst;
  double limit;
  Type element;
  Index hidden;
  std::vector<Activation> activations;
  size_t perDirection = 0;
  int64_t direction = 0;
  /// For the state.
  Tensor weights, bias;
};

} // namespace

/// The state is a matrix for each head, to which each token adds an outer product.
static Tensors lowerLinearAttention(Importer &l) {
  l.ignore({"chunk_size"});
  StringRef rule = l.getChoice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  int64_t queryHeads = l.getInteger("q_num_heads"), keyHeads = l.getInteger("kv_num_heads");
  int64_t heads = l.getInteger("v_num_heads", 0) > 0 ? l.getInteger("v_num_heads") : keyHeads;
  l.expect(keyHeads > 0 && queryHeads > 0 && queryHeads % keyHeads == 0 && heads % keyHeads == 0 &&
               l.input(0).isFloat(),
           "it needs floats, and numbers of heads that divide");
  Type wide = l.b.getF32Type();
  Index batch = l.input(0, 3).sizes[0], length = l.input(0).sizes[1];
  // As [batch, time, key head, head within that, element].
  auto split = [&](size_t input, int64_t count) {
    Tensor x = l.to(l.input(input, 3), wide);
    int64_t outer = x.sizes[2].is(1) ? 1 : keyHeads;
    count = x.sizes[2].is(1) ? 1 : count;
    return l.view(x,
                  {batch, length, outer, count / outer, l.symbols.divideSizes(x.sizes[2], count)});
  };
  Tensor q = split(0, queryHeads), k = split(1, keyHeads), v = split(2, heads);
  double given = l.getFloat("scale", 0);
  Term scale = given != 0 ? l.constant(wide, given) : 1 / sqrt(l.term(q.sizes[4]).to(wide));
  Sizes shape = {batch, keyHeads, heads / keyHeads, k.sizes[4], v.sizes[4]};
  Tensor start =
      l.has(3) ? l.view(l.to(l.input(3, 4), wide), shape) : l.filled(shape, l.constant(wide, 0));

  Tensors results =
      emitLoop(l, length, true, {start}, [&](Index time, const Tensors &before) -> Trip {
        auto now = [&](const Tensor &all, bool isColumn) {
          Tensor x = pickAlong(l, all, 1, time);
          Sizes sizes = x.sizes;
          sizes.insert(sizes.end() - (isColumn ? 0 : 1), 1);
          return l.view(x, sizes);
        };
        Tensor state = before[0];
        if (rule.starts_with("gated"))
          state = l.mapWide({state, now(split(4, heads), true)},
                            [](Terms e) { return e[0] * exp(e[1]); });
        Tensor update = now(v, false);
        if (rule.ends_with("delta"))
          update = l.mapWide({update, l.matmul(now(k, false), state), now(split(5, heads), false)},
                             [](Terms e) { return (e[0] - e[1]) * e[2]; });
        state =
            l.mapWide({state, now(k, true), update}, [](Terms e) { return e[0] + e[1] * e[2]; });
        Tensors stacked = {
            l.mapWide(l.matmul(now(q, false), state), [&](Terms e) { return e[0] * scale; })};
        stacked.append(l.wants(2), state);
        return {{l.withSizes(state, shape, "its states")}, stacked};
      });
  Type stateType = l.input(l.has(3) ? 3 : 0).getElementType();
  auto batchFirst = [&](const Tensor &x) { return l.transpose(x, {1, 0, 2, 3, 4, 5}); };
  Tensors outputs = {l.to(l.view(batchFirst(results[1]),
                                 {batch, length, v.sizes[4] * std::max(queryHeads, heads)}),
                          l.input(0).getElementType()),
                     l.to(l.view(results[0], {batch, heads, shape[3], shape[4]}), stateType)};
  if (l.wants(2))
    outputs.push_back(l.to(
        l.view(batchFirst(results[2]), {batch, length, heads, shape[3], shape[4]}), stateType));
  return outputs;
}

void addRecurrentRules(Rules &rules) {
  for (auto [op, cell] : {std::pair("RNN", Cell::Plain), {"GRU", Cell::Gru}, {"LSTM", Cell::Lstm}})
    rules.add(op, [cell](Importer &l) { return Recurrence(l, cell).run(); });
  rules.add("LinearAttention", lowerLinearAttention);
}

} // namespace stepwell::from_onnx
