"""Finds the images in a folder."""

from pathlib import Path

from topscv_sim.common.errors import ArgumentError, FileError

_SUFFIXES = (".jpg", ".jpeg", ".png")


def image_files(folder: Path, limit: int | None = None) -> list[Path]:
    """By name, without hidden files or subfolders. There is at least one."""
    try:
        visible = [file for file in folder.iterdir() if not file.name.startswith(".")]
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise FileError(f"cannot read the folder {str(folder)!r}: {reason}") from None
    files = sorted(file for file in visible if file.suffix.lower() in _SUFFIXES)
    if not files:
        raise ArgumentError(f"the folder {str(folder)!r} has no .jpg, .jpeg or .png file")
    if limit is not None and len(files) > limit:
        raise ArgumentError(f"{str(folder)!r} has {len(files):,} images; the limit is {limit:,}")
    return files
