title: PyramidBox-Lite, mobile (Baidu)
licence: Apache-2.0
weights:
  - file: pyramidbox_lite_2022.nb
    sha256: 6257b662ff4b98a5fa70c4a600e1fb88ec34a4b483bacbb9151ac41d430494d7
    url: https://github.com/PaddlePaddle/Paddle-Lite-Demo/raw/3abe81daa51bd54600b0ba4a3f8f3b360a1922f1/mask_detection/assets/models/pyramidbox_lite_for_cpu/model.nb
importer: pyramidbox_lite
input: {channels: bgr, mean: [104, 117, 123], scale: 0.007843}
anchors:
  levels:
    - {stride: 8, sizes: [8, 16, 32]}
    - {stride: 16, sizes: [64, 96]}
  score: softmax-logits
  landmarks: 5
threshold: 0.8
hint: 0.6
nms: 0.3
smallest_face: 12
