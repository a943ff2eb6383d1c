title: NVIDIA RTX 2070
kind: gpu
device: RTX 2070
specification:
  architecture: Turing
  cores: 2304
  video_memory_gb: 6
  bandwidth_gb_s: 448
  clock_mhz: 1410
  memory_gb: 16
  computer: laptop
compute_capability: 7.5
backend: tensorrt
precision: fp16
published:
  credit: Chaves et al., Sensors 20(16), 4491 (2020), Tables 5 and 7
  seconds_per_image:
    wider:
      mtcnn: {100: 0.119, 75: 0.075, 50: 0.043, 25: 0.020}
      pyramidbox: {100: 0.493, 75: 0.271, 50: 0.129, 25: 0.046}
      dsfd: {100: 0.276, 75: 0.183, 50: 0.077, 25: 0.051}
    ufdd:
      mtcnn: {100: 0.111, 75: 0.072, 50: 0.042, 25: 0.021}
      pyramidbox: {100: 0.426, 75: 0.253, 50: 0.124, 25: 0.048}
      dsfd: {100: 0.287, 75: 0.143, 50: 0.079, 25: 0.045}
