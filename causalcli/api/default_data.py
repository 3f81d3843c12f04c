"""The data of a command that was given none."""

import os
import stat
import sys
from contextlib import suppress

from causalcli.files import FilePath
from causalcli.progress import note
from causalcli.spec.model import Spec


def default_data(spec: Spec | None) -> FilePath:
    if spec is None or spec.data is None:
        return "-"
    with suppress(OSError, AttributeError):  # stdin may be closed, or no file at all
        if stat.S_ISFIFO(os.fstat(sys.stdin.fileno()).st_mode):
            note(f"reading {spec.data}, the data of {spec.file}; to read the pipe, give - as DATA")
    return spec.data
