"""Files that are generated from the code and checked in."""

import os


def assert_current(file, expected):
    if os.environ.get("UPDATE_SNAPSHOTS"):
        file.write_text(expected)
    assert file.read_text() == expected, f"{file.name} is out of date: run `make snapshots`"
