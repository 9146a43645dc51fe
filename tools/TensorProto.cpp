// Reads the wire format itself, since `stepwell-run` needs no library but the system's.

#include "tools/TensorProto.h"

#include "tools/Element.h"
#include "tools/Error.h"

#include <cstring>

namespace stepwell::tools {
namespace {

enum Field : uint8_t {
  kSizes = 1,
  kElementType = 2,
  kFloats = 4,
  kInt32s = 5,
  kInt64s = 7,
  kRawBytes = 9,
  kDoubles = 10,
  kUint64s = 11,
};
enum Wire : uint8_t { kVarint = 0, kFixed64 = 1, kLengthAndBytes = 2, kFixed32 = 5 };

/// In the order of their numbers, from 1.
constexpr std::array kElementNames = {
    "f32",   "ui8",      "i8",        "ui16",       "i16",    "i32",        "i64",
    "",      "i1",       "f16",       "f64",        "ui32",   "ui64",       "cf64",
    "cf128", "bf16",     "f8E4M3FN",  "f8E4M3FNUZ", "f8E5M2", "f8E5M2FNUZ", "ui4",
    "i4",    "f4E2M1FN", "f8E8M0FNU", "ui2",        "i2",     "f6E2M3FN",   "f6E3M2FN"};

class Bytes {
public:
  explicit Bytes(std::string_view bytes) : rest(bytes) {}

  bool empty() const { return rest.empty(); }

  std::string_view take(uint64_t count) {
    if (count > rest.size())
      throw Error("it starts like a tensor of ONNX's, but is cut off or damaged");
    return std::exchange(rest, rest.substr(count)).substr(0, count);
  }

  uint64_t takeNumber(uint64_t wire) {
    uint64_t number = 0;
    if (wire != kVarint) {
      std::string_view bytes = take(wire == kFixed32 ? 4 : wire == kFixed64 ? 8 : UINT64_MAX);
      std::memcpy(&number, bytes.data(), bytes.size());
      return number;
    }
    for (unsigned shift = 0;; shift += 7) {
      auto byte = static_cast<uint8_t>(take(shift < 64 ? 1 : UINT64_MAX).front());
      number |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80)
        return number;
    }
  }

private:
  std::string_view rest;
};

struct Fields {
  explicit Fields(Bytes bytes) {
    while (!bytes.empty()) {
      uint64_t tag = bytes.takeNumber(kVarint);
      uint64_t field = tag >> 3;
      if ((tag & 7) != kLengthAndBytes) {
        add(field, bytes.takeNumber(tag & 7));
        continue;
      }
      std::string_view inner = bytes.take(bytes.takeNumber(kVarint));
      if (field == kRawBytes)
        raw = inner;
      for (Bytes list(inner); (field == kSizes || holdsElements(field)) && !list.empty();)
        add(field, list.takeNumber(field == kFloats    ? kFixed32
                                   : field == kDoubles ? kFixed64
                                                       : kVarint));
    }
  }

  static bool holdsElements(uint64_t field) {
    return field == kFloats || field == kInt32s || field == kInt64s || field == kDoubles ||
           field == kUint64s;
  }

  void add(uint64_t field, uint64_t number) {
    if (field == kSizes)
      shape.push_back(static_cast<int64_t>(number));
    else if (field == kElementType)
      element = number;
    else if (holdsElements(field))
      numbers.push_back(number);
  }

  std::vector<int64_t> shape;
  uint64_t element = 0;
  std::string_view raw;
  std::vector<uint64_t> numbers;
};

Value read(std::string_view bytes, const std::function<void(const Type &)> &check,
           const Allocator &allocator) {
  Fields fields{Bytes(bytes)};
  std::optional<sw_element_type> element;
  if (fields.element >= 1 && fields.element <= kElementNames.size())
    element = parseElementType(kElementNames.at(fields.element - 1));
  if (!element || fields.shape.size() > kMaxRank ||
      std::ranges::any_of(fields.shape, [](int64_t size) { return size < 0; }))
    throw Error("it is no tensor of numbers");
  Type type{*element, fields.shape};
  check(type);

  // Entries of a list each hold a number, or a byte of those that are packed.
  const ElementTypeInfo &part = type.info().part();
  std::string joined;
  for (uint64_t number : fields.numbers)
    joined.append(reinterpret_cast<const char *>(&number), part.bytesFor(1));
  std::string_view data = fields.numbers.empty() ? fields.raw : joined;
  // We give a float of 6 bits a byte, but raw data does not.
  constexpr size_t kSixBits = 6;
  bool isSpread = part.bits == kSixBits && fields.numbers.empty();
  size_t wanted = isSpread ? type.byteSize() - type.byteSize() / 4 : type.byteSize();
  if (data.size() != wanted)
    throw Error("it has " + counted(data.size(), "byte") + " of elements, but " +
                type.mlirSpelling() + " needs " + std::to_string(wanted));
  Value value = Value::allocate(type, allocator);
  if (!isSpread) {
    std::ranges::copy(data, value.data());
    part.clearPadding(value.data(), type.numberCount());
  }
  for (size_t i = 0; isSpread && i < type.numberCount(); ++i) {
    uint16_t pair = 0;
    std::string_view own = data.substr(i * kSixBits / 8, sizeof(pair));
    std::memcpy(&pair, own.data(), own.size());
    value.store(i, pair >> (i * kSixBits % 8) & 0x3F);
  }
  return value;
}

} // namespace

bool startsWithTensorProto(InputFile &file) {
  std::string_view first = file.peek(1);
  return first == "\x08" || first == "\x0A" || first == "\x10";
}

Value readTensorProto(InputFile &file, const std::function<void(const Type &)> &check,
                      const Allocator &allocator) {
  InputFile::Contents contents = file.mapToEnd();
  return withContext(quote(file.name()), [&] { return read(contents.bytes, check, allocator); });
}

} // namespace stepwell::tools
