"""HSAIL 1.0 and its binary form, BRIG."""

from typing import NamedTuple

from ._native import Module

__all__ = ["Executable", "Module", "Variable"]


class Variable(NamedTuple):
    """A variable or a formal argument."""

    name: str
    segment: str
    element_type: str
    array_length: int | None
    size: int | None
    alignment: int


class Executable(NamedTuple):
    """A kernel or a function."""

    name: str
    is_definition: bool
    inputs: list[Variable]
    outputs: list[Variable]
    variables: list[Variable]
    instructions: list[str]
