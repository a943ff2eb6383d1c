// Resizes and pads a batch of pictures of different sizes: a thread a pixel, a picture for each z.
#include "resize_pad.h"

extern "C" __global__ void resize_pad(const uint8_t* packed, uint8_t* batch, int canvas_width,
                                      int canvas_height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < canvas_width && y < canvas_height) {
    resize_pad_pixel(packed, batch, canvas_width, canvas_height, blockIdx.z, x, y);
  }
}
