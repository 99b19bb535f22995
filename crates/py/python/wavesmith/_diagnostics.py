"""Errors and warnings. Each keeps its constructor's arguments in `args`, so it can be pickled."""

import shlex
from collections.abc import Sequence
from typing import Literal, NamedTuple


class Diagnostic(NamedTuple):
    """One error or warning."""

    severity: Literal["error", "warning"]
    code: str
    """The kind of mistake, such as "unknown-instruction"."""
    message: str
    file: str | None
    line: int | None
    column: int | None
    text: str
    """All of it, with source line and notes, as the program prints it."""

    def __str__(self) -> str:
        return self.text


class Finding(Diagnostic):
    """What `check` finds. A pedantic finding has the severity of a warning."""

    tier: Literal["error", "warning", "pedantic"]
    rule: str | None
    """The id of the rule that is broken. The assembler's warnings have none."""


class Error(RuntimeError):
    """An input was refused. `diagnostics` has the errors, and any warnings among them."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = list(diagnostics)

    def __str__(self) -> str:
        return "\n".join(diagnostic.text for diagnostic in self.diagnostics)


class IncompleteFix(Error):
    """`fix` left errors. `diagnostics` has all that remains, and its lines are those of `text`."""

    def __init__(self, diagnostics: Sequence[Diagnostic], text: str) -> None:
        super().__init__(diagnostics)
        self.args = (diagnostics, text)
        self.text = text


class SourceWarning(UserWarning):
    """Something was accepted, but is probably not what was meant."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic

    def __str__(self) -> str:
        return self.diagnostic.text


class ToolError(RuntimeError):
    """A toolchain component failed. For a step done in process, `command` would do the same."""

    def __init__(self, command: Sequence[str], output: str) -> None:
        super().__init__(command, output)
        self.command = list(command)
        self.output = output

    def __str__(self) -> str:
        return f"`{shlex.join(self.command)}` failed:\n{self.output.rstrip()}"
