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
hint: 0.6
nms: 0.7
options: {min_size: 20}
option_limits: {min_size: [6, 10000]}
