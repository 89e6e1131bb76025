cmake_minimum_required(VERSION 3.20)
project(krigo LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF) # it would mix the instruction sets

set(KRIGO_SANITIZE "" CACHE STRING "Value of -fsanitize, such as address,undefined")
set(KRIGO_SANITIZE_ISA "" CACHE STRING "The one engine to sanitise; the others then build quickly")
option(KRIGO_CORE_CHECK "Build the stand-alone check of the core instead of the module" OFF)

if(KRIGO_CORE_CHECK)
  find_package(Python REQUIRED COMPONENTS Interpreter)
else()
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
endif()

find_package(Threads REQUIRED)
find_package(xsimd 14 CONFIG QUIET)
if(NOT xsimd_FOUND) # its headers also ship in the pythran package
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "from importlib.util import find_spec; print(find_spec('pythran').submodule_search_locations[0])"
    OUTPUT_VARIABLE xsimd_INCLUDE_DIRS OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()

include_directories(cpp)
include_directories(SYSTEM "${xsimd_INCLUDE_DIRS}")
# Every fused multiply-add is written out, so that scalar and vector code round alike.
if(MSVC)
  add_compile_options(/fp:precise /bigobj /permissive- /Zc:preprocessor /utf-8)
  add_compile_definitions(NOMINMAX _CRT_SECURE_NO_WARNINGS
                          _DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR) # an older runtime may be loaded
  set(AVX2 /arch:AVX2)
  set(AVX512 /arch:AVX512)
else()
  add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno)
  set(AVX2 -mavx2 -mfma)
  set(AVX512 ${AVX2} -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512
      # GCC 12 warns about the deliberately undefined vectors in its own intrinsics.
      $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized> $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endif()
if(MINGW) # GCC cannot align the stack of Windows for AVX
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wa,-muse-unaligned-vector-move>)
  add_link_options(-static)
endif()
if(KRIGO_SANITIZE)
  # Checks of every pointer and scope would keep the micro-kernel's registers in memory, at a hundred
  # times the cost. AddressSanitizer still checks each access.
  add_compile_options(-fsanitize=${KRIGO_SANITIZE} -fno-sanitize-recover=all -O2 -g1
                      -fno-sanitize=null,alignment,object-size,pointer-overflow
                      -fno-sanitize-address-use-after-scope)
  add_link_options(-fsanitize=${KRIGO_SANITIZE})
endif()

add_library(portable OBJECT cpp/platform/cores.cpp cpp/platform/memory.cpp cpp/platform/span.cpp
                            cpp/platform/threads.cpp cpp/model/crowd.cpp cpp/model/improvement.cpp
                            cpp/model/mixture.cpp cpp/model/trend.cpp
                            cpp/optimize/prior.cpp cpp/engine/dispatch.cpp)
set(CORE $<TARGET_OBJECTS:portable>)

function(add_engine isa)
  add_library(${isa} OBJECT cpp/engine/instance.cpp)
  target_compile_definitions(${isa} PRIVATE KRIGO_ISA=${isa} KRIGO_ISA_NAME="${isa}"
                                            KRIGO_ENGINE=${isa}_engine)
  target_compile_options(${isa} PRIVATE ${ARGN} $<$<CXX_COMPILER_ID:GNU>:-fwhole-program>)
  if(KRIGO_SANITIZE_ISA AND NOT KRIGO_SANITIZE_ISA STREQUAL isa)
    target_compile_options(${isa} PRIVATE -O0 -fno-sanitize=all)
  endif()
  set(CORE ${CORE} $<TARGET_OBJECTS:${isa}> PARENT_SCOPE)
endfunction()

# Of an inline function that several objects have, such as a member of std::vector, the linker
# keeps the first copy. -fwhole-program makes each engine's copies its own. For compilers without
# it, the callers are linked first and then the sets, the oldest first.
add_engine(baseline)
include(CheckCXXSourceCompiles)
set(CMAKE_REQUIRED_INCLUDES "${PROJECT_SOURCE_DIR}/cpp")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
check_cxx_source_compiles("#include <platform/system.hpp>\nint x86 = KRIGO_X86;" TARGET_IS_X86)
if(TARGET_IS_X86)
  add_engine(avx2 ${AVX2})
  add_engine(avx512 ${AVX512})
endif()

# Appends to DEVICE_SOURCES a string of these files' text, which NVRTC compiles at run time.
function(add_device_source name)
  set(source "constexpr const char* ${name} =\n")
  foreach(file IN ITEMS device/prelude.cuh platform/view.hpp ${ARGN})
    file(READ cpp/${file} text)
    string(REGEX REPLACE "#(include|pragma once)[^\n]*" "" text "${text}")
    string(APPEND source "R\"cuda(#line 1 \"${file}\"\n${text})cuda\"\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cpp/${file})
  endforeach()
  set(DEVICE_SOURCES "${DEVICE_SOURCES}${source};\n" PARENT_SCOPE)
endfunction()

add_device_source(covariance_source kernel/families.hpp device/covariance.cuh)
add_device_source(rows_source kernel/bend.hpp kernel/features.hpp model/monomial.hpp model/normal.hpp
                  model/transform.hpp model/mixture_row.hpp device/rows.cuh)
file(CONFIGURE OUTPUT generated/device_sources.inc CONTENT "@DEVICE_SOURCES@" @ONLY)

if(KRIGO_CORE_CHECK)
  add_library(callers OBJECT tests/native/core_check.cpp)
  add_executable(core_check $<TARGET_OBJECTS:callers> ${CORE})
  target_link_libraries(core_check PRIVATE Threads::Threads)
else()
  file(GLOB BINDINGS CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  add_library(callers OBJECT ${BINDINGS})
  if(NOT CMAKE_EXPORT_COMPILE_COMMANDS) # pybind11's headers take longer than the files themselves
    set_target_properties(callers PROPERTIES UNITY_BUILD ON)
  endif()
  target_include_directories(callers PRIVATE "${PROJECT_BINARY_DIR}/generated")
  target_link_libraries(callers PRIVATE pybind11::module)
  pybind11_add_module(_core NO_EXTRAS $<TARGET_OBJECTS:callers> ${CORE})
  target_link_libraries(_core PRIVATE Threads::Threads)
  install(TARGETS _core DESTINATION krigo)
endif()
