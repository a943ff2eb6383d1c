title: RetinaFace, MobileNet-0.25
licence: MIT
weights:
  - file: retinaface_mnet025.onnx
    sha256: 9d0bae2b602258ffa7efe3d06080ec64be0b68beb8f28878cdf6e4cc28ca29c0
input: {channels: bgr, mean: [104, 117, 123]}
outputs: {scores: [conf], boxes: [loc], landmarks: [landmarks]}
anchors:
  levels:
    - {stride: 8, sizes: [16, 32]}
    - {stride: 16, sizes: [64, 128]}
    - {stride: 32, sizes: [256, 512]}
  score: probabilities
  landmarks: 5
threshold: 0.6
nms: 0.4
smallest_face: 12
