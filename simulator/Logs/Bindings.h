// What a kernel with no signature takes and gives: views of its bindings, placed by push constants.

#ifndef STEPWELL_SIMULATOR_LOGS_BINDINGS_H
#define STEPWELL_SIMULATOR_LOGS_BINDINGS_H

#include "simulator/Ops/IreeDispatch.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace stepwell::sim {

/// Far more than IREE's own limit.
inline constexpr uint64_t kMostPushWords = 1024;

/// What a kernel does with a binding, or a part of one.
struct BindingUse {
  void add(const BindingUse &other) {
    isReadable |= other.isReadable;
    isWritable |= other.isWritable;
    isLoaded |= other.isLoaded;
  }

  /// Whether it must have values at the start, if only so that they show where nothing is written.
  bool isReadable = false;
  bool isWritable = false;
  /// Whether an op may read those.
  bool isLoaded = false;
};

/// A tensor in a binding.
struct BindingView : BindingUse {
  int64_t getEnd() const {
    return offset + element.bytesFor(countElements(layout.getStoredSizes(sizes)));
  }

  BindingKey key;
  /// In bytes.
  int64_t offset = 0;
  Element element;
  Sizes sizes;
  BindingLayout layout;
};

/// Before IREE's `hal` phase, a kernel's bindings are arguments, numbered by their positions. Its
/// other arguments then stand for push constants, one word each.
class KernelInterface {
public:
  explicit KernelInterface(FunctionOpInterface kernel);

  /// As many as its layouts declare, or as it uses.
  size_t countPushConstants() const { return wordUses.size(); }
  /// Words that keep its assumptions, and its subspans apart. Each attempt gives other sizes.
  std::vector<uint32_t> choosePushConstants(int attempt) const;
  Folder getFolder(ArrayRef<uint32_t> words) const;
  /// By binding and offset, with equal ones merged. Throws if one has no fixed place.
  std::vector<BindingView> getViews(ArrayRef<uint32_t> words) const;
  /// The encodings of its bindings that do not say where elements lie.
  std::string describeOpenEncodings() const;

private:
  struct Subspan {
    BindingKey key;
    Value view;
    Value offset;
    ValueRange sizes;
    BindingUse use = {};
  };
  struct Role;

  void addSubspan(BindingKey key, Value view, Value offset, ValueRange sizes);
  Role findRole(size_t word) const;
  BindingView place(const Subspan &subspan, Folder &folder) const;

  std::vector<Subspan> subspans;
  std::vector<SmallVector<Value, 1>> wordUses;
};

/// One view for each binding, as a caller of a compiled dispatch sees it: docs/dispatches.md.
std::vector<BindingView> mergeViews(ArrayRef<BindingView> views);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_LOGS_BINDINGS_H
