import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from facesieve.engine.medium import read_picture
from facesieve.engine.recognition.align import TEMPLATE
from facesieve.engine.recognition.pose import euler_angles
from facesieve.engine.recognition.quality import landmark_yaw
from facesieve.engine.recognition.verifier import Verifier
from facesieve.engine.record import Face


@pytest.mark.parametrize("angles", [(0, 0, 0), (40, -20, 10), (-75, 5, -130), (90, 30, 0)])
def test_angles_come_back_from_a_rotation(angles):
    yaw, pitch, roll = angles
    matrix = Rotation.from_euler("xyz", [pitch, yaw, roll], degrees=True).as_matrix()
    six = np.concatenate([3 * matrix[:, 0], 2 * matrix[:, 1] + matrix[:, 0]])  # not orthonormal
    for given in (matrix.ravel(), six):
        np.testing.assert_allclose(euler_angles(given[None])[0], angles, atol=1e-3)


def test_landmark_yaw_follows_the_nose_whatever_the_roll():
    def yaw(nose, turn=1):
        points = (TEMPLATE + np.array([0, 0, nose, 0, 0])) * turn
        return landmark_yaw(Face((0, 0, 1, 1), 1, [(z.real, z.imag) for z in points]))

    assert abs(yaw(0)) < 1
    assert yaw(-12) > 25 > -25 > yaw(12)
    assert yaw(-12, 3j) == pytest.approx(yaw(-12))


@pytest.mark.parametrize("model", ["fsanet", "landmarks"])
def test_profiles_are_turned_and_mirror(models, data, model):
    def yaws(kind, mirror=False):
        for path in sorted(data.glob(f"cfp/Data/Images/*/{kind}/*.jpg"))[:7]:
            frame = read_picture(path)
            frame.pixels = frame.pixels[:, ::-1].copy() if mirror else frame.pixels
            yield verifier.look(frame, "central").subject.yaw or 0

    with Verifier("sface", model, backend="onnxruntime") as verifier:
        frontal, profile = np.array(list(yaws("frontal"))), np.array(list(yaws("profile")))
        mirrored = np.array(list(yaws("profile", True)))
    assert np.median(np.abs(frontal)) < 15
    assert np.median(np.abs(profile)) > 40
    assert np.median(np.abs(profile + mirrored)) < 15
