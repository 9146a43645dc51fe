// An ONNX model, apart from the form of the file that it came in.

#ifndef STEPWELL_COMPILER_INPUT_ONNX_MODEL_H
#define STEPWELL_COMPILER_INPUT_ONNX_MODEL_H

#include "compiler/Input/Reader.h"

#include <map>
#include <stdexcept>

namespace stepwell::from_onnx {

/// Ends an import. It has no place if it is about the file as a whole.
struct Refusal : std::runtime_error {
  explicit Refusal(const Twine &message, LocationAttr place = {})
      : std::runtime_error(message.str()), place(place) {}

  LocationAttr place;
};

/// An input or an output of a graph.
struct Port {
  struct Dimension {
    /// Or `ShapedType::kDynamic`.
    int64_t size;
    std::string name;
  };

  std::string name;
  /// Null if it is not given. Integers are signless or unsigned.
  Type element;
  std::optional<std::vector<Dimension>> shape;
  /// Why it is no tensor that we can hold, such as "a sequence". Empty if it is one.
  std::string obstacle;
};

struct Graph;

/// The value of an attribute. One number or string is a list of one.
struct Setting {
  std::vector<int64_t> integers;
  std::vector<double> floats;
  std::vector<std::string> strings;
  TypedAttr tensor;
  std::shared_ptr<Graph> graph;
  /// In a function: the attribute of the call that it stands for.
  std::string reference;
};
using Settings = std::map<std::string, Setting, std::less<>>;

struct Node {
  /// With its domain and a dot before it, unless that is the default one.
  std::string op;
  /// An empty name stands for one that is left out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Settings settings;
  LocationAttr place;
};

struct Graph {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::pair<std::string, TypedAttr>> initializers;
  std::vector<Node> nodes;
};

struct Function {
  Graph body;
  Settings defaults;
  int64_t opset = 0;
};

struct Model {
  std::string name = "main";
  Graph graph;
  bool namesResults = true;
  /// Of the default domain.
  int64_t opset = 0;
  /// By the `op` of the nodes that call them.
  std::map<std::string, Function, std::less<>> functions;
  /// The files of its external data, by their locations.
  std::map<std::string, std::shared_ptr<llvm::MemoryBuffer>> files;
};

/// Puts each node after those that it reads from, as the standard asks and some tools neglect.
void sortNodes(Graph &graph);

/// For a number of `TensorProto.DataType`. Null for one that is no real number.
Type getElementType(MLIRContext *context, int64_t number);

/// Emits the error of any `Refusal`, and then returns null.
OwningOpRef<ModuleOp> import(function_ref<Model()> read, StringRef path, const PinnedSizes &pinned,
                             MLIRContext *context);

/// `path` is the file that holds `bytes`, beside which any external data lies.
Model readProtobuf(StringRef bytes, StringRef path, MLIRContext *context);

} // namespace stepwell::from_onnx

#endif // STEPWELL_COMPILER_INPUT_ONNX_MODEL_H
