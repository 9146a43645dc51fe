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

void transfer(auto &stream, Is<int64_t> auto &number) { stream.number(number); }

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
  stream.list(function.reads);
  stream.list(function.writes);
}

void transfer(auto &stream, Is<LateConstant> auto &constant) {
  stream.number(constant.result);
  stream.text(constant.scope);
  stream.text(constant.key);
  stream.elementType(constant.elementType);
  stream.list(constant.shape);
  stream.list(constant.packing.shape);
  stream.list(constant.packing.wide);
  stream.list(constant.packing.depth);
  stream.number(constant.packing.tile);
  stream.number(constant.packing.group);
  stream.flag(constant.isTransient);
  stream.number(constant.globalsOffset);
}

void transfer(auto &stream, Is<ModuleVariant> auto &variant) {
  stream.text(variant.target);
  stream.text(variant.device);
  stream.text(variant.architecture);
  stream.list(variant.features);
  stream.blob(variant.object, kBlobAlignment);
  stream.blob(variant.globals, kBlobAlignment);
  stream.number(variant.zeroedGlobalsBytes);
  stream.constants(variant.constants);
  stream.list(variant.lateConstants);
}

void transfer(auto &stream, Is<ModuleDescription> auto &module) {
  stream.list(module.functions);
  stream.list(module.variants);
}

class DirectoryWriter {
public:
  /// Blobs are placed from `blobsStart` on.
  DirectoryWriter(size_t blobsStart, std::span<const UnwrittenBlob *const> unwritten)
      : unwritten(unwritten), end(blobsStart) {}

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
  void blob(std::string_view bytes, size_t alignment) { place({bytes}, alignment); }
  void constants(std::string_view bytes) {
    place(unwritten.empty() ? Blob{bytes} : Blob{{}, unwritten[variants++]}, kConstantsAlignment);
  }

  size_t directoryBytes() const { return directory.size(); }

  std::string assemble(const Header &header) const {
    std::string file(end, '\0');
    std::memcpy(file.data(), &header, sizeof header);
    std::ranges::copy(directory, &file[sizeof header]);
    for (const Blob &blob : blobs) {
      if (blob.unwritten)
        blob.unwritten->write(&file[blob.offset]);
      else
        std::ranges::copy(blob.bytes, &file[blob.offset]);
    }
    return file;
  }

private:
  struct Blob {
    std::string_view bytes;
    const UnwrittenBlob *unwritten = nullptr;
    size_t offset = 0;
  };

  void place(Blob blob, size_t alignment) {
    size_t size = blob.unwritten ? blob.unwritten->bytes : blob.bytes.size();
    auto equal = std::ranges::find_if(blobs, [&](const Blob &other) {
      return other.offset % alignment == 0 && other.unwritten == blob.unwritten &&
             other.bytes == blob.bytes;
    });
    if (equal != blobs.end()) {
      blob.offset = equal->offset;
    } else if (size > 0) {
      blob.offset = (end + alignment - 1) / alignment * alignment;
      end = blob.offset + size;
      blobs.push_back(blob);
    }
    number<uint64_t>(blob.offset);
    number<uint64_t>(size);
  }

  std::span<const UnwrittenBlob *const> unwritten;
  size_t variants = 0;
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
  void constants(std::string_view &bytes) { blob(bytes, kConstantsAlignment); }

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

/// Checks what refers to the initializer's results.
void checkInitializer(DirectoryReader &reader, const ModuleDescription &module) {
  int64_t results = 0;
  for (const FunctionSignature &function : module.functions) {
    if (function.name != kInitializerName)
      continue;
    reader.require(&function == &module.functions.back(), "its initializer is not last");
    results = std::ssize(function.results);
  }
  auto isResult = [&](int64_t index) { return index >= 0 && index < results; };
  for (const FunctionSignature &function : module.functions)
    reader.require(function.reads.size() <= function.arguments.size() &&
                       function.writes.size() <= function.results.size() &&
                       std::ranges::all_of(function.reads, isResult) &&
                       std::ranges::all_of(function.writes, isResult),
                   "a function uses a global that does not exist");
  for (const ModuleVariant &variant : module.variants)
    for (const LateConstant &constant : variant.lateConstants)
      reader.require(constant.isParameter() || isResult(constant.result),
                     "a constant is a result that the initializer lacks");
}

ModuleReadResult invalid(std::string message) {
  return {.code = SW_INVALID_MODULE, .error = std::move(message)};
}

ModuleReadResult tooNew(const std::string &what, uint32_t found, const std::string &known) {
  return {.code = SW_UNSUPPORTED,
          .error = "the module is from a newer Stepwell: it has " + what + " " +
                   std::to_string(found) + ", and this runtime " + known +
                   "; upgrade the runtime or compile the program again"};
}

} // namespace

std::string writeModule(const ModuleDescription &description,
                        std::span<const UnwrittenBlob *const> constants) {
  // Blobs follow the directory, whose size does not depend on where they are.
  DirectoryWriter measure(0, constants);
  transfer(measure, description);
  DirectoryWriter writer(sizeof(Header) + measure.directoryBytes(), constants);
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
    return tooNew("format version", header.formatVersion,
                  "knows up to " + std::to_string(kModuleFormatVersion));
  if (header.abiVersion > abi::kVersion)
    return tooNew("ABI version", header.abiVersion, "knows up to " + std::to_string(abi::kVersion));

  ModuleDescription description{.abiVersion = header.abiVersion};
  DirectoryReader reader(bytes);
  reader.require(header.formatVersion != 0 && header.abiVersion != 0, "a version is zero");
  transfer(reader, description);
  if (reader.unknownType != 0)
    return tooNew("element type", reader.unknownType, "does not know it");
  for (const FunctionSignature &function : description.functions) {
    checkValues(reader, function.arguments);
    checkValues(reader, function.results);
  }
  checkInitializer(reader, description);
  reader.require(!description.variants.empty(), "it has no variants");
  if (!reader.fault.empty())
    return invalid("the module is damaged: " + std::string(reader.fault));
  return {.description = std::move(description)};
}

} // namespace stepwell
