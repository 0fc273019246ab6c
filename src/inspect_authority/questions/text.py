"""Read a text file in the encodings that editors and Excel save."""

from pathlib import Path

from bs4 import UnicodeDammit


def read_text(path: Path) -> str:
    """Decode by the file's byte-order mark, or else as UTF-8, or else as Windows-1252."""
    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
