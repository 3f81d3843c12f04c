"""A report as one HTML document, which needs no other file, no network and no script."""

import re
from collections.abc import Iterator
from itertools import count

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from causalcli.render.blocks import Block, Hint
from causalcli.render.html import to_html
from causalcli.render.pages.estimate import title
from causalcli.render.plots.style import to_svg
from causalcli.render.report_answer import question
from causalcli.render.report_parts import Picture
from causalcli.render.report_sections import sections
from causalcli.render.report_wording import for_readers
from causalcli.results.report import ReportResult
from causalcli.words import printable

_SIGNATURE = '<meta name="generator" content="causal report">'


def to_document(result: ReportResult) -> str:
    result = for_readers(result)
    environment = Environment(
        loader=PackageLoader("causalcli.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    numbers = count(1)
    environment.filters |= {
        "block": _block,
        "kind": lambda part: type(part).__name__,
        "svg": lambda picture: _inline(picture, numbers),
        "printable": printable,
    }
    document = environment.get_template("report.html").render(
        signature=Markup(_SIGNATURE),
        title=title(result),
        question=question(result),
        result=result,
        sections=sections(result),
    )
    # A file's name may hold bytes that are not text.
    return document.encode(errors="backslashreplace").decode()


def is_report(start: bytes) -> bool:
    """Whether a file that starts so was written here."""
    return _SIGNATURE.encode() in start


def _block(block: Block) -> Markup:
    return Markup("" if isinstance(block, Hint) else to_html([block]))


def _inline(picture: Picture, numbers: Iterator[int]) -> Markup:
    """Every picture calls its parts the same, and a page has one space of ids; so each gets a prefix."""
    prefix = f"figure{next(numbers)}-"
    root, body = to_svg(picture.plot).split(">", 1)
    # Only tags are rewritten: a name in the text between them may look like anything.
    body = re.sub(r"<[^>]*>", lambda tag: re.sub(r'( id="|href="#|url\(#)', rf"\g<1>{prefix}", tag[0]), body)
    body = re.sub(r"<style[^>]*>[^<]*</style>", "", body)  # it would apply to the whole page
    box = root.split('viewBox="')[1].split('"')[0]
    attributes = f'viewBox="{box}" role="img" aria-label="{escape(picture.title)}" style="--width:{box.split()[2]}pt"'
    return Markup(f"<svg {attributes}>{body}")
