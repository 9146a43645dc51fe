// The grammar of values. docs/commands.md lists the forms.

#include "tools/ValueReader.h"

#include "tools/Element.h"
#include "tools/Error.h"
#include "tools/Npy.h"
#include "tools/Npz.h"
#include "tools/TensorProto.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

namespace stepwell::tools {
namespace {

constexpr std::string_view kSpace = " \t\r\n";
constexpr std::string_view kSeparators = " \t\r\n,[]";

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::vector<std::string_view> splitElements(std::string_view text) {
  std::vector<std::string_view> elements;
  for (size_t start = text.find_first_not_of(kSeparators); start != std::string_view::npos;) {
    size_t end = std::min(text.find_first_of(kSeparators, start), text.size());
    elements.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(kSeparators, end);
  }
  return elements;
}

/// Whether `text` is one number. It tells `+5` from `+a.npy`.
bool isNumber(std::string_view text) {
  try {
    parseElement(SW_TYPE_F64, text);
    return true;
  } catch (const Error &) {
    return false;
  }
}

bool isFileReference(std::string_view text) {
  return text.starts_with('@') || (text.starts_with('+') && !isNumber(splitElements(text).front()));
}

/// Repeats the numbers of one element. Any that are left out are zero.
Value splat(const Type &type, const std::vector<std::string_view> &numbers,
            const Allocator &allocator) {
  const ElementTypeInfo &part = type.info().part();
  std::array<uint64_t, 2> bits = {};
  for (size_t i = 0; i < numbers.size(); ++i)
    bits[i] = parseElement(part.type, numbers[i]);
  Value value = Value::allocate(type, allocator);
  // Eight of anything fill whole bytes.
  constexpr size_t kFirst = 8;
  for (size_t i = 0; i < std::min(kFirst, type.numberCount()); ++i)
    value.store(i, bits[i % type.info().partCount()]);
  size_t total = type.byteSize();
  for (size_t filled = part.bytesFor(kFirst); filled < total; filled *= 2)
    std::memcpy(value.data() + filled, value.data(), std::min(filled, total - filled));
  part.clearPadding(value.data(), type.numberCount());
  return value;
}

Value parseElements(const Type &type, std::string_view text, const Allocator &allocator) {
  std::vector<std::string_view> numbers = splitElements(text);
  size_t parts = type.info().partCount();
  if (trim(text).empty() || (!numbers.empty() && numbers.size() <= parts))
    return splat(type, numbers, allocator);
  if (numbers.size() != type.numberCount())
    throw Error(type.mlirSpelling() + " has " +
                counted(type.numberCount(), parts == 1 ? "element" : "part") + ", but " +
                std::to_string(numbers.size()) + " are given");
  Value value = Value::allocate(type, allocator);
  for (size_t i = 0; i < numbers.size(); ++i)
    value.store(i, parseElement(type.info().part().type, numbers[i]));
  return value;
}

Error notAType(std::string_view text) {
  std::vector<std::string> names = {"iN", "siN", "uiN"};
  for (const ElementTypeInfo &info : kElementTypes)
    if (info.type >= SW_TYPE_INDEX)
      names.push_back(shortNameOf(info.type));
  return Error(quote(text) + " is not a type; write its sizes and then one of " + join(names) +
               ", as in 2x3xf32");
}

} // namespace

std::optional<Type> parseType(std::string_view text) {
  Type type;
  std::string_view rest = trim(text);
  bool overflows = false;
  while (!rest.empty() && '0' <= rest.front() && rest.front() <= '9') {
    int64_t size = 0;
    auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), size);
    overflows |= error != std::errc();
    rest.remove_prefix(end - rest.data());
    if (!rest.starts_with('x'))
      return std::nullopt;
    rest.remove_prefix(1);
    type.shape.push_back(size);
  }
  std::optional<sw_element_type> element = parseElementType(rest);
  if (!element)
    return std::nullopt;
  if (overflows)
    throw Error("a size in " + quote(text) + " overflows 64 bits");
  if (type.shape.size() > kMaxRank)
    throw Error("a value may have " + std::to_string(kMaxRank) + " dimensions, but this one has " +
                std::to_string(type.shape.size()));
  type.element = *element;
  return type;
}

Value ValueReader::read(std::string_view text, sw_element_type untyped, const TypeCheck &check) {
  if (isFileReference(text) || text.starts_with('*'))
    return readFile(text, std::nullopt, untyped, check);
  if (text.starts_with('&') || text == "(null)")
    throw Error(quote(text) + " is a reference, but functions take only tensors and scalars");

  size_t equals = text.find('=');
  if (std::optional<Type> type = parseType(text.substr(0, equals))) {
    std::string_view elements = equals == std::string_view::npos ? "" : text.substr(equals + 1);
    if (isFileReference(elements))
      return readFile(elements, type, type->element, check);
    check(*type);
    return parseElements(*type, elements, allocator);
  }
  if (equals != std::string_view::npos)
    throw notAType(text.substr(0, equals));

  text = trim(text);
  if (!isNumber(text) && text != "true" && text != "false")
    throw Error(quote(text) + " is not a value; write a tensor as 2x2xf32=1,2,3,4, a scalar as 5 "
                              "and a file as @a.npy");
  Type scalar{.element = untyped, .isScalar = true};
  check(scalar);
  return parseElements(scalar, text, allocator);
}

bool ValueReader::hasMore(const std::string &path) { return !findFile("+" + path).peek(1).empty(); }

std::vector<ValueReader::Member> ValueReader::listMembers(std::string_view text) {
  if (text.find_first_of("@*") != 0)
    return {};
  // A pipe can be opened only once.
  std::string path(text.substr(1));
  try {
    if (!peeked.contains(path))
      peeked.emplace(path, openFile(path));
  } catch (const Error &) {
    // `read` reports it, with the value that it was meant for.
    return {};
  }
  InputFile &file = peeked.at(path);
  if (!startsWithNpz(file))
    return {};
  std::vector<Member> members;
  for (NpzMember &member : readNpz(file)) {
    std::string name = path + "[" + member.name + "]";
    members.push_back({member.name, "+" + name});
    files.insert_or_assign(name, InputFile::fromBytes(name, std::move(member.bytes)));
  }
  peeked.erase(path);
  return members;
}

InputFile &ValueReader::findFile(std::string_view reference) {
  std::string path(reference.substr(1));
  if (auto opened = peeked.extract(path))
    files.insert_or_assign(path, std::move(opened.mapped()));
  else if (reference.starts_with('@') || !files.contains(path))
    files.insert_or_assign(path, openFile(path));
  return files.at(path);
}

Value ValueReader::readFile(std::string_view reference, const std::optional<Type> &type,
                            sw_element_type wanted, const TypeCheck &check) {
  InputFile &file = findFile(reference);
  if (!type && startsWithTensorProto(file))
    return readTensorProto(file, check, allocator);
  // Reading a .npy file as raw bytes would silently take its header for elements.
  NpyHeader header =
      type && !startsWithNpy(file) ? NpyHeader{.type = *type} : readNpyHeader(file, wanted);
  if (type && !type->accepts(header.type))
    throw Error(quote(file.name()) + " holds " + header.type.mlirSpelling() + ", not " +
                type->mlirSpelling());
  check(header.type);
  return readElements(file, header, allocator);
}

} // namespace stepwell::tools
