title: YuNet-n (Wu, Peng and Yu, 2023)
licence: Apache-2.0
weights:
  - file: yunet_n_dynamic.onnx
    sha256: 104ee26c71d5c270ce79a6b3dced91c91013260d29a6bf18f9296c5b8c4c2b12
    url: https://github.com/ShiqiYu/libfacedetection.train/raw/0047ac24afb1a50a0c6105001c89d1b5b805dbf1/onnx/yunet_n_dynamic.onnx
importer: onnx_maps
input: {channels: bgr}
outputs:
  scores: [cls_8, cls_16, cls_32]
  objectness: [obj_8, obj_16, obj_32]
  boxes: [bbox_8, bbox_16, bbox_32]
  landmarks: [kps_8, kps_16, kps_32]
anchors:
  levels:
    - {stride: 8, sizes: [8]}
    - {stride: 16, sizes: [16]}
    - {stride: 32, sizes: [32]}
  score: two-logits
  offset: 0
  variances: [1, 1]
  landmarks: 5
threshold: 0.65
nms: 0.3
smallest_face: 10
hint: 0.07
weighing:
  bias: 0.23
  proposal: 0.23
  best: 0.08
  study: 0.3
  second: 0.11
  dim: 0.17
  turned: -0.17
  probe: -0.21
  tiny: -0.42
  odd_size: -0.55
