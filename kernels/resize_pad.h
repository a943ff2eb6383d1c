// One pixel of a resized and padded picture. It compiles for the device and for the host.
#pragma once

#include <math.h>
#include <stdint.h>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__ inline
#else
#define ANYWHERE inline
#endif

// A packed batch starts with one of these for each picture. Their RGB rows follow.
struct Picture {
  int32_t offset;  // of its pixels, from the start of the batch
  int32_t source_width, source_height;
  int32_t width, height;  // after resizing; the rest of the canvas is black
};

// The two neighbours of a position on one axis, and their weights out of 2048.
struct Taps {
  int first, second, first_weight, second_weight;
};

ANYWHERE Taps taps(int position, int source_length, int length) {
  const float centre = float((position + 0.5) * source_length / length - 0.5);
  const int first = int(floorf(centre));
  const int weight = int(rintf((centre - first) * 2048));
  return {first < 0 ? 0 : first, first + 1 < source_length ? first + 1 : source_length - 1,
          2048 - weight, weight};
}

// Bilinear, in the fixed point of OpenCV's INTER_LINEAR. `batch` is NHWC.
ANYWHERE void resize_pad_pixel(const uint8_t* packed, uint8_t* batch, int canvas_width,
                               int canvas_height, int index, int x, int y) {
  const Picture picture = reinterpret_cast<const Picture*>(packed)[index];
  uint8_t* pixel = batch + 3 * ((int64_t(index) * canvas_height + y) * canvas_width + x);
  if (x >= picture.width || y >= picture.height) {
    pixel[0] = pixel[1] = pixel[2] = 0;
    return;
  }
  const Taps across = taps(x, picture.source_width, picture.width);
  const Taps down = taps(y, picture.source_height, picture.height);
  const int64_t pitch = 3 * int64_t(picture.source_width);
  const uint8_t* upper = packed + picture.offset + down.first * pitch;
  const uint8_t* lower = packed + picture.offset + down.second * pitch;
  for (int channel = 0; channel < 3; ++channel) {
    const int left = 3 * across.first + channel, right = 3 * across.second + channel;
    const int top = upper[left] * across.first_weight + upper[right] * across.second_weight;
    const int bottom = lower[left] * across.first_weight + lower[right] * across.second_weight;
    const int sum =
        (down.first_weight * (top >> 4) >> 16) + (down.second_weight * (bottom >> 4) >> 16);
    pixel[channel] = uint8_t((sum + 2) >> 2);
  }
}
