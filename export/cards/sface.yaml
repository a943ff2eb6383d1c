title: SFace (Zhong et al., 2021), OpenCV's file; accuracy not measured by facesieve
task: embed
licence: Apache-2.0
weights:
  - file: face_recognition_sface_2021dec.onnx
    sha256: 0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79
    url: https://huggingface.co/opencv/face_recognition_sface/resolve/main/face_recognition_sface_2021dec.onnx
importer: onnx_folded
input: {size: [112, 112]}
decision:
  threshold: 0.363
  source: the publisher's, from OpenCV's documentation, for LFW
