title: NVIDIA GTX 1050 Ti
kind: gpu
device: GTX 1050 Ti
specification:
  architecture: Pascal
  cores: 768
  video_memory_gb: 4
  bandwidth_gb_s: 112
  clock_mhz: 1290
  memory_gb: 32
  computer: desktop
compute_capability: 6.1
backend: tensorrt
precision: fp32
published:
  credit: Chaves et al., Sensors 20(16), 4491 (2020), Tables 5 and 7
  seconds_per_image:
    wider:
      mtcnn: {100: 0.116, 75: 0.073, 50: 0.042, 25: 0.020}
      pyramidbox: {100: 0.649, 75: 0.355, 50: 0.180, 25: 0.057}
      dsfd: {100: 0.648, 75: 0.371, 50: 0.171, 25: 0.078}
    ufdd:
      mtcnn: {100: 0.105, 75: 0.066, 50: 0.037, 25: 0.017}
      pyramidbox: {100: 0.608, 75: 0.347, 50: 0.184, 25: 0.063}
      dsfd: {100: 0.636, 75: 0.359, 50: 0.170, 25: 0.067}
