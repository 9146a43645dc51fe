// Reads a `.onnx` file. Fields that are newer than the installed definitions are read by number.

#include "compiler/Input/Onnx/Model.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/AsmState.h"
#include "llvm/Support/MemoryBuffer.h"

#include <filesystem>

// As the library was built.
#define ONNX_ML 1
#define ONNX_NAMESPACE onnx
#include <onnx/onnx_pb.h>

namespace stepwell::from_onnx {

namespace fs = std::filesystem;

Type getElementType(MLIRContext *context, int64_t number) {
  // In the order of their numbers, from 1.
  static constexpr std::array kNames = {
      "f32", "ui8",      "i8",        "ui16",       "i16",    "i32",        "i64",
      "",    "i1",       "f16",       "f64",        "ui32",   "ui64",       "",
      "",    "bf16",     "f8E4M3FN",  "f8E4M3FNUZ", "f8E5M2", "f8E5M2FNUZ", "ui4",
      "i4",  "f4E2M1FN", "f8E8M0FNU", "ui2",        "i2",     "f6E2M3FN",   "f6E3M2FN"};
  if (number < 1 || number > std::ssize(kNames) || !*kNames.at(number - 1))
    return {};
  return parseType(kNames.at(number - 1), context);
}

static std::string describeElement(int64_t number) {
  switch (number) {
  case onnx::TensorProto::STRING:
    return "strings";
  case onnx::TensorProto::COMPLEX64:
  case onnx::TensorProto::COMPLEX128:
    return "complex numbers";
  default:
    return "elements of type " + std::to_string(number);
  }
}

/// Those that are text or messages.
static std::vector<std::string> getNewerFields(const google::protobuf::UnknownFieldSet &fields,
                                               int number) {
  std::vector<std::string> found;
  for (int i = 0; i < fields.field_count(); ++i)
    if (fields.field(i).number() == number &&
        fields.field(i).type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      found.push_back(fields.field(i).length_delimited());
  return found;
}

static bool isDefaultDomain(StringRef domain) { return domain.empty() || domain == "ai.onnx"; }

static std::string getFullName(const std::string &domain, const std::string &name,
                               ArrayRef<std::string> overload) {
  return (isDefaultDomain(domain) ? "" : domain + ".") + name +
         (overload.empty() || overload.front().empty() ? "" : ":" + overload.front());
}

template <typename Message>
static int64_t findOpset(const Message &message) {
  for (const onnx::OperatorSetIdProto &opset : message.opset_import())
    if (isDefaultDomain(opset.domain()))
      return opset.version();
  return 0;
}

namespace {

/// Bytes, and what keeps them alive.
struct Data {
  StringRef bytes;
  std::shared_ptr<const void> owner;
};

class ProtobufReader {
public:
  ProtobufReader(StringRef path, MLIRContext *context) : path(path), context(context) {}

  Model read(onnx::ModelProto &proto) {
    Model model = {.graph = read(*proto.mutable_graph()), .opset = findOpset(proto)};
    for (onnx::FunctionProto &function : *proto.mutable_functions()) {
      constexpr int kDefaults = 11, kOverload = 13;
      Function &own =
          model.functions[getFullName(function.domain(), function.name(),
                                      getNewerFields(function.unknown_fields(), kOverload))];
      own.opset = findOpset(function) ? findOpset(function) : model.opset;
      for (const std::string &name : function.input())
        own.body.inputs.push_back({name});
      for (const std::string &name : function.output())
        own.body.outputs.push_back({name});
      for (onnx::NodeProto &node : *function.mutable_node())
        own.body.nodes.push_back(read(node));
      for (const std::string &bytes : getNewerFields(function.unknown_fields(), kDefaults))
        if (onnx::AttributeProto attribute; attribute.ParseFromString(bytes))
          own.defaults[attribute.name()] = read(attribute);
    }
    model.files = files;
    return model;
  }

private:
  Graph read(onnx::GraphProto &proto) {
    Graph graph;
    for (const onnx::ValueInfoProto &input : proto.input())
      graph.inputs.push_back(read(input));
    for (const onnx::ValueInfoProto &output : proto.output())
      graph.outputs.push_back(read(output));
    for (onnx::TensorProto &tensor : *proto.mutable_initializer())
      graph.initializers.emplace_back(tensor.name(), read(tensor));
    if (proto.sparse_initializer_size() > 0)
      throw Refusal("sparse initializers are not supported");
    for (onnx::NodeProto &node : *proto.mutable_node())
      graph.nodes.push_back(read(node));
    sortNodes(graph);
    return graph;
  }

  Port read(const onnx::ValueInfoProto &proto) const {
    Port port = {proto.name()};
    if (!proto.type().has_tensor_type()) {
      if (proto.type().value_case() != onnx::TypeProto::VALUE_NOT_SET)
        port.obstacle = "a sequence, a map, an optional or a sparse tensor";
      return port;
    }
    const onnx::TypeProto::Tensor &type = proto.type().tensor_type();
    port.element = getElementType(context, type.elem_type());
    if (!port.element && type.elem_type() != onnx::TensorProto::UNDEFINED)
      port.obstacle = "a tensor of " + describeElement(type.elem_type());
    if (!type.has_shape())
      return port;
    port.shape.emplace();
    for (const onnx::TensorShapeProto::Dimension &size : type.shape().dim()) {
      // Some exporters write -1 for a size that is open.
      bool isKnown = size.has_dim_value() && size.dim_value() >= 0;
      port.shape->push_back({isKnown ? size.dim_value() : ShapedType::kDynamic, size.dim_param()});
    }
    return port;
  }

  Node read(onnx::NodeProto &proto) {
    constexpr int kOverload = 8;
    Node node = {getFullName(proto.domain(), proto.op_type(),
                             getNewerFields(proto.unknown_fields(), kOverload)),
                 {proto.input().begin(), proto.input().end()},
                 {proto.output().begin(), proto.output().end()}};
    std::string name = !proto.name().empty()  ? "node '" + proto.name() + "'"
                       : node.outputs.empty() ? "a node with no name"
                                              : "the node that gives '" + node.outputs[0] + "'";
    // A model has no lines, so the node takes a file's place in messages.
    node.place = FileLineColLoc::get(context, (path + ", " + name).str(), 0, 0);
    for (onnx::AttributeProto &attribute : *proto.mutable_attribute())
      node.settings[attribute.name()] = read(attribute);
    return node;
  }

  Setting read(onnx::AttributeProto &proto) {
    Setting setting = {{proto.ints().begin(), proto.ints().end()},
                       {proto.floats().begin(), proto.floats().end()},
                       {proto.strings().begin(), proto.strings().end()}};
    setting.reference = proto.ref_attr_name();
    if (proto.has_i() || proto.type() == onnx::AttributeProto::INT)
      setting.integers = {proto.i()};
    if (proto.has_f() || proto.type() == onnx::AttributeProto::FLOAT)
      setting.floats = {proto.f()};
    if (proto.has_s() || proto.type() == onnx::AttributeProto::STRING)
      setting.strings = {proto.s()};
    if (proto.has_t())
      setting.tensor = read(*proto.mutable_t());
    if (proto.has_g())
      setting.graph = std::make_shared<Graph>(read(*proto.mutable_g()));
    return setting;
  }

  /// A model from elsewhere must not read this machine's other files. A cache of models may make
  /// both files links into one folder.
  fs::path findExternalFile(const std::string &location) const {
    fs::path relative = fs::path(location).lexically_normal();
    auto refuse = [&](const Twine &why) {
      return Refusal("the external data '" + location + "' " + why);
    };
    if (relative.empty() || relative.is_absolute() || *relative.begin() == ".." ||
        StringRef(location).contains('\0'))
      throw refuse("lies outside the model's folder");
    std::error_code error;
    fs::path given = fs::absolute(path.str(), error);
    std::array folders = {fs::weakly_canonical(given.parent_path(), error),
                          fs::weakly_canonical(given, error).parent_path()};
    for (const fs::path &start : folders) {
      fs::path found = fs::canonical(start / relative, error);
      if (error)
        continue;
      for (const fs::path &folder : folders)
        if (std::ranges::mismatch(folder, found).in1 == folder.end())
          return found;
      throw refuse("is a link that leads out of the model's folder");
    }
    throw refuse("is missing from " + folders[0].string());
  }

  Data readExternal(const onnx::TensorProto &proto, uint64_t bytes) {
    std::map<std::string, std::string> keys;
    for (const onnx::StringStringEntryProto &entry : proto.external_data())
      keys[entry.key()] = entry.value();
    std::shared_ptr<llvm::MemoryBuffer> &file = files[keys["location"]];
    std::string name = "the external data '" + keys["location"] + "'";
    if (!file) {
      fs::path found = findExternalFile(keys["location"]);
      if (std::error_code ignored; !fs::is_regular_file(found, ignored))
        throw Refusal(name + " is not a file");
      auto opened = llvm::MemoryBuffer::getFile(found.string(), false, false);
      if (!opened)
        throw Refusal("cannot read " + name + ": " + opened.getError().message());
      file = std::move(*opened);
      if (std::optional<std::string> pointer = explainLfsPointer(file->getBuffer()))
        throw Refusal(name + " " + *pointer);
    }
    uint64_t offset = 0;
    if ((keys.contains("offset") && StringRef(keys["offset"]).getAsInteger(10, offset)) ||
        (keys.contains("length") && StringRef(keys["length"]).getAsInteger(10, bytes)))
      throw Refusal("the tensor '" + proto.name() + "' has a malformed place in " + name);
    if (offset > file->getBufferSize() || bytes > file->getBufferSize() - offset)
      throw Refusal(name + " is cut off: it ends before the tensor '" + proto.name() + "' does");
    return {file->getBuffer().substr(offset, bytes), file};
  }

  /// The elements as `raw_data` would have them. Narrow ones take a whole entry for each byte.
  static Data readInline(onnx::TensorProto &proto, int64_t bits) {
    auto text = std::make_shared<std::string>(std::move(*proto.mutable_raw_data()));
    auto add = [&](const auto &numbers) {
      for (auto number : numbers)
        text->append(reinterpret_cast<const char *>(&number),
                     std::min<size_t>(sizeof(number), llvm::divideCeil(bits, 8)));
    };
    add(proto.float_data());
    add(proto.double_data());
    add(proto.int32_data());
    add(proto.int64_data());
    add(proto.uint64_data());
    return {*text, text};
  }

  TypedAttr read(onnx::TensorProto &proto) {
    std::string name = proto.name().empty() ? "a tensor" : "the tensor '" + proto.name() + "'";
    Type element = getElementType(context, proto.data_type());
    if (!element)
      throw Refusal(name + " holds " + describeElement(proto.data_type()) +
                    ", which are not supported");
    int64_t count = 1;
    for (int64_t size : proto.dims())
      if (size < 0 || llvm::MulOverflow(count, size, count) || count > INT64_MAX / 64)
        throw Refusal(name + " has impossible sizes");
    int64_t bits = element.isInteger(1) ? 8 : element.getIntOrFloatBitWidth();
    // Elements of 6 bits are packed only where they are raw.
    if (bits == 6 && proto.int32_data_size() > 0)
      bits = 8;
    uint64_t bytes = llvm::divideCeil(count * bits, 8);
    Data data = proto.data_location() == onnx::TensorProto::EXTERNAL ? readExternal(proto, bytes)
                                                                     : readInline(proto, bits);
    if (data.bytes.size() != bytes)
      throw Refusal("the model is inconsistent: " + name + " has " + Twine(data.bytes.size()) +
                    " bytes, but its sizes need " + Twine(bytes));
    auto type = RankedTensorType::get({proto.dims().data(), static_cast<size_t>(proto.dims_size())},
                                      element);
    return makeConstant(type, data, bits);
  }

  /// Large ones stay where they are.
  static TypedAttr makeConstant(RankedTensorType type, const Data &data, int64_t bits) {
    constexpr int64_t kMostLiteralElements = 256;
    unsigned width = type.getElementTypeBitWidth();
    if (type.getNumElements() > kMostLiteralElements && bits != 6 && width > 1)
      return DenseResourceElementsAttr::get(type, "weights",
                                            AsmResourceBlob(
                                                {data.bytes.data(), data.bytes.size()}, 1,
                                                [owner = data.owner](void *, size_t, size_t) {},
                                                false));
    std::vector<APInt> elements;
    for (int64_t i = 0; i < type.getNumElements(); ++i) {
      uint64_t word = 0;
      StringRef rest = data.bytes.substr(i * bits / 8, sizeof(word));
      std::memcpy(&word, rest.data(), rest.size());
      word = width == 1 ? (word & 0xFF) != 0 : word >> (i * bits % 8);
      elements.emplace_back(width, word, false, /*implicitTrunc=*/true);
    }
    auto real = dyn_cast<FloatType>(type.getElementType());
    if (!real)
      return cast<TypedAttr>(DenseElementsAttr::get(type, elements));
    return cast<TypedAttr>(
        DenseElementsAttr::get(type, llvm::map_to_vector(elements, [&](const APInt &x) {
                                 return APFloat(real.getFloatSemantics(), x);
                               })));
  }

  StringRef path;
  MLIRContext *context;
  std::map<std::string, std::shared_ptr<llvm::MemoryBuffer>> files;
};

} // namespace

Model readProtobuf(StringRef bytes, StringRef path, MLIRContext *context) {
  if (bytes.size() > INT_MAX)
    throw Refusal(path + " is over 2 GiB, which ONNX allows only with external data");
  onnx::ModelProto proto;
  if (!proto.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    throw Refusal(path + " starts like an ONNX model, but is cut off or damaged");
  // Exporters write the opsets last.
  if (!proto.has_graph() || proto.opset_import_size() == 0)
    throw Refusal(path + " starts like an ONNX model, but has no " +
                  (proto.has_graph() ? "opset" : "graph") + "; it may be cut off, or be a tensor");
  return ProtobufReader(path, context).read(proto);
}

} // namespace stepwell::from_onnx
