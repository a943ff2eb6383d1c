title: FSA-Net head pose (Yang et al., 2019), the variance-scored network of omasaht's port
task: pose
licence: MIT code; trained on 300W-LP, which is for research only
commercial: false
weights:
  - file: fsanet-var-iter-688590.onnx
    sha256: 2877b1db98e3dc66468e90df8db4a21059facd1c3f107af91c6d4fe6476a03e1
    url: https://github.com/omasaht/headpose-fsanet-pytorch/raw/002549c981b607f722e0810d999afcde7e5aaa66/pretrained/fsanet-var-iter-688590.onnx  # the port's
input: {channels: bgr, mean: 127.5, scale: 0.0078125, size: [64, 64]}
