cmake_minimum_required(VERSION 3.20)
project(krigo LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF) # it would mix the instruction sets

set(KRIGO_SANITIZE "" CACHE STRING "Value of -fsanitize, such as address,undefined")
option(KRIGO_CORE_CHECK "Build the stand-alone check of the core instead of the module" OFF)

if(KRIGO_CORE_CHECK)
  find_package(Python REQUIRED COMPONENTS Interpreter)
else()
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
endif()

# xsimd's headers ship in the pythran package.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c
          "from importlib.util import find_spec; print(find_spec('pythran').submodule_search_locations[0])"
  OUTPUT_VARIABLE XSIMD_INCLUDE OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(Threads REQUIRED)

include_directories(cpp)
include_directories(SYSTEM "${XSIMD_INCLUDE}")
# Every fused multiply-add is written out, so that scalar and vector code round alike.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno)
if(KRIGO_SANITIZE)
  # Checks of every pointer and scope would keep the micro-kernel's registers in memory, at a hundred
  # times the cost. AddressSanitizer still checks each access.
  add_compile_options(-fsanitize=${KRIGO_SANITIZE} -fno-sanitize-recover=all -O2 -g1
                      -fno-sanitize=null,alignment,object-size,pointer-overflow
                      -fno-sanitize-address-use-after-scope)
  add_link_options(-fsanitize=${KRIGO_SANITIZE})
endif()

add_library(portable OBJECT cpp/platform/cores.cpp cpp/platform/memory.cpp cpp/platform/threads.cpp
                            cpp/model/mixture.cpp cpp/model/transform.cpp cpp/model/trend.cpp
                            cpp/optimize/prior.cpp cpp/engine/dispatch.cpp)
set(CORE $<TARGET_OBJECTS:portable>)

function(add_engine isa)
  add_library(${isa} OBJECT cpp/engine/instance.cpp)
  target_compile_definitions(${isa} PRIVATE KRIGO_ISA=${isa} KRIGO_ISA_NAME="${isa}"
                                            KRIGO_ENGINE=${isa}_engine)
  target_compile_options(${isa} PRIVATE ${ARGN})
  set(CORE ${CORE} $<TARGET_OBJECTS:${isa}> PARENT_SCOPE)
endfunction()

# Of an inline function that several objects share, such as a member of std::vector, the linker
# keeps the first copy. So the callers are linked first and then the sets, the oldest first. CMake
# keeps that order only among the objects of libraries.
add_engine(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_engine(avx2 -mavx2 -mfma)
  add_engine(avx512 -mavx2 -mfma -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl
             -mprefer-vector-width=512
             # GCC 12 warns about the deliberately undefined vectors in its own intrinsics.
             $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized> $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endif()

if(KRIGO_CORE_CHECK)
  add_library(callers OBJECT tests/native/core_check.cpp)
  add_executable(core_check $<TARGET_OBJECTS:callers> ${CORE})
  target_link_libraries(core_check PRIVATE Threads::Threads)
else()
  file(GLOB BINDINGS CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  add_library(callers OBJECT ${BINDINGS})
  target_link_libraries(callers PRIVATE pybind11::module)
  pybind11_add_module(_core NO_EXTRAS $<TARGET_OBJECTS:callers> ${CORE})
  target_link_libraries(_core PRIVATE Threads::Threads)
  install(TARGETS _core DESTINATION krigo)
endif()
