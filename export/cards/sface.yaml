title: SFace (Zhong et al., 2021), OpenCV's files
task: embed
licence: Apache-2.0
weights:
  - file: face_recognition_sface_2021dec_int8bq.onnx
    sha256: fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee
    url: https://huggingface.co/opencv/face_recognition_sface/resolve/main/face_recognition_sface_2021dec_int8bq.onnx
  - file: face_recognition_sface_2021dec.onnx
    sha256: 0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79
    url: https://huggingface.co/opencv/face_recognition_sface/resolve/main/face_recognition_sface_2021dec.onnx
importer: sface
input: {size: [112, 112], batch: 8}
decision:  # measured on the small file, by bench/verification/false_matches.py
  threshold: 0.45
  source: chosen on 4,780 FairFace pairs of strangers of one labelled race and gender; misses measured on 120 LFW pairs
  false_match_rate: 0.001
  false_non_match_rate: 0.017
  smallest_face: 42  # LFW allows 28, but strangers that small match each other more often
  largest_yaw: 40
