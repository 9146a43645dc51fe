#include "compiler/HAL/Shaders.h"

#include "compiler/Codegen/GPU/Shader.h"
#include "compiler/Codegen/Vulkan/Shader.h"
#include "compiler/HAL/ComputeCode.h"
#include "compiler/Target/GpuChip.h"
#include "runtime/Abi.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"

namespace stepwell {

SmallVector<Operation *> getShaders(ModuleOp variant) {
  return llvm::filter_to_vector(llvm::make_pointer_range(variant.getOps()), getShaderInfo);
}

std::vector<std::string> listNeeds(ModuleOp variant) {
  if (!isGpu(getTarget(variant))) {
    SmallVector<StringRef> features = getFeatures(getTarget(variant));
    return {features.begin(), features.end()};
  }
  if (isLlvmGpu(getFamily(getTarget(variant))))
    return listComputeNeeds(variant);
  GpuFeatures needs;
  for (Operation *shader : getShaders(variant))
    addNeeds(getShaderInfo(shader).getNeeds(), needs);
  return spellFeatures(needs);
}

static int64_t findExactSubgroup(sw::ShaderAttr info) {
  GpuFeatures needs;
  addNeeds(info.getNeeds(), needs);
  for (const CooperativeShape &shape : kCooperativeShapes)
    if (needs.*shape.field)
      return shape.lanes;
  return 0;
}

LogicalResult embedShaders(ModuleOp variant, llvm::Module &module) {
  using llvm::Constant;
  llvm::LLVMContext &context = module.getContext();
  auto *pointer = llvm::PointerType::getUnqual(context);
  auto *i64 = llvm::Type::getInt64Ty(context);
  auto define = [&](Constant *value, StringRef name = "") {
    auto *global = new llvm::GlobalVariable(module, value->getType(), /*isConstant=*/true,
                                            name.empty() ? llvm::GlobalValue::PrivateLinkage
                                                         : llvm::GlobalValue::ExternalLinkage,
                                            value, name);
    global->setAlignment(llvm::Align(8));
    return global;
  };
  auto text = [&](StringRef bytes) -> Constant * {
    return define(llvm::ConstantDataArray::getString(context, bytes));
  };
  auto number = [&](int64_t value) -> Constant * { return llvm::ConstantInt::get(i64, value); };
  auto list = [](llvm::Type *type, SmallVector<Constant *> entries) {
    entries.push_back(Constant::getNullValue(type));
    return llvm::ConstantArray::get(llvm::ArrayType::get(type, entries.size()), entries);
  };

  auto *type = llvm::StructType::get(
      context, {pointer, pointer, i64, i64, i64, i64, i64, pointer, i64, i64, pointer, i64, i64});
  static_assert(sizeof(abi::Shader) == 104);
  SmallVector<Constant *> entries;
  bool shareCode = isLlvmGpu(getFamily(getTarget(variant)));
  Constant *code = nullptr;
  Constant *codeBytes = nullptr;
  for (Operation *shader : getShaders(variant)) {
    if (!code || !shareCode) {
      FailureOr<std::string> made = shareCode
                                        ? compileComputeShaders(variant, CodeForm::SharedObject)
                                        : serializeSpirv(shader);
      if (failed(made))
        return failure();
      code = text(*made);
      codeBytes = number(std::ssize(*made));
    }
    sw::ShaderAttr info = getShaderInfo(shader);
    auto messages = llvm::map_to_vector(info.getMessages().getAsValueRange<StringAttr>(), text);
    entries.push_back(llvm::ConstantStruct::get(
        type,
        {text(info.getName()), code, codeBytes, number(info.getBuffers()), number(info.getSlots()),
         number(info.getHasRecord()), number(info.getWords()), define(list(pointer, messages)),
         number(info.getThreads()), number(info.getDynamicSharedBytes()),
         define(list(i64, llvm::map_to_vector(info.getTensorMaps(), number))),
         number(static_cast<int64_t>(info.getTensorMaps().size() * 8 / sizeof(abi::TensorMap))),
         number(findExactSubgroup(info))}));
  }
  define(list(type, entries), abi::kShadersSymbol);
  return success();
}

} // namespace stepwell
