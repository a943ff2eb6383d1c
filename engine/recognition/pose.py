"""Head pose. Yaw is in degrees, and positive when the nose points to the upright face's left."""

from collections.abc import Sequence

import numpy as np

from facesieve.engine.frame import Pixels
from facesieve.engine.recognition.embedder import CropNetwork, Vectors
from facesieve.export.errors import ConfigError

DEFAULT_POSE_MODELS = ("6drepnet", "fsanet")
LANDMARKS = "landmarks"  # names the estimate that needs no weights


class PoseModel(CropNetwork):
    def angles(self, heads: Sequence[Pixels]) -> Vectors:
        """Yaw, pitch and roll for each crop from `align.head`."""
        values = self.run(heads)
        if values.shape[1] == 3:
            return values
        if values.shape[1] in (6, 9):
            return euler_angles(values)
        raise ConfigError(
            f"{self.model.card.name} gives {values.shape[1]} values a face; a pose model gives "
            "3 angles, 6 values of a rotation, or its matrix"
        )


def euler_angles(rotations: Vectors) -> Vectors:
    """Yaw, pitch and roll from 3 x 3 matrices, or from their first two columns, unscaled."""
    if rotations.shape[1] == 9:
        rotations = rotations.reshape(-1, 3, 3).transpose(0, 2, 1).reshape(-1, 9)
    x = rotations[:, :3] / np.linalg.norm(rotations[:, :3], axis=1, keepdims=True)
    z = np.cross(x, rotations[:, 3:6])
    z /= np.linalg.norm(z, axis=1, keepdims=True)
    y = np.cross(z, x)
    level = np.hypot(x[:, 0], x[:, 1])
    locked = level < 1e-6  # in full profile, pitch and roll turn about one axis
    pitch = np.where(locked, np.arctan2(-z[:, 1], y[:, 1]), np.arctan2(y[:, 2], z[:, 2]))
    roll = np.where(locked, 0, np.arctan2(x[:, 1], x[:, 0]))
    angles: Vectors = np.degrees(np.stack([np.arctan2(-x[:, 2], level), pitch, roll], axis=1))
    return angles
