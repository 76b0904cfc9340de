import os
from importlib.util import find_spec

import cv2
import matplotlib
import pytest
from hypothesis import HealthCheck, settings

import topscv_sim as ts
from support.shared import require
from topscv_sim.planning.simulation.choosing import Chooser

matplotlib.use("Agg")

# "Equal to OpenCV" means its own code: Intel's IPP gives other pixels for some calls.
cv2.ipp.setUseIPP(False)
cv2.setNumThreads(1)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# No test reads or writes the stored results of whoever runs it.
os.environ["TOPSCV_SIM_CACHE"] = "off"


def pytest_configure(config):
    """Compile once, before any worker starts, so that every test of a scenario runs compiled."""
    if not hasattr(config, "workerinput"):
        Chooser("compiled").expect(0)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except ts.MissingExtraError:
        require(find_spec("onnxruntime"), "ONNX Runtime has no build for this Python")
        raise
