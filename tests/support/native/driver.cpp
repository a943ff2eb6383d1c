// A stand-in for libcuda, backed by host memory, on which the real pycuda runs.
// Like the real one it refuses work from a thread that has no context.
#include <cuda.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "resize_pad.h"

namespace {
int token;  // its address serves as every handle
thread_local int depth;
std::atomic<int> live;

template <class Handle>
CUresult make(Handle* handle) {
  if (!depth) return CUDA_ERROR_INVALID_CONTEXT;
  *handle = reinterpret_cast<Handle>(&token);
  ++live;
  return CUDA_SUCCESS;
}
CUresult usable() {
  return !depth ? CUDA_ERROR_INVALID_CONTEXT
         : getenv("STAND_IN_LOST") ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
}
CUresult drop(void* memory = nullptr) {
  if (!depth) return CUDA_ERROR_INVALID_CONTEXT;
  free(memory);
  --live;
  return CUDA_SUCCESS;
}
CUresult allocate(void** memory, size_t size) {
  const char* most = getenv("STAND_IN_LARGEST");
  if (most && size > strtoull(most, nullptr, 10)) return CUDA_ERROR_OUT_OF_MEMORY;
  if (CUresult error = make(memory)) return error;
  *memory = aligned_alloc(256, size);
  return CUDA_SUCCESS;
}
CUresult copy(void* to, const void* from, size_t size) {
  memcpy(to, from, size);
  return usable();
}
template <class T>
CUresult give(T* to, T value) {
  *to = value;
  return CUDA_SUCCESS;
}
}  // namespace

extern "C" int stand_in_live_objects() { return live; }

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuGetErrorString(CUresult, const char** text) { return give(text, +"stand-in error"); }
CUresult cuDriverGetVersion(int* version) { return give(version, CUDA_VERSION); }
CUresult cuDeviceGetCount(int* count) { return give(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return give(device, ordinal); }
CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  snprintf(name, size, "Stand-in GPU");
  return CUDA_SUCCESS;
}
CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice) {
  *major = 8;
  return give(minor, 6);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  return give(context, reinterpret_cast<CUcontext>(&token));
}
CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext) { return give(&depth, depth + 1); }
CUresult cuCtxPopCurrent(CUcontext*) {
  return depth ? give(&depth, depth - 1) : CUDA_ERROR_INVALID_CONTEXT;
}
CUresult cuStreamCreate(CUstream* stream, unsigned) { return make(stream); }
CUresult cuStreamDestroy(CUstream) { return drop(); }
CUresult cuEventCreate(CUevent* event, unsigned) { return make(event); }
CUresult cuEventDestroy(CUevent) { return drop(); }
CUresult cuEventRecord(CUevent, CUstream) { return usable(); }
CUresult cuEventSynchronize(CUevent) { return usable(); }
CUresult cuMemAlloc(CUdeviceptr* address, size_t size) { return allocate((void**)address, size); }
CUresult cuMemFree(CUdeviceptr address) { return drop((void*)address); }
CUresult cuMemHostAlloc(void** memory, size_t size, unsigned) { return allocate(memory, size); }
CUresult cuMemFreeHost(void* memory) { return drop(memory); }
CUresult cuMemHostRegister(void* memory, size_t size, unsigned) {
  if ((reinterpret_cast<size_t>(memory) | size) % 4096) return CUDA_ERROR_INVALID_VALUE;
  return make(&memory);
}
CUresult cuMemHostUnregister(void*) { return drop(); }
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream) {
  return copy((void*)to, from, size);
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream) {
  return copy(to, (void*)from, size);
}
CUresult cuModuleLoadDataEx(CUmodule* module, const void*, unsigned, CUjit_option*, void** values) {
  values[1] = values[3] = nullptr;  // the lengths of its logs
  return make(module);
}
CUresult cuModuleUnload(CUmodule) { return drop(); }
CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
  if (strcmp(name, "resize_pad")) return CUDA_ERROR_NOT_FOUND;
  return give(function, reinterpret_cast<CUfunction>(&token));
}
CUresult cuFuncSetBlockShape(CUfunction, int, int, int) { return usable(); }

// Visits the threads that the launch asks for, with the arguments as pycuda packed them.
CUresult cuLaunchKernel(CUfunction, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned, unsigned, CUstream, void**,
                        void** extra) {
  struct { const uint8_t* packed; uint8_t* batch; int width, height; } given;
  if (*static_cast<size_t*>(extra[3]) != sizeof given) return CUDA_ERROR_INVALID_VALUE;
  memcpy(&given, extra[1], sizeof given);
  for (int z = 0; z < int(grid_z); ++z)
    for (int y = 0; y < int(grid_y * block_y) && y < given.height; ++y)
      for (int x = 0; x < int(grid_x * block_x) && x < given.width; ++x)
        resize_pad_pixel(given.packed, given.batch, given.width, given.height, z, x, y);
  return usable();
}
