// The header is one object: {"NAME": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]},
// ..., "__metadata__": {...}}. Offsets count from the end of the header.

#include "runtime/Safetensors.h"

#include "runtime/ElementType.h"
#include "runtime/Json.h"
#include "runtime/Signature.h"
#include "runtime/Text.h"

#include <cstring>

namespace stepwell {
namespace {

/// The format's own limit.
constexpr uint64_t kLongestHeader = 100'000'000;
constexpr size_t kHighestRank = 64;

constexpr std::pair<std::string_view, sw_element_type> kDtypes[] = {
    {"BOOL", SW_TYPE_I1},
    {"I8", SW_TYPE_SI8},
    {"I16", SW_TYPE_SI16},
    {"I32", SW_TYPE_SI32},
    {"I64", SW_TYPE_SI64},
    {"U8", SW_TYPE_UI8},
    {"U16", SW_TYPE_UI16},
    {"U32", SW_TYPE_UI32},
    {"U64", SW_TYPE_UI64},
    {"F16", SW_TYPE_F16},
    {"BF16", SW_TYPE_BF16},
    {"F32", SW_TYPE_F32},
    {"F64", SW_TYPE_F64},
    {"F8_E4M3", SW_TYPE_F8E4M3FN},
    {"F8_E4M3FNUZ", SW_TYPE_F8E4M3FNUZ},
    {"F8_E5M2", SW_TYPE_F8E5M2},
    {"F8_E5M2FNUZ", SW_TYPE_F8E5M2FNUZ},
    {"F8_E8M0", SW_TYPE_F8E8M0FNU},
    {"F4", SW_TYPE_F4E2M1FN},
    {"C64", SW_TYPE_COMPLEX_F32},
};

Status refuse(const std::string &reason) { return {SW_INVALID_PARAMETERS, reason}; }

Status refuseOtherKind(std::string_view file) {
  constexpr std::pair<std::string_view, const char *> kOtherKinds[] = {
      {"GGUF", "a GGUF file"},
      {"IRPA", "an IREE parameter archive (.irpa)"},
      {"PK\3\4", "a zip archive, such as PyTorch and numpy save"},
      {"\x93NUMPY", "a .npy file"},
      {"\x89SWM", "a Stepwell module"},
  };
  if (file.empty())
    return refuse("it is empty");
  if (file.starts_with("version https://git-lfs"))
    return refuse("it is a Git LFS pointer, not the weights themselves; run 'git lfs pull'");
  if (file.starts_with('{') && file.substr(0, kLongestHeader).find("\"weight_map\"") != file.npos)
    return refuse("it is an index of shards; give each .safetensors file that it lists");
  for (auto [magic, kind] : kOtherKinds)
    if (file.starts_with(magic))
      return refuse(std::string("it is ") + kind + "; save the weights as .safetensors");
  return refuse("it is not a .safetensors file");
}

std::vector<int64_t> readCounts(JsonReader &json) {
  std::vector<int64_t> counts;
  json.array([&] {
    counts.push_back(json.count());
    if (counts.size() > kHighestRank)
      json.fail("a list has over " + std::to_string(kHighestRank) + " numbers");
  });
  return counts;
}

/// Faults in the JSON are left in `json`.
Status readTensor(JsonReader &json, std::string_view data, StoredTensor &tensor) {
  std::vector<int64_t> offsets;
  bool hasShape = false;
  json.object([&](const std::string &field) {
    hasShape |= field == "shape";
    if (field == "dtype")
      tensor.dtype = json.string();
    else if (field == "shape")
      tensor.shape = readCounts(json);
    else if (field == "data_offsets")
      offsets = readCounts(json);
    else
      json.skip();
  });
  if (!json.fault().empty())
    return {};
  if (tensor.dtype.empty() || !hasShape || offsets.size() != 2 || offsets[0] > offsets[1])
    return refuse("it needs a dtype, a shape and two ascending data_offsets");
  if (offsets[1] > std::ssize(data))
    return refuse("the file is cut short: this ends at byte " + std::to_string(offsets[1]) +
                  " of the data, which has " + std::to_string(data.size()));
  tensor.bytes = data.substr(offsets[0], offsets[1] - offsets[0]);

  for (auto [dtype, type] : kDtypes)
    if (dtype == tensor.dtype)
      tensor.elementType = type;
  size_t needed = 0;
  const ElementTypeInfo *type = findElementType(tensor.elementType);
  if (type && (tensorBytes(*type, tensor.shape, needed).failed() || needed != tensor.bytes.size()))
    return refuse("it has " + counted(tensor.bytes.size(), "byte") + ", which is not the size of " +
                  spellTensor(type->type, tensor.shape));
  return {};
}

} // namespace

Status readSafetensors(std::string_view file, StoredTensors &tensors) {
  uint64_t headerBytes = 0;
  if (file.size() <= sizeof headerBytes)
    return refuseOtherKind(file);
  std::memcpy(&headerBytes, file.data(), sizeof headerBytes);
  std::string_view rest = file.substr(sizeof headerBytes);
  if (rest.front() != '{')
    return refuseOtherKind(file);
  if (headerBytes > kLongestHeader || headerBytes > rest.size())
    return refuse("it is cut short or damaged: its header claims " + counted(headerBytes, "byte") +
                  ", but " +
                  (headerBytes > rest.size() ? "only " + std::to_string(rest.size()) + " follow"
                                             : "the limit is " + std::to_string(kLongestHeader)));

  JsonReader json(rest.substr(0, headerBytes));
  Status status;
  json.object([&](const std::string &name) {
    if (name == "__metadata__" || status.failed())
      return json.skip();
    auto [entry, isNew] = tensors.try_emplace(name);
    status = readTensor(json, rest.substr(headerBytes), entry->second);
    if (!isNew && json.fault().empty())
      status = refuse("it is listed twice");
    if (status.failed())
      status = status.about("tensor " + quoteName(name));
  });
  json.finish();
  if (!json.fault().empty())
    return refuse("its header is damaged: " + json.fault());
  return status;
}

} // namespace stepwell
