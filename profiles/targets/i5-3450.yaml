title: Intel Core i5-3450
kind: cpu
device: i5-3450
specification: {base_ghz: 3.1, cores: 4, cache_mb: 6, bus_gt_s: 5, memory_gb: 8, computer: desktop}
backend: openvino
precision: fp32  # this processor has no AVX2, on which fast INT8 depends
threads: 4
published:
  credit: Chaves et al., Sensors 20(16), 4491 (2020), Tables 5 and 7
  seconds_per_image:
    wider:
      mtcnn: {100: 0.333, 75: 0.203, 50: 0.113, 25: 0.051}
      pyramidbox: {100: 6.749, 75: 3.766, 50: 1.689, 25: 0.448}
      dsfd: {100: 18.211, 75: 10.017, 50: 4.429, 25: 1.053}
    ufdd:
      mtcnn: {100: 0.311, 75: 0.191, 50: 0.103, 25: 0.045}
      pyramidbox: {100: 6.525, 75: 3.655, 50: 1.629, 25: 0.438}
      dsfd: {100: 17.585, 75: 9.727, 50: 4.287, 25: 1.016}
