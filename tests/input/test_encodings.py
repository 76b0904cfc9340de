"""Short files, in the encodings that editors and spreadsheets save, give back their text."""

import pytest

import topscv_sim as ts
from topscv_sim.formats.reading import decoded

SHAPES = [
    "camera,time_ms\n{0},0\n{0},40\n",
    "engine;op;variant;latency_us\nsip;infer;{0};1200\nsip;infer;{0};2310\n",
    "format: 1\nname: {0}\nextends: gcu3\n",
    "# encoding: latin-1\nformat: 1\nstages:\n  {0}:\n    ops: [host: {{time: 2ms}}]\n",
    "time_s,camera\n" + "1.5,gate\n" * 300 + "2,{0}\n",
]
CHINESE = ["东门", "摄像头", "停车场入口", "耗时(毫秒)"]
WESTERN = ["Büro", "café", "Latency (\N{MICRO SIGN}s)", "São Paulo", "Straße"]
ANY = [*CHINESE, *WESTERN, "gate", "昇腾", "カメラ", "камера", "\N{MOVIE CAMERA}"]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        *((name, ANY) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        ("gbk", CHINESE),
        ("cp1252", WESTERN),
    ],
)
def test_text_comes_back_as_it_was_saved(encoding, names):
    for text in (shape.format(name) for shape in SHAPES for name in names):
        for ending in ("\n", "\r\n"):
            assert decoded(text.replace("\n", ending).encode(encoding), "file", ts.Error) == text
