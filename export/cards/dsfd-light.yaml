title: lightDSFD (Li, 2019)
licence: MIT (the repository's; it is silent on the weights)
weights:
  - file: light_DSFD.pth
    sha256: 331f715b695ebd4c955713e51c32c7133595dbcedf982e39640bd8309b5404cd
    url: https://github.com/lijiannuist/lightDSFD/raw/5f04ab89ac08eaf69d16c96f6c9e237701f80281/weights/light_DSFD.pth
importer: dsfd_light
input: {channels: bgr, mean: [104, 117, 123]}
anchors:
  levels:
    - {stride: 4, sizes: [16]}
    - {stride: 8, sizes: [32]}
    - {stride: 16, sizes: [64]}
    - {stride: 32, sizes: [128]}
    - {stride: 64, sizes: [256]}
    - {stride: 128, sizes: [512]}
  score: softmax-logits
  aspect: 1.5
threshold: 0.5
floor: 0.16
hint: 0.3
nms: 0.3
smallest_face: 22
