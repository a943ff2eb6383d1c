title: A community MobileFaceNet (Chen et al., 2018) with 128 values, converted to ONNX
task: embed
licence: none stated, so for tests only
commercial: false
weights:
  - file: mobilefacenet_112.onnx
    sha256: 77315928fb70e933148d3c625a8cc527f3598a90ae8ee30d7e81016a36b2642d
importer: onnx_folded
input: {size: [112, 112], batch: 8}
decision:  # measured by bench/verification/false_matches.py
  threshold: 0.46
  source: chosen on 4,780 FairFace pairs of strangers of one labelled race and gender; misses measured on 120 LFW pairs
  false_match_rate: 0.001
  false_non_match_rate: 0.05
  smallest_face: 42
  largest_yaw: 40
