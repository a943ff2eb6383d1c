title: Viola-Jones cascades, from OpenCV
licence: Intel License Agreement for OpenCV (BSD-style)
weights:
  - file: data
    package: cv2
importer: null
decoder: haar
threshold: 0  # the option neighbours decides; a threshold cuts further
hint: 0.5
nms: 0.3
smallest_face: 20
options: {cascades: alt2, scale_factor: 1.1, neighbours: 3, min_size: 20}
option_limits: {scale_factor: [1.01, 2], neighbours: [1, 1000], min_size: [20, 10000]}
