title: Intel Core i7-8650U
kind: cpu
device: i7-8650U
specification: {base_ghz: 1.9, cores: 4, cache_mb: 8, bus_gt_s: 4, memory_gb: 16, computer: tablet}
backend: native
precision: int8
threads: 8
published:
  credit: Chaves et al., Sensors 20(16), 4491 (2020), Tables 5 and 7
  seconds_per_image:
    wider:
      mtcnn: {100: 0.442, 75: 0.268, 50: 0.142, 25: 0.061}
      pyramidbox: {100: 8.182, 75: 4.648, 50: 2.110, 25: 0.571}
      dsfd: {100: 17.943, 75: 10.152, 50: 4.767, 25: 1.291}
    ufdd:
      mtcnn: {100: 0.407, 75: 0.248, 50: 0.128, 25: 0.053}
      pyramidbox: {100: 7.991, 75: 4.467, 50: 2.035, 25: 0.551}
      dsfd: {100: 17.077, 75: 11.002, 50: 4.773, 25: 1.263}
