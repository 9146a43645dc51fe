add_compile_options(-O1)

add_executable(fuzz_seeds Seeds.cpp)
target_link_libraries(fuzz_seeds PRIVATE stepwell_tools)

# libFuzzer adds to its corpus, so each run starts from a fresh one, and is the same as the last.
set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus)
add_test(NAME fuzz.seeds COMMAND fuzz_seeds ${corpus})
set_tests_properties(fuzz.seeds PROPERTIES LABELS fuzz FIXTURES_SETUP fuzz_corpus)

function(add_fuzzer name source runs)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE stepwell_tools)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)

  set(command fuzz_${name} ${corpus}/${name} -reload=0 -timeout=60 -malloc_limit_mb=256)
  add_test(NAME fuzz.${name} COMMAND ${command} -seed=1 -runs=${runs})
  add_test(NAME fuzz.${name}.long COMMAND ${command} -seed=2 -runs=${runs}0)
  set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz FIXTURES_REQUIRED fuzz_corpus)
  set_tests_properties(fuzz.${name}.long PROPERTIES
    LABELS "fuzz;long" FIXTURES_REQUIRED fuzz_corpus DEPENDS fuzz.${name})
endfunction()

add_fuzzer(values FuzzValues.cpp 30000)
add_fuzzer(npy FuzzNpy.cpp 50000)
add_fuzzer(module FuzzModule.cpp 50000)
add_fuzzer(safetensors FuzzSafetensors.cpp 30000)
