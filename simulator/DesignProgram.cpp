#include "simulator/DesignProgram.h"

#include "compiler/Diagnostics.h"
#include "compiler/Dialect/Aie/Aie.h"
#include "compiler/Dialect/ElementTypes.h"
#include "compiler/HAL/Serialize.h"
#include "compiler/Input/Reader.h"
#include "compiler/Input/Tokens.h"
#include "simulator/Npu/Chip.h"
#include "simulator/Npu/Npu.h"
#include "simulator/SimulatedProgram.h"

namespace stepwell::sim {

bool isDesignText(std::string_view source) {
  // A program shows itself within a few tokens, so a large one is not read to its end.
  Tokens tokens(source);
  for (StringRef token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (token.trim('"') == "aie.device")
      return true;
    if (token == "tensor" || token.front() == '\0' ||
        llvm::is_contained({"sw", "linalg", "hal", "util", "ml_program"}, token.split('.').first))
      return false;
  }
  return false;
}

namespace {

class DesignProgram : public SimulatedProgram {
public:
  explicit DesignProgram(const ReferenceOptions &given) : SimulatedProgram(given) {
    options.npu = given.npu;
  }

  LogicalResult read(StringRef source, StringRef name, StringRef target, std::string &diagnostics) {
    DiagnosticCollector collector(&context, sources, diagnostics);
    module = readProgram(source, name, sources, &context);
    if (!module)
      return failure();
    SmallVector<Operation *> sequences;
    for (auto device : module->getOps<aie::DeviceOp>()) {
      std::optional<npu::Chip> chip = npu::Chip::find(device.getChip());
      if (chip && !target.empty() && target != "npu" && target != ("npu:" + chip->family).str())
        return emitError(device.getLoc()) << "this design is for " << device.getChip()
                                          << ", not for " << target << "; leave out --target";
      sequences.append(npu::listSequences(device));
    }
    if (sequences.empty())
      return emitError(UnknownLoc::get(&context))
             << name << " has no 'aie.device' with a runtime sequence, so there is nothing to run";
    try {
      for (Operation *sequence : sequences)
        addEntry(sequence, chooseName(sequence, sequences));
    } catch (const Fault &fault) {
      return emitError(UnknownLoc::get(&context)) << fault.describe();
    }
    return success();
  }

  LogicalResult readKernels(StringRef source, StringRef name, std::string &diagnostics) {
    DiagnosticCollector collector(&context, kernelSources, diagnostics);
    kernels = readProgram(source, name, kernelSources, &context);
    options.npu->kernels = kernels.get();
    return success(!!kernels);
  }

  Status addParameters(const std::string &, const std::string &) override {
    return {SW_PROGRAM_ERROR, "a design for the NPU takes no --parameters"};
  }

  Caller open(size_t function) override {
    return [this, function](std::span<const sw_input> inputs,
                            std::vector<HostTensor> &results) -> Status {
      Program program(*module);
      Machine machine(program, options);
      return reportFaults(machine,
                          [&] { return call(machine, entries[function], inputs, results); });
    };
  }

private:
  struct Entry {
    Operation *sequence;
    const Signature *signature;
  };

  /// Its own, or where that is not enough "device:sequence", or else with its number.
  static std::string chooseName(Operation *sequence, ArrayRef<Operation *> all) {
    auto getFullName = [](Operation *op) {
      return (cast<aie::DeviceOp>(op->getParentOp()).getLabel().value_or("main") + ":" +
              npu::getSequenceName(op))
          .str();
    };
    StringRef own = npu::getSequenceName(sequence);
    if (llvm::count(llvm::map_range(all, npu::getSequenceName), own) == 1)
      return own.str();
    std::string full = getFullName(sequence);
    if (llvm::count(llvm::map_range(all, getFullName), full) == 1)
      return full;
    return full + ":" + std::to_string(llvm::find(all, sequence) - all.begin());
  }

  void addEntry(Operation *sequence, std::string name) {
    std::vector<Port> inputs, results;
    for (BlockArgument argument : sequence->getRegion(0).getArguments()) {
      auto named = dyn_cast<NameLoc>(argument.getLoc());
      auto memref = dyn_cast<MemRefType>(argument.getType());
      if (!isSupportedElementType(memref ? memref.getElementType() : argument.getType()) ||
          (memref && (!memref.hasStaticShape() || !memref.getLayout().isIdentity())))
        unsupported(describeLocation(argument.getLoc()) +
                    ": a sequence takes scalars, and dense memrefs of static shape, but not " +
                    formatType(argument.getType()));
      inputs.push_back({named ? named.getName().str() : "", getPortType(argument)});
      if (memref)
        results.push_back(inputs.back());
    }
    entries.push_back({sequence, declare({std::move(name), describeValues(describePorts(inputs)),
                                          describeValues(describePorts(results))})});
  }

  static Status call(Machine &machine, const Entry &entry, std::span<const sw_input> inputs,
                     std::vector<HostTensor> &results) {
    std::vector<Datum> arguments;
    for (auto [i, input] : llvm::enumerate(inputs)) {
      size_t bytes = 0;
      STEPWELL_TRY(entry.signature->checkArgument(i, input, bytes));
      Type type = entry.sequence->getRegion(0).getArgument(i).getType();
      Array array = borrow(input, bytes, type);
      arguments.push_back(isa<MemRefType>(type) ? Datum{.array = array.clone()}
                                                : Datum{llvm::to_vector<2>(array.readAll())});
    }
    npu::runDesign(machine, entry.sequence, arguments);

    std::string &whyUnknown = machine.options.npu->whyUnknown;
    bool areKnown = true;
    for (auto [i, argument] : llvm::enumerate(arguments)) {
      if (!argument.array.buffer)
        continue;
      std::optional<Sizes> index = argument.array.findUndefined();
      if (index && whyUnknown.empty())
        throw Fault(Fault::Undefined,
                    describeLocation(entry.sequence->getLoc()) + ": argument " + std::to_string(i) +
                        " receives an undefined value, at index " + formatIndices(*index) +
                        ": poison, or memory of a tile that nothing has written");
      areKnown &= !index;
      results.push_back(toHostTensor(argument.array));
    }
    if (areKnown)
      whyUnknown.clear();
    return {};
  }

  llvm::SourceMgr kernelSources;
  OwningOpRef<ModuleOp> module;
  OwningOpRef<ModuleOp> kernels;
  std::vector<Entry> entries;
};

} // namespace

std::unique_ptr<ReferenceProgram> readDesigns(std::string_view source, const std::string &name,
                                              std::string_view kernels,
                                              const std::string &kernelsName,
                                              const ReferenceOptions &options,
                                              std::string &diagnostics) {
  auto program = std::make_unique<DesignProgram>(options);
  if (failed(program->read(source, name, options.target, diagnostics)) ||
      (!kernelsName.empty() && failed(program->readKernels(kernels, kernelsName, diagnostics))))
    return nullptr;
  return program;
}

} // namespace stepwell::sim
