// Runs the compiler's own designs: as ops in a kernel, and as the text in a module.

#include "simulator/Npu/Compiled.h"

#include "compiler/Compilation.h"
#include "compiler/Dialect/Aie/Aie.h"
#include "compiler/Dialect/Npu.h"
#include "simulator/Npu/Npu.h"
#include "simulator/Ops/Ops.h"

#include "mlir/Parser/Parser.h"

namespace stepwell::sim {

static Operation *findSequence(Operation *device, size_t arguments) {
  SmallVector<Operation *> sequences = npu::listSequences(device);
  auto isBuffer = [](Type type) {
    return isa<MemRefType>(type) && cast<MemRefType>(type).hasStaticShape();
  };
  if (sequences.size() != 1 || arguments == 0 ||
      sequences[0]->getRegion(0).getNumArguments() != arguments ||
      !llvm::all_of(sequences[0]->getRegion(0).getArgumentTypes(), isBuffer))
    illegal("a kernel's design must have one sequence, which takes the kernel's buffers");
  return sequences[0];
}

/// `getBuffer` gives the bytes of each argument, as an array of that type.
static void runText(StringRef text, size_t count, MLIRContext *context, const Options &options,
                    function_ref<Array(size_t, MemRefType)> getBuffer) {
  ScopedDiagnosticHandler silence(context, [](Diagnostic &) { return success(); });
  auto module = parseSourceString<ModuleOp>(text, context, "the design");
  if (!module || !llvm::hasSingleElement(module->getOps<aie::DeviceOp>()))
    illegal("a kernel's design cannot be read");
  Operation *sequence = findSequence(*module->getOps<aie::DeviceOp>().begin(), count);
  std::vector<Datum> arguments;
  for (auto [i, type] : llvm::enumerate(sequence->getRegion(0).getArgumentTypes()))
    arguments.push_back({.array = getBuffer(i, cast<MemRefType>(type))});
  Program program(*module);
  Machine machine(program, options);
  try {
    npu::runDesign(machine, sequence, arguments);
  } catch (const Fault &fault) {
    // Its op is about to be destroyed.
    throw Fault(fault.kind, fault.describe());
  }
}

Status npu::runCompiledDesign(std::string_view text, std::span<void *const> buffers,
                              Context &context, uint64_t stepLimit) {
  MLIRContext mlir(MLIRContext::Threading::DISABLED);
  prepareContext(mlir);
  Options options;
  options.stepLimit = stepLimit ? stepLimit : kDefaultStepLimit;
  options.npu = &context;
  Array result;
  try {
    runText(text, buffers.size(), &mlir, options, [&](size_t i, MemRefType type) {
      Element element = Element::in(type);
      if (i + 1 == buffers.size())
        return result = Array::allocate(element, type.getShape());
      StringRef bytes(static_cast<const char *>(buffers[i]),
                      element.bytesFor(type.getNumElements()));
      return Array::over(Buffer::borrow(bytes), 0, element, type.getShape());
    });
    if (std::optional<Sizes> index = result.findUndefined(); index && context.whyUnknown.empty())
      illegal("a design has left its result undefined, at index " + formatIndices(*index));
  } catch (const Fault &fault) {
    return {SW_PROGRAM_ERROR, fault.describe()};
  }
  std::memcpy(buffers.back(), result.buffer->bytes, result.buffer->size);
  return {};
}

void addDesignRules(Rules &rules) {
  rules.add([](Translator &t, sw::DesignOp op) {
    t.emit([sequence = findSequence(&op.getBody()->front(), op.getNumOperands()),
            buffers = t.slots(op.getBuffers())](Frame &f) {
      std::vector<Datum> arguments;
      for (const Slot &buffer : buffers)
        arguments.push_back(f.get(buffer));
      npu::runDesign(f.machine, sequence, arguments);
    });
  });
  rules.add([](Translator &t, sw::RunDesignOp op) {
    t.emit([op, buffers = t.slots(op.getBuffers())](Frame &f) mutable {
      runText(op.getText(), buffers.size(), op.getContext(), f.machine.options,
              [&](size_t i, MemRefType type) {
                return f[buffers[i].array].view(Element::in(type), 0, type.getShape());
              });
    });
  });
}

} // namespace stepwell::sim
