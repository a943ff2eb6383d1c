title: NVIDIA RTX 2060
kind: gpu
device: RTX 2060
specification:
  architecture: Turing
  cores: 1920
  video_memory_gb: 6
  bandwidth_gb_s: 336
  clock_mhz: 1365
  memory_gb: 16
  computer: laptop
compute_capability: 7.5
backend: tensorrt
precision: fp16
published:
  credit: Chaves et al., Sensors 20(16), 4491 (2020), Tables 5 and 7
  seconds_per_image:
    wider:
      mtcnn: {100: 0.112, 75: 0.070, 50: 0.040, 25: 0.020}
      pyramidbox: {100: 0.492, 75: 0.279, 50: 0.129, 25: 0.045}
      dsfd: {100: 0.260, 75: 0.169, 50: 0.076, 25: 0.042}
    ufdd:
      mtcnn: {100: 0.102, 75: 0.065, 50: 0.037, 25: 0.018}
      pyramidbox: {100: 0.428, 75: 0.259, 50: 0.122, 25: 0.045}
      dsfd: {100: 0.252, 75: 0.162, 50: 0.076, 25: 0.041}
