// One allocation: its bytes, and which of their bits are undefined.

#ifndef STEPWELL_SIMULATOR_INTERPRETER_BUFFER_H
#define STEPWELL_SIMULATOR_INTERPRETER_BUFFER_H

#include "simulator/Interpreter/Fault.h"

#include "llvm/ADT/IntrusiveRefCntPtr.h"

#include <memory>

namespace stepwell::sim {

class Buffer;
class RaceDetector;
using BufferRef = llvm::IntrusiveRefCntPtr<Buffer>;

class Buffer : public llvm::RefCountedBase<Buffer> {
public:
  enum class Contents : uint8_t { Undefined, Zeros };
  static BufferRef allocate(int64_t size, Contents contents = Contents::Undefined);
  /// Read-only, and not copied: the bytes must last as long as `owner`, or as the buffer.
  static BufferRef borrow(StringRef bytes, std::shared_ptr<const void> owner = nullptr);

  Buffer(const Buffer &) = delete;
  Buffer &operator=(const Buffer &) = delete;
  ~Buffer();

  /// Any later access is a fault that names `op`, and so is a second call.
  void free(Operation *op);
  /// Throws unless the bits from `first` up to `end` may be read, or written.
  void checkAccess(int64_t first, int64_t end, bool isWrite) const {
    if (first < 0 || end > 8 * size || freedBy || (isWrite && isReadOnly)) [[unlikely]]
      refuse(first, end);
  }

  uint8_t *bytes = nullptr;
  /// A bit for each bit of `bytes`.
  uint8_t *undefined = nullptr;
  int64_t size = 0;
  bool isReadOnly = false;
  /// Whether each workgroup has its own, even if the IR allocates it outside their grid.
  bool isPerWorkgroup = false;
  /// Set while the threads of a team share it.
  RaceDetector *races = nullptr;
  /// The op that allocated it, if a program did so explicitly.
  Operation *madeBy = nullptr;
  Operation *freedBy = nullptr;

  /// For Iterations.cpp: when it was made, and when each unit of `stampedBits` was last written.
  uint64_t birth = 0;
  std::vector<uint32_t> stamps;
  int64_t stampedBits = 0;

private:
  Buffer();
  [[noreturn]] void refuse(int64_t first, int64_t end) const;
  void releaseStorage();

  void *storage = nullptr;
  int64_t storageBytes = 0;
  std::shared_ptr<const void> owner;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_INTERPRETER_BUFFER_H
