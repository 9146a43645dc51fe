# Checks that the shared runtime is small, exports only the C API and needs only system libraries.
# Takes LIBRARY, NM and READELF.

file(SIZE ${LIBRARY} bytes)
if(bytes GREATER_EQUAL 2097152)
  message(SEND_ERROR "the library has ${bytes} bytes, which is not under 2 MiB")
endif()

function(require_only pattern allowed)
  execute_process(COMMAND ${ARGN} ${LIBRARY} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "${pattern}" found "${text}")
  if(NOT found)
    message(SEND_ERROR "nothing matches ${pattern} in:\n${text}")
  endif()
  list(FILTER found EXCLUDE REGEX "${allowed}")
  if(found)
    message(SEND_ERROR "unexpected in the library: ${found}")
  endif()
endfunction()

require_only("[^\n]+" " sw_[a-z_]+$" ${NM} --dynamic --defined-only)
require_only("Shared library: [^\n]+" "(lib(c|m|gcc_s|stdc[+][+])[.]so|ld-linux)" ${READELF} -d)
