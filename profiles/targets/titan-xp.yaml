title: NVIDIA TITAN Xp
kind: gpu
device: TITAN Xp
specification:
  architecture: Pascal
  cores: 3840
  video_memory_gb: 12
  bandwidth_gb_s: 547.7
  clock_mhz: 1404
  memory_gb: 128
  computer: desktop
compute_capability: 6.1
backend: tensorrt
precision: fp32
published:
  credit: Chaves et al., Sensors 20(16), 4491 (2020), Tables 5 and 7
  seconds_per_image:
    wider:
      mtcnn: {100: 0.141, 75: 0.091, 50: 0.054, 25: 0.031}
      pyramidbox: {100: 0.206, 75: 0.140, 50: 0.093, 25: 0.055}
      dsfd: {100: 0.278, 75: 0.181, 50: 0.110, 25: 0.066}
    ufdd:
      mtcnn: {100: 0.130, 75: 0.086, 50: 0.050, 25: 0.030}
      pyramidbox: {100: 0.196, 75: 0.136, 50: 0.092, 25: 0.056}
      dsfd: {100: 0.276, 75: 0.179, 50: 0.110, 25: 0.068}
