"""The manual's fenced blocks, and the files that its reader is taken to have."""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

import matplotlib

from support.networks import tiny_classifier
from support.shared import ROOT
from support.videos import encoded_video

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_FENCED = re.compile(r"^(?:<!-- ([\w ]+): (.+?) -->\n)?```(\w*)\n((?s:.*?))^```", re.MULTILINE)


class Block(NamedTuple):
    """`mark` and `value` are those of a `<!-- mark: value -->` on the line above it."""

    mark: str
    value: str
    language: str
    text: str


def fenced(page):
    return [Block(*parts) for parts in _FENCED.findall(page.read_text(encoding="utf-8"))]


def blocks(page, language):
    return [block.text for block in fenced(page) if block.language == language]


def write_readers_files(page=None):
    """Into the current folder, with those that the page marks `<!-- file: NAME -->`."""
    shutil.copy(Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg"), "photo.jpg")
    Path("clip.mp4").write_bytes(encoded_video())
    Path("model.onnx").write_bytes(tiny_classifier())
    for block in fenced(page) if page else ():
        if block.mark == "file":
            Path(block.value).parent.mkdir(exist_ok=True)
            Path(block.value).write_text(block.text, encoding="utf-8")
