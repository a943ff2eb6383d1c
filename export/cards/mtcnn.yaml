title: MTCNN (Zhang et al., 2016), from the mtcnn package
licence: MIT
weights:
  - file: assets/weights
    package: mtcnn
    sha256: 5b83c4443d63603b0b1524bbb1bc6425b4e3112a2924b97a13ae3f041de7c63e
importer: mtcnn
input: {mean: 127.5, scale: 0.0078125}
decoder: mtcnn
smallest_face: 14
threshold: 0.7
hint: 0.1
nms: 0.7
options: {min_size: 20}
option_limits: {min_size: [6, 10000]}
weighing:
  bias: -0.34
  proposal: 0.21
  best: 0.18
  study: 0.53
  second: 0.17
  dim: 0.8
  turned: -0.7
  probe: -0.5
  tiny: 0.0
  odd_size: -2.04
