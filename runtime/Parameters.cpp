// Maps parameter files, and checks what they hold against what a module expects.

#include "runtime/Parameters.h"

#include "runtime/ElementType.h"
#include "runtime/Signature.h"
#include "runtime/Text.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

namespace stepwell {
namespace {

std::string nameScope(const std::string &scope) {
  return scope.empty() ? "the unnamed scope" : "the scope " + quoteName(scope);
}

std::string nameParameter(const LateConstant &parameter) {
  return "the parameter " + quoteName(parameter.key) +
         (parameter.scope.empty() ? "" : " of " + nameScope(parameter.scope));
}

bool fits(const StoredTensor &stored, const LateConstant &wanted) {
  const ElementTypeInfo *given = findElementType(stored.elementType);
  const ElementTypeInfo &type = *findElementType(wanted.elementType);
  if (!given)
    return false;
  // The format has no i4 or i2, so they are saved as bytes, in any shape.
  if (size_t bytes = 0; type.isPacked() && given->isInteger() && given->bits == 8)
    return !tensorBytes(type, wanted.shape, bytes).failed() && bytes == stored.bytes.size();
  return stored.shape == wanted.shape && type.isCompatibleWith(*given);
}

} // namespace

Status Parameters::add(const std::string &scope, const std::string &path) {
  // Opening a pipe would otherwise wait for its writer.
  FileDescriptor opened(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat facts{};
  if (!opened.isOpen() || fstat(opened.get(), &facts) != 0)
    return Status::fromErrno(errno, "cannot open it");
  if (S_ISDIR(facts.st_mode))
    return {SW_INVALID_PARAMETERS, "it is a folder; give each .safetensors file in it"};
  if (!S_ISREG(facts.st_mode))
    return {SW_INVALID_PARAMETERS, "parameters are mapped, so they must be in a regular file"};

  File file{scope, path, {facts.st_dev, facts.st_ino}, std::make_shared<Mapping>()};
  if (std::ranges::any_of(files, [&](const File &other) {
        return other.scope == scope && other.identity == file.identity;
      }))
    return {};
  auto size = static_cast<size_t>(facts.st_size);
  if (size > 0)
    *file.mapping = mapFile(opened, size);
  if (size > 0 && !*file.mapping)
    return Status::fromErrno(errno, "cannot map it");
  STEPWELL_TRY(
      readSafetensors({reinterpret_cast<const char *>(file.mapping->get()), size}, file.tensors));
  files.push_back(std::move(file));
  return {};
}

Status Parameters::find(const LateConstant &wanted, HostTensor &tensor) const {
  const File *holder = nullptr;
  for (const File &file : files) {
    if (file.scope != wanted.scope || !file.tensors.contains(wanted.key))
      continue;
    if (holder)
      return {SW_INVALID_PARAMETERS,
              nameParameter(wanted) + " is in both " + holder->path + " and " + file.path};
    holder = &file;
  }
  if (!holder)
    return {SW_NOT_FOUND, explainAbsence(wanted)};

  const StoredTensor &stored = holder->tensors.at(wanted.key);
  if (!fits(stored, wanted))
    return {SW_INVALID_PARAMETERS,
            nameParameter(wanted) + " must be " + spellTensor(wanted.elementType, wanted.shape) +
                ", but " + holder->path + " holds " +
                (stored.elementType == SW_TYPE_NONE
                     ? "it as " + quoteName(stored.dtype) + ", which Stepwell does not read"
                     : spellTensor(stored.elementType, stored.shape))};
  if (wanted.elementType == SW_TYPE_I1 &&
      std::ranges::any_of(stored.bytes, [](uint8_t byte) { return byte > 1; }))
    return {SW_INVALID_PARAMETERS,
            nameParameter(wanted) + " in " + holder->path + " has a boolean that is not 0 or 1"};
  tensor = {holder->mapping, stored.bytes, wanted.shape};
  return {};
}

std::string Parameters::explainAbsence(const LateConstant &wanted) const {
  std::vector<std::string> searched;
  std::string hint;
  for (const File &file : files) {
    if (file.scope == wanted.scope)
      searched.push_back(file.path);
    else if (file.tensors.contains(wanted.key))
      hint = "; " + file.path + " has that key, but was given for " + nameScope(file.scope);
  }
  if (!searched.empty())
    return nameParameter(wanted) + " is not in " + join(searched, " or ") + hint;
  return "the module needs " + nameParameter(wanted) + hint +
         "; give its file with --parameters=" + (wanted.scope.empty() ? "" : wanted.scope + "=") +
         "FILE";
}

void Parameters::releasePages() const {
  for (const File &file : files)
    dropPages(*file.mapping);
}

} // namespace stepwell
