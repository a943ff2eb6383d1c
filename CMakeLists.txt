# The optional CUDA kernel; see docs/gpus-and-clusters.md.
# Installing facesieve does not use this file.
cmake_minimum_required(VERSION 3.22)
project(facesieve_kernels LANGUAGES CXX)

set(KERNELS ${PROJECT_SOURCE_DIR}/kernels)
set(FACESIEVE_CUDA_ARCH all-major CACHE STRING "nvcc's -arch for the kernel")
option(FACESIEVE_REQUIRE_CUDA "Fail, rather than build only the host's copy, without nvcc" ON)

# pycuda loads a fat binary, which needs no CUDA library to link against.
find_program(NVCC nvcc HINTS ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
if(NVCC)
  add_custom_command(
    OUTPUT resize_pad.fatbin
    COMMAND ${NVCC} -fatbin -O3 -arch=${FACESIEVE_CUDA_ARCH} -ccbin ${CMAKE_CXX_COMPILER}
            -o resize_pad.fatbin ${KERNELS}/resize_pad.cu
    DEPENDS ${KERNELS}/resize_pad.cu ${KERNELS}/resize_pad.h
    VERBATIM)
  add_custom_target(resize_pad ALL DEPENDS resize_pad.fatbin)
elseif(FACESIEVE_REQUIRE_CUDA)
  message(FATAL_ERROR "nvcc was not found; set CUDA_PATH, or -DFACESIEVE_REQUIRE_CUDA=OFF")
endif()

include(CTest)
if(BUILD_TESTING)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_library(resize_pad_host MODULE tests/support/native/resize_pad_host.cpp)
  target_include_directories(resize_pad_host PRIVATE ${KERNELS})
  target_compile_features(resize_pad_host PRIVATE cxx_std_17)
  set_target_properties(resize_pad_host PROPERTIES WINDOWS_EXPORT_ALL_SYMBOLS ON)
  add_test(
    NAME resize_pad_matches_opencv
    COMMAND Python::Interpreter -m pytest -q tests/kernels/test_resize_pad.py
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(resize_pad_matches_opencv PROPERTIES
    ENVIRONMENT FACESIEVE_HOST_KERNEL=$<TARGET_FILE:resize_pad_host>)
endif()
