import numpy as np
from PIL import Image, ImageOps

from facesieve.engine.frame import Frame


def frames(format, stream, scale_needed, fps):
    image = ImageOps.exif_transpose(Image.open(stream)).convert("RGB")
    yield Frame(np.asarray(image), *image.size)
