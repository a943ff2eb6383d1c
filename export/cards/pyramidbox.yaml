title: PyramidBox, VGG16 (Tang et al., 2018; yxlijun's re-implementation)
licence: none stated
commercial: false
weights:
  - file: pyramidbox.pth
    page: https://pan.baidu.com/s/1VtzgB9srkJY4SUtVM3n8tw
importer: pyramidbox
input: {mean: [123, 117, 104]}
anchors:
  levels:
    - {stride: 4, sizes: [16]}
    - {stride: 8, sizes: [32]}
    - {stride: 16, sizes: [64]}
    - {stride: 32, sizes: [128]}
    - {stride: 64, sizes: [256]}
    - {stride: 128, sizes: [512]}
  score: softmax-logits
threshold: 0.4  # the publisher's; not tuned here
nms: 0.3
smallest_face: 10
