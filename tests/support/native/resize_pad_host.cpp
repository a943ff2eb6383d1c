// The CUDA kernel's work, done by the host.
#include "resize_pad.h"

extern "C" void resize_pad_host(const uint8_t* packed, uint8_t* batch, int canvas_width,
                                int canvas_height, int count) {
  for (int index = 0; index < count; ++index)
    for (int y = 0; y < canvas_height; ++y)
      for (int x = 0; x < canvas_width; ++x)
        resize_pad_pixel(packed, batch, canvas_width, canvas_height, index, x, y);
}
