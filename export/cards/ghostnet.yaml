title: GhostNet (Han et al., 2020), FaceX-Zoo's checkpoint; accuracy not measured by facesieve
task: embed
licence: Apache-2.0 code; trained on MS-Celeb-1M, which is for research only
commercial: false
weights:
  - file: facexzoo_ghostnet.pt
    page: https://drive.google.com/drive/folders/1DI5JpgHG4x0GQIiO0--CIzWKNGa-TxXC
importer: ghostnet
input: {channels: bgr, mean: 127.5, scale: 0.0078125, size: [112, 112], batch: 8}
