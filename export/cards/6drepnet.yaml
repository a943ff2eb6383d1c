title: 6DRepNet head pose (Hempel et al., 2022); accuracy not measured by facesieve
task: pose
licence: MIT code; trained on 300W-LP, which is for research only
commercial: false
weights:
  - file: 6DRepNet_300W_LP_AFLW2000.pth
    page: https://cloud.ovgu.de/s/Q67RnLDy6JKLRWm/download/6DRepNet_300W_LP_AFLW2000.pth
importer: repnet
input:
  mean: [123.675, 116.28, 103.53]
  scale: [0.01712475, 0.01750700, 0.01742919]
  size: [224, 224]
  batch: 4
