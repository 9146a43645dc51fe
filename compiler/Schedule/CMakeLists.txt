target_sources(stepwell_compiler PRIVATE Cpu.cpp)
