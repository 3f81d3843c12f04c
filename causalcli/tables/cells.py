"""What the text of one cell looks like."""

import re
import unicodedata

from causalcli.expressions.values import MISSING_WORDS

EXACT_BELOW = 2.0**53  # float64 holds every whole number up to here

_NUMBER = r"[+-]?(?:[0-9]+(?:{0}[0-9]*)?|{0}[0-9]+)(?:[eE][+-]?[0-9]+)?"
_NUMBERS = {False: re.compile(_NUMBER.format(r"\.")), True: re.compile(_NUMBER.format(","))}
LEADING_ZERO = re.compile(r"^\s*[+-]?0[0-9]")
SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC)!|##+)|Err:\d{3}")
TOTAL = re.compile(
    r"""(?: (?:.{1,30}\ )? (?:sub-?)?total(?:s|e|es)? | totaux | totaal | sum | summe | suma | soma
          | gesamt\w* | insgesamt | итого | 合计 | 合計 | mean | average | overall | all )
        (?:\ \(.*|\ (?:of|for|all)\ .*|\W*)""",
    re.VERBOSE | re.IGNORECASE,
)

_DIGITS, _SIGN = r"[0-9][0-9.,'’ ]*", r"[-+−]?"
_CURRENCY = r"(?:[A-Z]{0,2}[$£¥\u20a0-\u20c0]|USD|EUR|GBP|CHF)"
# Numbers dressed for reading: the pattern, what is in the way, and the fix.
_DRESSES = [
    (rf"{_SIGN}(?i:inf|infinity|∞)", "is infinite", "correct it, or count it as missing with --na={cell}"),
    (rf"""'{_SIGN}{_DIGITS}'?|="{_SIGN}{_DIGITS}\"""", "is marked as text", "save the column as plain numbers"),
    (rf"{_SIGN}\.?{_DIGITS}%", "has a percent sign", "save the column as plain numbers"),
    (
        rf"\(?{_SIGN}(?:{_CURRENCY} ?{_SIGN}{_DIGITS}|{_DIGITS}{_CURRENCY})\)?",
        "has a currency sign",
        "save the column as plain numbers",
    ),
    (
        rf"\({_DIGITS}\)|[−–]{_DIGITS}|{_DIGITS}-",
        "marks a negative number without a plain minus sign",
        "write negative numbers like -1.5",
    ),
    (
        rf"{_SIGN}[1-9][0-9]{{0,2}}[.,][0-9]{{3}}",
        "may have a thousands separator or a decimal mark",
        "save the file with decimal points and no thousands separators",
    ),
    (
        rf"{_SIGN}[1-9][0-9]{{0,2}}(?:([.,'’ ])[0-9]{{2,3}})*[.,'’ ][0-9]{{3}}(?:[.,][0-9]+)?",
        "has a thousands separator",
        "save the column without thousands separators",
    ),
    (
        rf"{_SIGN}[0-9]*,[0-9]+",
        "has a decimal comma",
        "use decimal points; decimal commas are read only in a CSV file that has them throughout",
    ),
    (
        rf"{_SIGN}[0-9]*\.[0-9]+",
        "has a decimal point, in a file of decimal commas",
        "use one decimal mark throughout the file",
    ),
]


def tidied(cell: str) -> str:
    """Without the spaces around it, and with one form of each accent."""
    return unicodedata.normalize("NFC", cell.strip(" \x00\u200b\ufeff").strip())


def are_plain(labels: tuple[str, ...]) -> bool:
    """A quick test that no label needs tidying, looks missing or is a spreadsheet error."""
    together = "".join(labels)
    if not together.isascii() or not together.isprintable() or "#" in together:
        return False
    if " " in together and tuple(map(str.strip, labels)) != labels:
        return False
    return MISSING_WORDS.isdisjoint(labels if together.lower() == together else map(str.lower, labels))


def folded(cell: str) -> str:
    """Equal for texts that differ only in case, spacing, width of letters or form of accents."""
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split())


def number_in(cell: str, decimal_comma: bool = False) -> float | None:
    return float(cell.replace(",", ".")) if _NUMBERS[decimal_comma].fullmatch(cell) else None


def dress_of(cell: str) -> tuple[str, str] | None:
    """For a number that is not written plainly: what is wrong with it, and the fix."""
    plain = unicodedata.normalize("NFKC", cell)
    if len(plain) > 40:
        return None
    if plain != cell and number_in(plain) is not None:
        return "is not written in ordinary digits", "retype it with the digits 0 to 9"
    for pattern, fault, fix in _DRESSES:
        if re.fullmatch(pattern, plain):
            return fault, fix.format(cell=cell)
    return None


def shown(cell: str) -> str:
    return repr(cell if len(cell) <= 60 else cell[:57] + "...")
