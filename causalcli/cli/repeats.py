"""Refusing a flag that takes one value and is given several, of which the parser would keep only the last."""

from typing import Any

import typer
from typer.core import TyperOption

from causalcli.cli.plain_values import PlainValuesCommand
from causalcli.cli.streams import tell
from causalcli.errors import InputError
from causalcli.words import listed


class OnceOnlyCommand(PlainValuesCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = list(args)  # parsing uses the list up
        rest = super().parse_args(ctx, args)
        if not ctx.resilient_parsing and (error := self._repeated(ctx, given)):
            tell(*f"error: {error.with_flags()}".split("\n"))
            raise typer.Exit(error.exit_code)
        return rest

    def _repeated(self, ctx: Any, args: list[str]) -> InputError | None:
        """The command's own parser reads the line again, now keeping every value, so that every spelling counts."""
        options = [one for one in self.params if isinstance(one, TyperOption)]
        single = [one for one in options if not (one.multiple or one.is_flag)]
        parser = self.make_parser(ctx)
        for option in single:
            parser.add_option(option, option.opts, option.name, action="append")
        found, _, _ = parser.parse_args(args)
        for option in single:
            values = found.get(str(option.name), [])
            if len(values) > 1:
                name, *others = sorted(option.opts, key=len, reverse=True)
                if others:
                    name += f" ({', '.join(others)})"
                times = "twice" if len(values) == 2 else f"{len(values):,} times"
                cause = f"{name} takes one value, and was given {times}: {listed(map(repr, values))}"
                return InputError(cause, "give it once, with the value that you mean")
        return None
