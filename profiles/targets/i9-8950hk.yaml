title: Intel Core i9-8950HK
kind: cpu
device: i9-8950HK
specification: {base_ghz: 2.9, cores: 6, cache_mb: 12, bus_gt_s: 8, memory_gb: 32, computer: laptop}
backend: native
precision: int8
threads: 12
published:
  credit: Chaves et al., Sensors 20(16), 4491 (2020), Tables 5 and 7
  seconds_per_image:
    wider:
      mtcnn: {100: 0.200, 75: 0.134, 50: 0.078, 25: 0.027}
      pyramidbox: {100: 4.253, 75: 2.378, 50: 1.059, 25: 0.276}
      dsfd: {100: 10.036, 75: 5.396, 50: 2.335, 25: 0.565}
    ufdd:
      mtcnn: {100: 0.184, 75: 0.119, 50: 0.066, 25: 0.028}
      pyramidbox: {100: 4.598, 75: 2.354, 50: 1.023, 25: 0.267}
      dsfd: {100: 9.425, 50: 2.253, 25: 0.525}  # 75 is misprinted as 0.376, so left out
