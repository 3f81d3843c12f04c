"""Users' names, cut to fit a plot."""

from itertools import accumulate

from rich.cells import cell_len

from causalcli.words import printable


def fitted(text: str, width: int) -> str:
    """One line of at most `width` letters. The middle goes, since like names tend to differ at an end."""
    line = " ".join(printable(text).split())
    if cell_len(line) <= width:
        return line
    start, end = (
        sum(used <= room for used in accumulate(map(cell_len, letters)))
        for letters, room in ((line, width // 2), (line[::-1], (width - 1) // 2))
    )
    return f"{line[:start]}…{line[len(line) - end :]}"
