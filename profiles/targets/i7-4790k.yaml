title: Intel Core i7-4790K
kind: cpu
device: i7-4790K
specification: {base_ghz: 4.0, cores: 4, cache_mb: 8, bus_gt_s: 5, memory_gb: 32, computer: desktop}
backend: native
precision: int8
threads: 8
published:
  credit: Chaves et al., Sensors 20(16), 4491 (2020), Tables 5 and 7
  seconds_per_image:
    wider:
      mtcnn: {100: 0.225, 75: 0.135, 50: 0.071, 25: 0.030}
      pyramidbox: {100: 5.784, 75: 3.231, 50: 1.418, 25: 0.375}
      dsfd: {100: 11.872, 75: 6.170, 50: 2.699, 25: 0.581}
    ufdd:
      mtcnn: {100: 0.206, 75: 0.124, 50: 0.064, 25: 0.027}
      pyramidbox: {100: 5.584, 75: 3.099, 50: 1.390, 25: 0.365}
      dsfd: {100: 11.253, 75: 6.417, 50: 2.557, 25: 0.550}
