"""What typer lacks: dataclasses of shared options, and the rejection of a repeated option."""

import functools
import inspect
from collections import Counter
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any

from typer.core import TyperCommand, TyperOption

from bdi_core.errors import ErrorCode, InputError


class StrictCommand(TyperCommand):
    """A command that rejects a repeated single-valued option. typer would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse `args` into the context `ctx`, and return the remaining arguments.

        Raises:
            InputError: If an option that takes one value occurs more than once.
        """
        _, _, occurrences = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(occurrences).items():
            if (
                count > 1
                and isinstance(option, TyperOption)
                and not (option.multiple or option.is_flag)
            ):
                message = f"{option.opts[0]} takes one value, but was given {count} times."
                raise InputError(message, ErrorCode.CONFLICTING_OPTIONS, option.name)
        return super().parse_args(ctx, args)


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Adapt a command that takes option groups to typer.

    Args:
        command: A function whose parameters may be annotated with dataclasses.

    Returns:
        A wrapper whose signature has each dataclass's fields instead of that parameter.
    """
    signature = inspect.signature(command)
    groups: dict[str, Any] = {
        name: parameter.annotation
        for name, parameter in signature.parameters.items()
        if is_dataclass(parameter.annotation)
    }

    @functools.wraps(command)
    def run_command(**arguments: Any) -> None:
        for name, group in groups.items():
            field_values = {field.name: arguments.pop(field.name) for field in fields(group)}
            arguments[name] = group(**field_values)
        command(**arguments)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, original in signature.parameters.items()
        for parameter in (
            inspect.signature(groups[name]).parameters.values() if name in groups else [original]
        )
    ]
    run_command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command
