"""The commands, run as a user runs them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

import topscv_sim as ts
from support.images import encoded, jpeg_claiming, png_with_corrupt_pixels
from support.shared import image_path

COMMAND = shutil.which("topscv-sim", path=Path(sys.executable).parent)


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return command


def test_the_demo_needs_no_input_and_uses_all_five_engines(tmp_path):
    line = [COMMAND, "demo", "--out", "new/folder"]
    result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert "assumed costs" in result.stdout
    out = tmp_path / "new/folder"
    assert cv2.imread(str(out / "timeline.png")).std() > 10
    assert json.loads((out / "trace.json").read_text())["traceEvents"]
    assert len(list(out.glob("*_contours.png"))) == 3
    tasks = pd.read_csv(out / "tasks.csv")
    assert {"vcu", "ap", "vpp", "cva", "sip"} <= set(tasks.engine)
    assert tasks.stream.nunique() == 6


def test_the_demos_pictures_equal_opencvs(run, tmp_path):
    photo = image_path("exif/Landscape_6.jpg")
    result = json.loads(run("demo", photo, "--json").stdout)
    (image,) = result["images"]
    assert (image["width"], image["height"], image["decoder"]) == (1800, 1200, "vcu")
    expected = np.zeros((640, 640, 3), np.uint8)
    expected[106:533] = cv2.resize(cv2.imread(str(photo)), (640, 427))
    assert np.array_equal(cv2.imread(str(tmp_path / image["outputs"][0])), expected)


def test_the_demo_takes_folders_and_keeps_same_named_files_apart(tmp_path):
    for seed, name in enumerate(["a/猫 1.JPG", "a/猫 1.png", "b/猫 1.jpg", "a/._junk.jpg"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(encoded(seed=seed))
    result = ts.demo([tmp_path / "a", tmp_path / "b/猫 1.jpg"], tmp_path / "out")
    pictures = {Path(image["outputs"][0]).read_bytes() for image in result["images"]}
    assert len(pictures) == len(result["images"]) == 3


def test_the_demo_never_overwrites_an_input(tmp_path):
    (tmp_path / "timeline.png").write_bytes(encoded(codec="PNG"))
    with pytest.raises(ts.Error, match="would overwrite its input"):
        ts.demo([tmp_path / "timeline.png"], tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"hello", "not a JPEG or PNG"),
        (encoded()[:-200], "truncated"),
        (jpeg_claiming(30000, 30000), "host limit"),
        (png_with_corrupt_pixels(), "corrupt"),
    ],
    ids=["missing", "empty", "text", "truncated", "huge", "corrupt"],
)
def test_a_bad_image_is_one_line_and_status_2(run, tmp_path, content, message):
    name = "[red]\x1b[2J.jpg"
    if content is not None:
        (tmp_path / name).write_bytes(content)
    result = run("demo", name)
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert message in line
    assert r"[red]\x1b[2J.jpg" in line
    assert not (tmp_path / "out").exists()


def test_a_folder_that_cannot_be_written_is_status_2(run, tmp_path):
    (tmp_path / "out").write_text("a file")
    result = run("demo")
    assert result.returncode == 2
    assert len(result.stderr.splitlines()) == 1
    assert (tmp_path / "out").read_text() == "a file"


def test_devices_shows_the_marks(run):
    printed = run("devices").stdout
    assert all(word in printed for word in ("gcu3", "published", "measured", "assumed"))
    assert json.loads(run("devices", "--json").stdout)["figures"] == ts.devices().to_dict("records")


def test_devices_prints_a_users_text_as_text(run, tmp_path):
    profile = 'format: 1\nengines: {sip: {units: {value: 1, source: "[/b] \\e[31m"}}}\n'
    (tmp_path / "mine.yaml").write_text(profile)
    assert r"[/b] \x1b[31m" in run("devices", "mine.yaml").stdout


def test_devices_refuses_a_bad_profile(run, tmp_path):
    (tmp_path / "mine.yaml").write_text("format: 1\nengine: {}\n")
    result = run("devices", "mine.yaml")
    assert result.returncode == 2
    assert result.stderr.startswith("error: mine.yaml, line 2: engine: unknown key")


def test_ops_prints_the_registry(run):
    table = json.loads(run("ops", "--json").stdout)["ops"]
    assert table["crop"] == {"vpp": "on request (uint8)", "sip": "default", "host": "on request"}
    assert set(table["decode"]) == {"vcu", "ap", "host"}
    printed = run("ops").stdout
    assert all(f"\n{op} " in printed for op in table)


def test_the_command_starts_without_the_heavy_libraries():
    code = "import sys, topscv_sim.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-I", "-c", code], text=True).split()
    assert "typer" in loaded
    assert not {"numpy", "pandas", "matplotlib", "pydantic", "PIL"} & set(loaded)
