// A module file, checked and loaded onto a device.

#ifndef STEPWELL_RUNTIME_MODULE_H
#define STEPWELL_RUNTIME_MODULE_H

#include "runtime/Driver.h"
#include "runtime/Signature.h"
#include "runtime/Weights.h"

#include <deque>

namespace stepwell {

/// Picks the variant with the most features among those that `device` can run; of equals, the
/// first. The error says why each one cannot.
Status chooseVariant(std::span<const ModuleVariant> variants, const Device &device, size_t &chosen);

/// A function as its callers see it.
struct ExportedFunction {
  /// Without the dynamic globals.
  std::unique_ptr<Signature> signature;
  /// As in `FunctionSignature`.
  std::vector<int64_t> reads;
  std::vector<int64_t> writes;
};

/// Loaded once; only its weights change afterwards. With a null device, it is only described.
class Module {
public:
  Status loadFile(Device *device, const char *path);
  /// Keeps no pointer into `bytes`.
  Status loadBytes(Device *device, std::string_view bytes);

  /// The initializer, if there is one, has the next number.
  size_t exportedCount() const { return exports.size(); }
  // These give null past the last.
  const ExportedFunction *exported(size_t index) const {
    return index < exports.size() ? &exports[index] : nullptr;
  }
  /// A function as its machine code sees it.
  const Signature *signature(size_t index) const {
    return index < signatures.size() ? signatures[index].get() : nullptr;
  }
  const sw_variant_info *variant(size_t index) const {
    return index < variants.size() ? &variants[index].info : nullptr;
  }
  Status findFunction(std::string_view name, size_t &index) const;

  // These need a device.
  abi::Function function(size_t index) const { return functions[index]; }
  const Executable &executable() const { return *kernels; }
  size_t constantCount() const { return weights.segmentCount(); }
  const DeviceBuffer &constants(size_t segment) const { return weights.segment(segment); }
  Weights weights;

private:
  /// What an `sw_variant_info` points at.
  struct Variant {
    sw_variant_info info;
    /// Without its blobs.
    ModuleVariant stored;
    std::vector<const char *> features;
  };

  void describe(FunctionSignature function);
  void describe(const ModuleVariant &variant);
  Status loadVariant(Device &device, const ModuleVariant &variant);

  /// The whole file, if it was mapped.
  Mapping file;
  std::vector<std::unique_ptr<Signature>> signatures;
  std::vector<ExportedFunction> exports;
  std::deque<Variant> variants;
  SharedObject hostCode;
  const abi::Function *functions = nullptr;
  std::unique_ptr<Executable> kernels;
};

} // namespace stepwell

#endif // STEPWELL_RUNTIME_MODULE_H
