title: EfficientNet-B0 (Tan and Le, 2019), FaceX-Zoo's checkpoint; accuracy not measured by facesieve
task: embed
licence: Apache-2.0 code; trained on MS-Celeb-1M, which is for research only
commercial: false
weights:
  - file: facexzoo_efficientnet_b0.pt
    page: https://drive.google.com/drive/folders/1wR48k8h8mCryMw4NrfkBtocw_TGp2S1q
importer: efficientnet
input: {channels: bgr, mean: 127.5, scale: 0.0078125, size: [112, 112], batch: 8}
