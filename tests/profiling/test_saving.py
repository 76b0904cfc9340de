import codecs
import errno
import os

import pandas as pd
import pytest

import topscv_sim as ts
from topscv_sim.formats.writing import write_atomically

MAGIC = {"png": b"\x89PNG", "SVG": b"<?xml", "Pdf": b"%PDF", "JSON": b"{", "csv": codecs.BOM_UTF8}


@pytest.mark.parametrize("suffix", MAGIC)
@pytest.mark.parametrize("empty", [False, True])
def test_every_suffix_in_any_case_into_a_new_folder(tmp_path, toy, contended, suffix, empty):
    path = tmp_path / "new" / "folder" / f"run.{suffix}"
    written = (toy().profile() if empty else contended).save(str(path))
    assert written[0] == path
    assert set(written) == set(path.parent.iterdir())
    assert all(file.read_bytes().startswith(MAGIC[suffix]) for file in written)


def test_csv_files_hold_the_tables(tmp_path, pipeline):
    written = pipeline.save(tmp_path / "v1.2.csv")
    assert [file.name for file in written] == ["v1.2.csv", "v1.2.packets.csv", "v1.2.host.csv"]
    for file, table in zip(written, (pipeline.tasks, pipeline.packets, pipeline.host), strict=True):
        read, columns = pd.read_csv(file), ["name", "start_ns", "end_ns"]
        assert list(read.columns) == list(table.columns)
        assert read[columns].to_numpy().tolist() == table[columns].to_numpy().tolist()
    units = pd.read_csv(written[1], dtype=str, keep_default_na=False)["unit_ids"]
    assert [tuple(map(int, ids.split())) for ids in units] == pipeline.packets["unit_ids"].tolist()


def test_csv_names_stay_text(tmp_path, toy):
    formulas = ["=1+1", "+1", "-1", "@A1", "\t=1", "\r=1"]
    plain = ["摄像头", 'a,"b"', "a\r=1", "a\n=1", "a=b"]
    dev = toy()
    for name in [*formulas, *plain, "\udcff"]:
        dev.stream(name=name).work("vpp", 1, name=name)
    dev.synchronize()
    tasks = pd.read_csv(dev.profile().save(tmp_path / "x.csv")[0])
    expected = [*(f"'{name}" for name in formulas), *plain, r"\udcff"]
    assert tasks["name"].tolist() == tasks["stream"].tolist() == expected


@pytest.mark.parametrize("name", ["x.htm", "x", "x.json.gz"])
def test_an_unknown_suffix_lists_the_known_ones(tmp_path, contended, name):
    with pytest.raises(ts.ArgumentError, match=".png, .svg, .pdf, .json, .csv"):
        contended.save(tmp_path / "new" / name)
    assert not list(tmp_path.iterdir())


def test_a_path_must_be_a_path(contended):
    with pytest.raises(ts.ArgumentTypeError, match="takes a path, not NoneType"):
        contended.save(None)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("folder.json", "Is a directory"), ("file/x.json", "Not a directory"), ("\0.json", "null")],
)
def test_a_path_that_cannot_be_written_names_the_cause(tmp_path, contended, name, cause):
    (tmp_path / "folder.json").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(ts.FileError, match=f"cannot write .*json.*{cause}"):
        contended.save(tmp_path / name)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["file", "folder.json"]


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), ts.FileError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_write_leaves_the_earlier_file_whole(tmp_path, error, raised):
    def write(file):
        file.write(b"half")
        raise error

    path = tmp_path / "x.png"
    path.write_bytes(b"earlier")
    with pytest.raises(raised):
        write_atomically(path, write)
    assert path.read_bytes() == b"earlier"
    assert list(tmp_path.iterdir()) == [path]


def test_a_new_file_follows_the_umask(tmp_path):
    before = os.umask(0o027)
    try:
        write_atomically(tmp_path / "x", lambda file: file.write(b"new"))
    finally:
        os.umask(before)
    assert (tmp_path / "x").stat().st_mode & 0o777 == 0o640


def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    write_atomically(link, lambda file: file.write(b"new"))
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"new", 0o600)


def test_control_characters_in_names_do_not_reach_a_csv_file(tmp_path):
    dev = ts.Device("gcu3")
    dev.stream(name="=\x1b[2J").work("sip", 1_000, name="bell\x07\x00\x9b")
    dev.synchronize()
    for file in dev.profile().save(tmp_path / "run.csv"):
        assert not set(file.read_text("utf-8-sig")) & set("\x1b\x07\x00\x9b")
    assert "bell\\x07\\x00\\x9b,work,,'=\\x1b[2J" in (tmp_path / "run.csv").read_text("utf-8-sig")
