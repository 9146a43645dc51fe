stepwell_tablegen(Passes.td "Passes.h.inc:-gen-pass-decls -name=HAL")
target_sources(stepwell_compiler PRIVATE
  LayOutData.cpp LinkVariant.cpp LowerHost.cpp Segments.cpp Serialize.cpp VerifyHal.cpp)
