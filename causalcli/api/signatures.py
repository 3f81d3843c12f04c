"""Showing a public function's options in its signature and its help."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from causalcli.options.fields import options_of
from causalcli.process_wide import keeping_warning_filters

Function = TypeVar("Function", bound=Callable[..., Any])


def taking(*records: type) -> Callable[[Function], Function]:
    """Show a function's `**options` by name, for `help()` and for completion in notebooks.

    The function also leaves the warning filters as it found them.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        named = [one for one in signature.parameters.values() if one.kind != one.VAR_KEYWORD]
        options = {name: option for record in records for name, option in options_of(record).items()}
        named += [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in options]
        function.__signature__ = signature.replace(parameters=named)  # type: ignore[attr-defined]
        described = "".join(f"\n    {name}: {option.help}" for name, option in options.items())
        function.__doc__ = f"{inspect.getdoc(function)}\n\nOptions:{described}"
        return keeping_warning_filters()(function)

    return decorate
