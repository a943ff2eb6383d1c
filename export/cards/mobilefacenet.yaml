title: MobileFaceNet (Chen et al., 2018), FaceX-Zoo's checkpoint; accuracy not measured by facesieve
task: embed
licence: Apache-2.0 code; trained on MS-Celeb-1M, which is for research only
commercial: false
weights:
  - file: facexzoo_mobilefacenet.pt
    page: https://drive.google.com/drive/folders/1v8G_y4JzoVaxXGlt3iLtd6TIk0GYwA2c
importer: mobilefacenet
input: {channels: bgr, mean: 127.5, scale: 0.0078125, size: [112, 112], batch: 8}
