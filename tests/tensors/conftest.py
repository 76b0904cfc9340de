import importlib.util

import pytest

import topscv_sim as ts
from support.shared import ROOT, require
from topscv_sim.formats.document import read_document


@pytest.fixture(scope="session")
def gcu3():
    """As a dict, because reading the YAML would take most of each test's time."""
    return read_document(ROOT / "backends/profiles/gcu3.yaml", ts.Error).data


@pytest.fixture
def dev(gcu3):
    return ts.Device(gcu3)


@pytest.fixture
def dry(gcu3):
    """For shapes that no test machine could hold."""
    return ts.Device(gcu3 | {"memory": None}, pixels=False)


@pytest.fixture(scope="session")
def torch():
    require(importlib.util.find_spec("torch"), "PyTorch is not installed")
    import torch

    torch.set_num_threads(1)
    return torch
