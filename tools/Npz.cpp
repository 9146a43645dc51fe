#include "tools/Npz.h"

#include "tools/Error.h"

#include <climits>
#include <cstring>
#include <dlfcn.h>
#include <zlib.h>

namespace stepwell::tools {
namespace {

constexpr std::string_view kMemberMagic = "PK\3\4";
constexpr std::string_view kEntryMagic = "PK\1\2";
constexpr std::string_view kEndMagic = "PK\5\6";
constexpr std::string_view kLongEndMagic = "PK\6\6";
/// In a field of 32 bits: the number is in the fields of zip64.
constexpr uint64_t kTooLarge = UINT32_MAX;

Error damaged() { return Error("it starts like a .npz file, but is cut off or damaged"); }

std::string_view cut(std::string_view bytes, uint64_t offset, uint64_t count) {
  if (offset > bytes.size() || count > bytes.size() - offset)
    throw damaged();
  return bytes.substr(offset, count);
}

uint64_t getNumber(std::string_view bytes, uint64_t offset, size_t width) {
  uint64_t number = 0;
  std::memcpy(&number, cut(bytes, offset, width).data(), width);
  return number;
}

/// zlib is opened only now, since `stepwell-run` must start without it.
template <typename Function>
Function *findInZlib(const char *name) {
  static void *library = dlopen("libz.so.1", RTLD_NOW);
  void *symbol = library ? dlsym(library, name) : nullptr;
  if (!symbol)
    throw Error("it is compressed, and libz.so.1 is not installed");
  return reinterpret_cast<Function *>(symbol);
}

std::string expand(std::string_view packed, uint64_t size) {
  // Deflate cannot do better.
  constexpr uint64_t kBestRatio = 1032;
  if (size / kBestRatio > packed.size())
    throw damaged();
  std::string bytes(size, '\0');
  z_stream stream{};
  if (findInZlib<decltype(inflateInit2_)>("inflateInit2_")(&stream, -MAX_WBITS, ZLIB_VERSION,
                                                           sizeof(stream)) != Z_OK)
    throw std::bad_alloc();
  stream.next_in = reinterpret_cast<Bytef *>(const_cast<char *>(packed.data()));
  stream.next_out = reinterpret_cast<Bytef *>(bytes.data());
  int status = Z_OK;
  while (status == Z_OK) {
    stream.avail_in = std::min<uint64_t>(packed.size() - stream.total_in, UINT_MAX);
    stream.avail_out = std::min<uint64_t>(size - stream.total_out, UINT_MAX);
    status = findInZlib<decltype(inflate)>("inflate")(&stream, Z_NO_FLUSH);
  }
  findInZlib<decltype(inflateEnd)>("inflateEnd")(&stream);
  if (status != Z_STREAM_END || stream.total_out != size)
    throw damaged();
  return bytes;
}

/// Reads the member that an entry of the directory describes, and moves past that entry.
NpzMember readMember(std::string_view all, uint64_t &entry) {
  std::string_view header = cut(all, entry, 46);
  std::string_view name = cut(all, entry + header.size(), getNumber(header, 28, 2));
  std::string_view extras = cut(all, entry + header.size() + name.size(), getNumber(header, 30, 2));
  entry += header.size() + name.size() + extras.size() + getNumber(header, 32, 2);

  uint64_t size = getNumber(header, 24, 4);
  uint64_t packedSize = getNumber(header, 20, 4);
  uint64_t start = getNumber(header, 42, 4);
  for (uint64_t at = 0; at < extras.size(); at += 4 + getNumber(extras, at + 2, 2)) {
    uint64_t next = at + 4;
    for (uint64_t *field : {&size, &packedSize, &start})
      if (getNumber(extras, at, 2) == 1 && *field == kTooLarge)
        *field = getNumber(extras, std::exchange(next, next + 8), 8);
  }
  std::string_view local = cut(all, start, 30);
  std::string_view packed = cut(
      all, start + local.size() + getNumber(local, 26, 2) + getNumber(local, 28, 2), packedSize);
  uint64_t method = getNumber(header, 10, 2);
  if (method != 0 && method != Z_DEFLATED)
    throw Error("its member " + quote(name) + " is compressed in a way that NumPy does not use");
  if (name.ends_with(".npy"))
    name.remove_suffix(std::strlen(".npy"));
  return {std::string(name), method == 0 ? std::string(packed) : expand(packed, size)};
}

std::vector<NpzMember> readMembers(std::string_view all) {
  size_t end = all.rfind(kEndMagic);
  if (end == std::string_view::npos)
    throw damaged();
  uint64_t entry = getNumber(all, end + 16, 4);
  if (entry == kTooLarge)
    entry = getNumber(all.substr(std::min(all.rfind(kLongEndMagic, end), all.size())), 48, 8);
  std::vector<NpzMember> members;
  while (cut(all, entry, kEntryMagic.size()) == kEntryMagic)
    members.push_back(readMember(all, entry));
  return members;
}

} // namespace

bool startsWithNpz(InputFile &file) { return file.peek(kMemberMagic.size()) == kMemberMagic; }

std::vector<NpzMember> readNpz(InputFile &file) {
  InputFile::Contents contents = file.mapToEnd();
  return withContext(quote(file.name()), [&] { return readMembers(contents.bytes); });
}

} // namespace stepwell::tools
