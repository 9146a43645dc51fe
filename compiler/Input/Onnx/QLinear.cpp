// ONNX Runtime's ops on quantised tensors. Each is an op of ONNX between two conversions:
//   QLinearAdd(a, sa, za, b, sb, zb, s, z)  ->  Quantize(Add(Dequantize(a..), Dequantize(b..)), s,
//   z)

#include "compiler/Input/Onnx/Importer.h"

namespace stepwell::from_onnx {

/// The op's inputs come in threes from `first` to `last`; the result's two are at `parameters`.
static Tensor lowerThroughFloats(Importer &l, StringRef op, size_t first, size_t last,
                                 size_t parameters) {
  constexpr int64_t kUint8 = 2;
  constexpr int64_t kInt8 = 3;
  l.expect(l.getInteger("channels_last", 0) == 0, "only the layout NCHW is supported");
  Graph graph = {.outputs = {{"result"}}};
  SmallVector<std::optional<Tensor>> arguments;
  auto take = [&](size_t i) -> std::string {
    if (!l.has(i))
      return "";
    arguments.push_back(l.input(i));
    return graph.inputs.emplace_back(Port{"input" + std::to_string(i)}).name;
  };
  auto add = [&](StringRef name, std::vector<std::string> inputs, std::string output) -> Node & {
    return graph.nodes.emplace_back(
        Node{name.str(), std::move(inputs), {std::move(output)}, {}, l.b.getLoc()});
  };

  std::vector<std::string> reals;
  for (size_t i = first; i < last; i += 3)
    add("DequantizeLinear", {take(i), take(i + 1), take(i + 2)},
        reals.emplace_back("real" + std::to_string(i)));
  Settings &settings = add(op, reals, "real").settings;
  for (const char *name : {"alpha", "auto_pad", "axis", "ceil_mode", "count_include_pad",
                           "kernel_shape", "pads", "strides"})
    if (const Setting *setting = l.find(name))
      settings[name] = *setting;
  add("QuantizeLinear", {"real", take(parameters), take(parameters + 1)}, "result")
      .settings["output_dtype"]
      .integers = {l.input(first).isUnsigned ? kUint8 : kInt8};
  return l.import(graph, arguments).front();
}

void addQLinearRules(Rules &rules) {
  auto add = [&](StringRef op, size_t inputs) {
    rules.add(("com.microsoft.QLinear" + op).str(),
              [=](Importer &l) { return lowerThroughFloats(l, op, 0, 3 * inputs, 3 * inputs); },
              Rules::kOwnSign);
  };
  for (StringRef op : {"Add", "Mul"})
    add(op, 2);
  for (StringRef op : {"AveragePool", "GlobalAveragePool", "LeakyRelu", "Sigmoid"})
    add(op, 1);
  rules.add(
      "com.microsoft.QLinearConcat",
      [](Importer &l) { return lowerThroughFloats(l, "Concat", 2, l.countInputs(), 0); },
      Rules::kOwnSign);
}

} // namespace stepwell::from_onnx
