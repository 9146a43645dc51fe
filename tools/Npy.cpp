// Reads and writes the headers of .npy files, and reads their elements in any order.

#include "tools/Npy.h"

#include "tools/Element.h"
#include "tools/Error.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>
#include <utility>

namespace stepwell::tools {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

struct Dtype {
  std::string_view code;
  sw_element_type element;
};

/// NumPy has no bf16. The ml_dtypes package adds one, which is saved as two opaque bytes. It saves
/// its narrower types as one opaque byte, but for f8E5M2.
constexpr Dtype kDtypes[] = {
    {"b1", SW_TYPE_I1},           {"i1", SW_TYPE_I8},     {"i2", SW_TYPE_I16},
    {"i4", SW_TYPE_I32},          {"i8", SW_TYPE_I64},    {"u1", SW_TYPE_UI8},
    {"u2", SW_TYPE_UI16},         {"u4", SW_TYPE_UI32},   {"u8", SW_TYPE_UI64},
    {"f2", SW_TYPE_F16},          {"f4", SW_TYPE_F32},    {"f8", SW_TYPE_F64},
    {"V2", SW_TYPE_BF16},         {"f1", SW_TYPE_F8E5M2}, {"c8", SW_TYPE_COMPLEX_F32},
    {"c16", SW_TYPE_COMPLEX_F64},
};
constexpr std::string_view kOpaqueByte = "V1";

bool isOddInteger(const ElementTypeInfo &type) {
  return type.isInteger() && type.bits != 8 * type.bytes;
}

/// The dtype that a value is written with. Signless integers are written as signed ones.
std::string chooseDtype(const ElementTypeInfo &type) {
  if (type.isInteger())
    return (type.kind == NumberKind::Unsigned ? "u" : "i") + std::to_string(type.bytes);
  // NumPy cannot load an "f1".
  if (type.kind == NumberKind::Float && type.bytes == 1)
    return std::string(kOpaqueByte);
  return std::string(std::ranges::find(kDtypes, type.type, &Dtype::element)->code);
}

/// Parses the Python literal {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
public:
  HeaderParser(std::string_view text, const std::string &fileName, sw_element_type wanted)
      : rest(text), file(quote(fileName)), wanted(infoOf(wanted)) {}

  NpyHeader parse() {
    std::vector<std::string_view> missing = {"descr", "fortran_order", "shape"};
    parseList("{", "}", [&] {
      std::string_view key = parseString();
      if (std::erase(missing, key) == 0)
        fail("an unknown or repeated key, " + quote(key));
      expect(":");
      if (key == "descr")
        parseDtype();
      else if (key == "shape")
        parseList("(", ")", [&] { parseSize(); });
      else if (header.fortranOrder = consume("True"); !header.fortranOrder)
        expect("False");
    });
    if (!missing.empty())
      fail("no " + quote(missing.front()));
    if (skipSpace(); !rest.empty())
      fail("text after its end");
    return header;
  }

private:
  [[noreturn]] void fail(const std::string &found) const {
    throw Error(file + " is damaged: its .npy header has " + found);
  }

  void skipSpace() { rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size())); }

  bool consume(std::string_view token) {
    skipSpace();
    bool found = rest.starts_with(token);
    rest.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void expect(std::string_view token) {
    if (!consume(token))
      fail("something else in place of " + quote(token));
  }

  template <typename ParseItem>
  void parseList(std::string_view open, std::string_view close, ParseItem parseItem) {
    expect(open);
    while (!consume(close)) {
      parseItem();
      if (!consume(","))
        return expect(close);
    }
  }

  std::string_view parseString() {
    size_t end = consume("'")    ? rest.find('\'')
                 : consume("\"") ? rest.find('"')
                                 : std::string_view::npos;
    if (end == std::string_view::npos)
      fail("something else in place of a string");
    std::string_view text = rest.substr(0, end);
    rest.remove_prefix(end + 1);
    return text;
  }

  void parseDtype() {
    std::string supported = "; supported are bool, int8 to int64, uint8 to uint64, float16, "
                            "float32, float64, complex64, complex128 and those of ml_dtypes";
    if (consume("[") || consume("("))
      throw Error(file + " has an unsupported structured dtype" + supported);
    std::string_view descr = parseString();
    header.bigEndian = descr.starts_with('>');
    std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    if (code == kOpaqueByte) {
      if (wanted.bytes != 1 || wanted.kind == NumberKind::Boolean ||
          (wanted.isInteger() && wanted.bits == 8))
        throw Error(file + " holds elements of one opaque byte, which cannot be " + wanted.name);
      header.type.element = wanted.type;
      header.container = SW_TYPE_UI8;
      return;
    }
    const Dtype *dtype = std::ranges::find(kDtypes, code, &Dtype::code);
    if (dtype == std::end(kDtypes))
      throw Error(file + " has the unsupported dtype " + quote(descr) + supported);
    header.type.element = dtype->element;
    const ElementTypeInfo &stored = infoOf(dtype->element);
    if (isOddInteger(wanted) && stored.bytes == wanted.bytes &&
        (stored.isInteger() || stored.kind == NumberKind::Boolean))
      header.container = std::exchange(header.type.element, wanted.type);
  }

  void parseSize() {
    skipSpace();
    int64_t size = -1;
    auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), size);
    if (error == std::errc::result_out_of_range)
      fail("a size that overflows 64 bits");
    if (size < 0)
      fail("a size that is negative or not a number");
    if (header.type.shape.size() == kMaxRank)
      fail("more than " + std::to_string(kMaxRank) + " dimensions");
    header.type.shape.push_back(size);
    rest.remove_prefix(end - rest.data());
    // Python 2 wrote its long integers so.
    consume("L");
  }

  std::string_view rest;
  std::string file;
  const ElementTypeInfo &wanted;
  NpyHeader header;
};

std::string readHeaderPart(InputFile &file, size_t size) {
  std::string bytes = file.read(size);
  if (bytes.size() < size)
    throw Error(quote(file.name()) + " is cut short: it ends inside its .npy header");
  return bytes;
}

/// Copies an array that is not empty from column-major to row-major order.
template <size_t kElementBytes>
void transpose(const char *source, char *target, const std::vector<int64_t> &shape) {
  // The first axis is contiguous in the source and the last in the target. A strip of the first is
  // moved at a time, so that each cache line on either side is fetched once.
  constexpr int64_t kStrip = 16;
  std::vector<int64_t> strides = {1};
  for (int64_t size : shape)
    strides.push_back(strides.back() * size);
  int64_t rows = shape.front();
  int64_t columns = strides.back() / rows;
  std::vector<int64_t> index(shape.size());
  for (int64_t first = 0; first < rows; first += kStrip) {
    int64_t offset = 0;
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = first; row < std::min(first + kStrip, rows); ++row)
        std::memcpy(target + (row * columns + column) * kElementBytes,
                    source + (offset + row) * kElementBytes, kElementBytes);
      for (size_t axis = shape.size() - 1; axis > 0; --axis) {
        offset += strides[axis];
        if (++index[axis] < shape[axis])
          break;
        offset -= strides[axis + 1];
        index[axis] = 0;
      }
    }
  }
}

template <size_t kElementBytes>
Value normalize(Value value, const NpyHeader &header, const Allocator &allocator) {
  char *end = value.data() + value.type.byteSize();
  if (size_t step = value.type.info().part().bytes; header.bigEndian)
    for (char *number = value.data(); number != end; number += step)
      std::reverse(number, number + step);
  if (value.type.element == SW_TYPE_I1)
    std::replace_if(value.data(), end, [](char byte) { return byte != 0; }, 1);
  if (!header.fortranOrder || value.type.shape.size() < 2 || value.data() == end)
    return value;
  Value rowMajor = Value::allocate(value.type, allocator);
  transpose<kElementBytes>(value.data(), rowMajor.data(), value.type.shape);
  return rowMajor;
}

/// From the whole integers that a file holds. An opaque byte is like an unsigned one.
Value narrow(const Value &wide, const Type &type, const Allocator &allocator) {
  const ElementTypeInfo &from = wide.type.info();
  const ElementTypeInfo &to = type.info();
  Value value = Value::allocate(type, allocator);
  for (size_t i = 0, count = type.elementCount(); i < count; ++i) {
    uint64_t bits = wide.load(i);
    bool isSigned = from.kind == NumberKind::Signless;
    bool fitsSigned = isSigned && to.signExtend(bits) == from.signExtend(bits);
    bool fitsUnsigned = bits <= lowBits(to.bits);
    bool fits = to.kind == NumberKind::Signed && isSigned
                    ? fitsSigned
                    : fitsUnsigned || (fitsSigned && to.kind == NumberKind::Signless);
    if (!fits)
      throw Error("element " + std::to_string(i) + ", " + wide.format(i, "") +
                  ", is out of range for " + to.name);
    value.store(i, bits);
  }
  return value;
}

std::string makeHeader(const Type &type) {
  if (type.shape.size() > kMaxRank)
    throw Error("a .npy file cannot hold " + type.mlirSpelling());

  std::vector<std::string> sizes(type.shape.size());
  std::ranges::transform(type.shape, sizes.begin(), [](int64_t n) { return std::to_string(n); });
  std::string text = std::string("{'descr': '") + (type.info().bytes == 1 ? '|' : '<') +
                     chooseDtype(type.info()) + "', 'fortran_order': False, 'shape': (" +
                     join(sizes) + (sizes.size() == 1 ? "," : "") + "), }";

  // Version 1.0, whose 16-bit length is enough for any shape. The elements start on 64 bytes.
  std::string header = std::string(kMagic) + std::string("\1\0\0\0", 4);
  text.append(63 - (header.size() + text.size()) % 64, ' ').push_back('\n');
  infoOf(SW_TYPE_UI16).store(header.data() + header.size() - 2, 0, text.size());
  return header + text;
}

} // namespace

bool startsWithNpy(InputFile &file) { return file.peek(kMagic.size()) == kMagic; }

NpyHeader readNpyHeader(InputFile &file, sw_element_type wanted) {
  std::string name = quote(file.name());
  std::string_view start = file.peek(kMagic.size());
  if (start.empty())
    throw Error(name + " is empty, or has no more arrays");
  if (start.starts_with("PK\x03\x04"))
    throw Error(name + " is a .npz archive; save each array to a .npy file with numpy.save");
  if (!kMagic.starts_with(start))
    throw Error(name + " is not a .npy file, or is damaged; raw bytes need a type before them, "
                       "as in 2x3xf32=@FILE");

  std::string prefix = readHeaderPart(file, kMagic.size() + 2);
  uint64_t major = static_cast<unsigned char>(prefix[kMagic.size()]);
  uint64_t minor = static_cast<unsigned char>(prefix.back());
  if (major < 1 || major > 3 || minor != 0)
    throw Error(name + " is in version " + std::to_string(major) + "." + std::to_string(minor) +
                " of the .npy format; versions 1.0, 2.0 and 3.0 are supported");

  constexpr uint64_t kLongestHeader = 1 << 20;
  const ElementTypeInfo &field = infoOf(major == 1 ? SW_TYPE_UI16 : SW_TYPE_UI32);
  uint64_t length = field.load(readHeaderPart(file, field.bytes).data(), 0);
  if (length > kLongestHeader)
    throw Error(name + " is damaged: its .npy header claims " + counted(length, "byte") +
                ", and the limit is " + std::to_string(kLongestHeader));
  return HeaderParser(readHeaderPart(file, length), file.name(), wanted).parse();
}

Value readElements(InputFile &file, const NpyHeader &header, const Allocator &allocator) {
  if (header.container) {
    NpyHeader stored = header;
    stored.type.element = *std::exchange(stored.container, std::nullopt);
    Value wide = readElements(file, stored, allocator);
    return withContext(quote(file.name()), [&] { return narrow(wide, header.type, allocator); });
  }
  size_t needed = withContext(quote(file.name()), [&] { return header.type.byteSize(); });
  auto require = [&](uint64_t available) {
    if (available < needed)
      throw Error(quote(file.name()) + " is cut short: " + header.type.mlirSpelling() + " needs " +
                  counted(needed, "byte") + ", but it has " + std::to_string(available) + " left");
  };
  require(file.remaining().value_or(needed));
  Value value = Value::allocate(header.type, allocator);
  require(file.read(value.data(), needed));
  switch (value.type.info().bytes) {
  case 1:
    return normalize<1>(value, header, allocator);
  case 2:
    return normalize<2>(value, header, allocator);
  case 4:
    return normalize<4>(value, header, allocator);
  case 8:
    return normalize<8>(value, header, allocator);
  default:
    return normalize<16>(value, header, allocator);
  }
}

void writeNpy(const Value &value, const std::function<void(std::string_view)> &write) {
  write(makeHeader(value.type));
  const ElementTypeInfo &type = value.type.info();
  if (type.bits == 8 * type.bytes)
    return write(value.bytes());
  constexpr size_t kPiece = 1 << 16;
  bool isSigned = type.kind == NumberKind::Signless || type.kind == NumberKind::Signed;
  for (size_t done = 0, count = value.type.elementCount(); done < count; done += kPiece) {
    std::string piece;
    for (size_t i = done; i < std::min(done + kPiece, count); ++i) {
      uint64_t word = isSigned ? type.signExtend(value.load(i)) : value.load(i);
      piece.append(reinterpret_cast<const char *>(&word), type.bytes);
    }
    write(piece);
  }
}

} // namespace stepwell::tools
