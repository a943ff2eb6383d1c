title: Intel Xeon E5-2630
kind: cpu
device: E5-2630
specification: {base_ghz: 2.4, cores: 6, cache_mb: 15, bus_gt_s: 7.2, memory_gb: 128, computer: desktop}
backend: openvino
precision: fp32  # this processor has no AVX2, on which fast INT8 depends
threads: 12
published:
  credit: Chaves et al., Sensors 20(16), 4491 (2020), Tables 5 and 7
  seconds_per_image:
    wider:
      mtcnn: {100: 0.573, 75: 0.367, 50: 0.219, 25: 0.101}
      pyramidbox: {100: 4.658, 75: 2.810, 50: 1.414, 25: 0.500}
      dsfd: {100: 9.585, 75: 3.925, 50: 2.258, 25: 0.884}
    ufdd:
      mtcnn: {100: 0.510, 75: 0.347, 50: 0.199, 25: 0.091}
      pyramidbox: {100: 4.509, 75: 2.711, 50: 1.351, 25: 0.459}
      dsfd: {100: 7.795, 75: 4.462, 50: 2.154, 25: 0.835}
