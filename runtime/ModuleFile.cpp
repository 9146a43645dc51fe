// The module file's layout: a fixed header, a directory that describes the module, and the blobs
// that the directory points at.

#include "runtime/ModuleFile.h"

#include "runtime/ElementType.h"

// Inlined, so the runtime needs no libxxhash where it runs.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace stepwell {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are copied as they are stored");

/// As in PNG: the first byte starts no text file, and a change of line endings damages the rest.
constexpr std::string_view kMagic = "\x89SWM\r\n\x1a\n";
constexpr size_t kBlobAlignment = 64;

/// Every format version starts with this, so any release can tell damage from a newer file.
struct Header {
  char magic[8];
  /// Of every byte after this field.
  uint64_t checksum;
  uint64_t fileBytes;
  uint32_t formatVersion;
  uint32_t abiVersion;
};
static_assert(sizeof(Header) == 32);

uint64_t checksumOf(std::string_view file) {
  file.remove_prefix(offsetof(Header, fileBytes));
  return XXH3_64bits(file.data(), file.size());
}

// Each `transfer` lists a record's fields once, for both the writer and the reader.

template <typename T, typename Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

void transfer(auto &stream, Is<std::string> auto &text) { stream.text(text); }

void transfer(auto &stream, Is<Dimension> auto &dimension) {
  stream.number(dimension.size);
  stream.text(dimension.symbol);
  stream.number(dimension.suggestedSize);
}

void transfer(auto &stream, Is<ValueSignature> auto &value) {
  stream.text(value.name);
  stream.elementType(value.elementType);
  stream.flag(value.isScalar);
  stream.list(value.dimensions);
}

void transfer(auto &stream, Is<FunctionSignature> auto &function) {
  stream.text(function.name);
  stream.flag(function.usesGlobals);
  stream.list(function.arguments);
  stream.list(function.results);
}

void transfer(auto &stream, Is<ModuleVariant> auto &variant) {
  stream.text(variant.target);
  stream.text(variant.device);
  stream.text(variant.architecture);
  stream.list(variant.features);
  stream.blob(variant.object, kBlobAlignment);
  stream.blob(variant.globals, kBlobAlignment);
  stream.blob(variant.constants, kConstantsAlignment);
}

void transfer(auto &stream, Is<ModuleDescription> auto &module) {
  stream.list(module.functions);
  stream.list(module.variants);
}

class DirectoryWriter {
public:
  /// Blobs are placed from `blobsStart` on.
  explicit DirectoryWriter(size_t blobsStart) : end(blobsStart) {}

  template <typename Number>
  void number(Number value) {
    directory.append(reinterpret_cast<const char *>(&value), sizeof value);
  }
  void flag(bool value) { number<uint8_t>(value); }
  void elementType(sw_element_type type) { number<uint32_t>(type); }
  void text(const std::string &value) {
    number<uint32_t>(value.size());
    directory += value;
  }
  void list(const auto &items) {
    number<uint32_t>(items.size());
    for (const auto &item : items)
      transfer(*this, item);
  }
  void blob(std::string_view bytes, size_t alignment) {
    number<uint64_t>(bytes.empty() ? 0 : place(bytes, alignment));
    number<uint64_t>(bytes.size());
  }

  size_t directoryBytes() const { return directory.size(); }

  std::string assemble(const Header &header) const {
    std::string file;
    file.reserve(end);
    file.append(reinterpret_cast<const char *>(&header), sizeof header).append(directory);
    for (const Blob &blob : blobs)
      file.append(blob.offset - file.size(), '\0').append(blob.bytes);
    return file;
  }

private:
  struct Blob {
    std::string_view bytes;
    size_t offset;
  };

  size_t place(std::string_view bytes, size_t alignment) {
    for (const Blob &blob : blobs)
      if (blob.offset % alignment == 0 && blob.bytes == bytes)
        return blob.offset;
    size_t offset = (end + alignment - 1) / alignment * alignment;
    blobs.push_back({bytes, offset});
    end = offset + bytes.size();
    return offset;
  }

  std::string directory;
  std::vector<Blob> blobs;
  size_t end;
};

/// Keeps the first fault, and reads nothing after it.
class DirectoryReader {
public:
  explicit DirectoryReader(std::string_view file) : file(file), rest(file.substr(sizeof(Header))) {}

  template <typename Number>
  void number(Number &value) {
    value = 0;
    take(sizeof value).copy(reinterpret_cast<char *>(&value), sizeof value);
  }
  void flag(bool &value) {
    auto stored = next<uint8_t>();
    require(stored <= 1, "a flag is neither 0 nor 1");
    value = stored != 0;
  }
  void elementType(sw_element_type &type) {
    auto stored = next<uint32_t>();
    if (const ElementTypeInfo *info = findElementType(stored))
      type = info->type;
    else if (fault.empty())
      unknownType = stored;
    require(type != SW_TYPE_NONE, "an element type is missing");
  }
  void text(std::string &value) {
    value = take(next<uint32_t>());
    require(value.find('\0') == std::string::npos, "a name holds a zero byte");
  }
  void list(auto &items) {
    // The count is not trusted with an allocation: each item has to be there.
    for (auto count = next<uint32_t>(); count > 0 && fault.empty(); --count)
      transfer(*this, items.emplace_back());
  }
  void blob(std::string_view &bytes, size_t alignment) {
    auto offset = next<uint64_t>();
    auto size = next<uint64_t>();
    require(offset <= file.size() && size <= file.size() - offset, "a blob lies outside the file");
    require(offset % alignment == 0, "a blob is misaligned");
    if (fault.empty())
      bytes = file.substr(offset, size);
  }

  void require(bool condition, std::string_view otherwise) {
    if (!condition && fault.empty())
      fault = otherwise;
  }

  std::string_view fault;
  /// Not zero if the fault is a type that a later release added.
  uint32_t unknownType = 0;

private:
  template <typename Number>
  Number next() {
    Number value;
    number(value);
    return value;
  }

  std::string_view take(size_t count) {
    require(count <= rest.size(), "its directory runs past the end of the file");
    if (!fault.empty())
      return {};
    std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  }

  std::string_view file;
  std::string_view rest;
};

void checkValues(DirectoryReader &reader, const std::vector<ValueSignature> &values) {
  for (const ValueSignature &value : values) {
    reader.require(!value.isScalar || value.dimensions.empty(), "a scalar has dimensions");
    for (const Dimension &dimension : value.dimensions)
      reader.require(std::min(dimension.size, dimension.suggestedSize) >= SW_DYNAMIC,
                     "a size is negative");
  }
}

ModuleReadResult invalid(std::string message) {
  return {.code = SW_INVALID_MODULE, .error = std::move(message)};
}

ModuleReadResult tooNew(const std::string &what, uint32_t found, size_t newest) {
  return {.code = SW_UNSUPPORTED,
          .error = "the module is from a newer Stepwell: it has " + what + " " +
                   std::to_string(found) + ", and this runtime knows up to " +
                   std::to_string(newest) + "; upgrade the runtime or compile the program again"};
}

} // namespace

std::string writeModule(const ModuleDescription &description) {
  // Blobs follow the directory, whose size does not depend on where they are.
  DirectoryWriter measure(0);
  transfer(measure, description);
  DirectoryWriter writer(sizeof(Header) + measure.directoryBytes());
  transfer(writer, description);

  Header header{.formatVersion = kModuleFormatVersion, .abiVersion = description.abiVersion};
  kMagic.copy(header.magic, sizeof header.magic);
  std::string file = writer.assemble(header);
  sealModule(file);
  return file;
}

void sealModule(std::span<char> bytes) {
  if (bytes.size() < sizeof(Header))
    return;
  uint64_t fileBytes = bytes.size();
  std::memcpy(&bytes[offsetof(Header, fileBytes)], &fileBytes, sizeof fileBytes);
  uint64_t checksum = checksumOf({bytes.data(), bytes.size()});
  std::memcpy(&bytes[offsetof(Header, checksum)], &checksum, sizeof checksum);
}

bool looksLikeModule(std::string_view bytes) {
  // The first half only, so that a module whose line endings were converted is still one.
  return !bytes.empty() && kMagic.starts_with(bytes.substr(0, kMagic.size() / 2));
}

ModuleReadResult readModule(std::string_view bytes) {
  if (bytes.empty())
    return invalid("not a Stepwell module: it is empty");
  if (!looksLikeModule(bytes))
    return invalid("not a Stepwell module; 'stepwell compile' makes one from a program");
  std::string size = std::to_string(bytes.size());
  if (bytes.size() < sizeof(Header))
    return invalid("the module is cut short: it has " + size + " of its header's " +
                   std::to_string(sizeof(Header)) + " bytes");
  if (!bytes.starts_with(kMagic))
    return invalid("the module is damaged: its first bytes are changed, as by a copy in text mode");

  Header header;
  std::memcpy(&header, bytes.data(), sizeof header);
  if (bytes.size() != header.fileBytes)
    return invalid(std::string("the module is ") +
                   (bytes.size() < header.fileBytes ? "cut short or damaged" : "damaged") +
                   ": it has " + size + " bytes, but its header says " +
                   std::to_string(header.fileBytes));
  if (header.checksum != checksumOf(bytes))
    return invalid("the module is damaged: its checksum does not match its contents");
  if (header.formatVersion > kModuleFormatVersion)
    return tooNew("format version", header.formatVersion, kModuleFormatVersion);
  if (header.abiVersion > abi::kVersion)
    return tooNew("ABI version", header.abiVersion, abi::kVersion);

  ModuleDescription description{.abiVersion = header.abiVersion};
  DirectoryReader reader(bytes);
  reader.require(header.formatVersion != 0 && header.abiVersion != 0, "a version is zero");
  transfer(reader, description);
  if (reader.unknownType != 0)
    return tooNew("element type", reader.unknownType, std::size(kElementTypes));
  for (const FunctionSignature &function : description.functions) {
    checkValues(reader, function.arguments);
    checkValues(reader, function.results);
  }
  reader.require(!description.variants.empty(), "it has no variants");
  if (!reader.fault.empty())
    return invalid("the module is damaged: " + std::string(reader.fault));
  return {.description = std::move(description)};
}

} // namespace stepwell
