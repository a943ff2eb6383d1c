title: NVIDIA Tesla K40c
kind: gpu
device: Tesla K40c
specification:
  architecture: Kepler
  cores: 2880
  video_memory_gb: 12
  bandwidth_gb_s: 288
  clock_mhz: 745
  memory_gb: 128
  computer: desktop
compute_capability: 3.5
backend: tensorrt
precision: fp32
published:
  credit: Chaves et al., Sensors 20(16), 4491 (2020), Tables 5 and 7
  seconds_per_image:
    wider:
      mtcnn: {100: 0.200, 75: 0.126, 50: 0.069, 25: 0.035}
      pyramidbox: {100: 0.718, 75: 0.443, 50: 0.244, 25: 0.120}
      dsfd: {100: 0.829, 75: 0.500, 50: 0.268, 25: 0.132}
    ufdd:
      mtcnn: {100: 0.179, 75: 0.116, 50: 0.061, 25: 0.034}
      pyramidbox: {100: 0.676, 75: 0.424, 50: 0.237, 25: 0.117}
      dsfd: {100: 0.820, 75: 0.477, 50: 0.259, 25: 0.127}
