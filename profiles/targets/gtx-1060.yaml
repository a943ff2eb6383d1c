title: NVIDIA GTX 1060
kind: gpu
device: GTX 1060
specification:
  architecture: Pascal
  cores: 1280
  video_memory_gb: 6
  bandwidth_gb_s: 162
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
      mtcnn: {100: 0.114, 75: 0.076, 50: 0.041, 25: 0.021}
      pyramidbox: {100: 0.359, 75: 0.225, 50: 0.117, 25: 0.050}
      dsfd: {100: 0.363, 75: 0.218, 50: 0.108, 25: 0.050}
    ufdd:
      mtcnn: {100: 0.103, 75: 0.066, 50: 0.038, 25: 0.019}
      pyramidbox: {100: 0.337, 75: 0.215, 50: 0.113, 25: 0.049}
      dsfd: {100: 0.350, 75: 0.210, 50: 0.107, 25: 0.050}
