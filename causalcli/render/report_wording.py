"""Findings and warnings for a report's reader, who runs no command.

A message states what was found in its first clause, and may go on to advise a flag. The advice is left out.
"""

import re
from dataclasses import replace

from causalcli.flag_names import KEYWORDS
from causalcli.render.pages.phrases import is_yes_or_no, under_arm
from causalcli.results.report import ReportResult
from causalcli.words import sentence

# Where a flag is part of what was found, and not advice.
_IN_WORDS = {
    "--where chooses": "the filter chooses",
    "--split says": "the plan says",
    "under --split the": "the",
    "--mediator is": "this is",
    "--contrast goes": "the comparison goes",
    "--missing weight makes": "weighting makes",
    "--missing impute makes": "imputation makes",
    "--missing weight cannot": "weighting cannot",
    "--missing impute cannot": "imputation cannot",
}
_PHRASE = re.compile("|".join(map(re.escape, _IN_WORDS)))
_QUOTED = r"""(?<!\w)(?:'[^']*'|"[^"]*")+(?!\w)"""  # the user's own text, which is neither a flag nor a clause's end
_FLAG = re.compile(rf"{_QUOTED}|(?<![^\s(])(?P<flag>--?[a-z]+(?:-[a-z]+)*)(?![\w-])")
_CLAUSE = re.compile(rf"(?:{_QUOTED}|.)+?(?:[.;] |$)", re.DOTALL)


def for_readers(result: ReportResult) -> ReportResult:
    """With no flag in any of its messages, and none of the checks that did not apply."""

    def reworded(message: str) -> str:
        return _with_named_arms(result, without_hints(message))

    return replace(
        result,
        warnings=tuple(replace(one, message=reworded(one.message)) for one in result.warnings),
        checks=tuple(
            replace(one, message=sentence(reworded(one.message))) for one in result.checks if one.verdict != "skipped"
        ),
        adjustment_reasons=tuple(map(without_hints, result.adjustment_reasons)),
        notes={topic: without_hints(note) for topic, note in result.notes.items()},
    )


def _with_named_arms(result: ReportResult, message: str) -> str:
    """Where the rest of the report calls the arms yes and no, their codes would mean nothing."""
    if not is_yes_or_no(result):
        return message
    for arm in {arm for effect in result.estimates for arm in effect.contrast or ()}:
        message = message.replace(f"rows with {result.treatment} = {arm}", f"rows {under_arm(result, arm)}")
    return message


def without_hints(message: str) -> str:
    first, *others = _CLAUSE.findall(_PHRASE.sub(_in_words, message)) or [""]
    kept = _FLAG.sub(_as_setting, first)
    for clause in others:
        if not any(found["flag"] in KEYWORDS for found in _FLAG.finditer(clause)):
            kept += clause
        elif kept.endswith("; ") and not clause.endswith("; "):
            kept = f"{kept.removesuffix('; ')}. "
    return kept.rstrip()


def _in_words(found: re.Match[str]) -> str:
    words, before = _IN_WORDS[found[0]], found.string[: found.start()]
    return words.capitalize() if not before or before.endswith(". ") else words


def _as_setting(found: re.Match[str]) -> str:
    """A finding is never dropped, so a flag in it is given a plain name."""
    if found["flag"] not in KEYWORDS:
        return found[0]
    return f"the {KEYWORDS[found['flag']].replace('_', ' ')} setting"
