title: NVIDIA GTX 1070
kind: gpu
device: GTX 1070
specification:
  architecture: Pascal
  cores: 1920
  video_memory_gb: 8
  bandwidth_gb_s: 256
  clock_mhz: 1506
  memory_gb: 32
  computer: desktop
compute_capability: 6.1
backend: tensorrt
precision: fp32
published:
  credit: Chaves et al., Sensors 20(16), 4491 (2020), Tables 5 and 7
  seconds_per_image:
    wider:
      mtcnn: {100: 0.123, 75: 0.079, 50: 0.046, 25: 0.023}
      pyramidbox: {100: 0.268, 75: 0.169, 50: 0.095, 25: 0.046}
      dsfd: {100: 0.320, 75: 0.201, 50: 0.111, 25: 0.063}
    ufdd:
      mtcnn: {100: 0.111, 75: 0.073, 50: 0.042, 25: 0.022}
      pyramidbox: {100: 0.249, 75: 0.162, 50: 0.092, 25: 0.045}
      dsfd: {100: 0.311, 75: 0.196, 50: 0.110, 25: 0.063}
