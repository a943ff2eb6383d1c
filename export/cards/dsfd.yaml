title: DSFD, ResNet-152 (Li et al., 2019)
licence: Tencent's, for academic research only
commercial: false
weights:
  - file: WIDERFace_DSFD_RES152.pth
    sha256: 76ea889083f2dddaa87cbaf4cff6bb70e3e34c83fb0ab8de7b2df15eaf78caf1
    url: https://huggingface.co/zixianma/mma/resolve/main/WIDERFace_DSFD_RES152.pth  # a third party's copy
  - file: WIDERFace_DSFD_RES152.pth  # Tencent's own copy, whose hash is not published
    page: https://drive.google.com/file/d/1WeXlNYsM6dMP3xQQELI-4gxhwKUQxc3-
importer: dsfd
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
  clamp: true
threshold: 0.5  # a public port's; not tuned here
nms: 0.3
smallest_face: 10
