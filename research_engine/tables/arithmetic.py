"""The four operations on figures, as a model writes them. They are parsed, and never run as code."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Self

_NUMBER = re.compile(r"\d{1,3}(?:,\d{3}){1,6}(?:\.\d{1,9})?|\d{1,20}(?:\.\d{1,9})?|\.\d{1,9}")
_SPELLINGS = str.maketrans({"×": "*", "÷": "/", "−": "-", "–": "-", "\n": " "} | dict.fromkeys("$€£¥", ""))
_FORM = "a formula may hold only figures, brackets and + - * /, with 15 / 100 for 15%"
_OPERATIONS: dict[type[ast.AST], Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


class FormulaError(Exception):
    """Its message says why a sentence with a formula cannot stand."""


@dataclass(frozen=True)
class Arithmetic:
    text: str
    numbers: tuple[Decimal, ...]
    tree: ast.expr

    @classmethod
    def read(cls, written: str) -> Self:
        text = " ".join(written.translate(_SPELLINGS).split())
        numbers = tuple(Decimal(number.replace(",", "")) for number in _NUMBER.findall(text))
        places = iter(range(len(numbers)))  # they stand in, so that no figure passes through a float
        bare = _NUMBER.sub(lambda _: f" {next(places)} ", text).strip()
        try:
            if not re.fullmatch(r"[-+*/()\d ]+", bare):
                raise SyntaxError
            tree = ast.parse(bare, mode="eval").body
        except SyntaxError:
            raise FormulaError(_FORM) from None
        if not numbers[1:]:
            raise FormulaError("a figure that a source states needs no formula")
        return cls(text, numbers, tree)

    @property
    def negated(self) -> set[Decimal]:
        return self._within(node.operand for node in ast.walk(self.tree) if isinstance(node, ast.UnaryOp))

    @property
    def divisors(self) -> set[Decimal]:
        steps = (node for node in ast.walk(self.tree) if isinstance(node, ast.BinOp))
        return self._within(step.right for step in steps if isinstance(step.op, ast.Div))

    def _within(self, parts: Iterable[ast.expr]) -> set[Decimal]:
        leaves = (node.value for part in parts for node in ast.walk(part) if isinstance(node, ast.Constant))
        return {self.numbers[place] for place in leaves if isinstance(place, int)}

    def value(self, numbers: Sequence[Decimal] | None = None) -> Fraction:
        """With other `numbers` in the places of its own, if they are given."""
        try:
            return _value(self.tree, list(map(Fraction, numbers or self.numbers)))
        except ZeroDivisionError:
            raise FormulaError("its formula divides by zero") from None

    @property
    def outcome(self) -> str:
        """To two places, or to three digits if it is below one."""
        exact = self.value()
        value = Decimal(exact.numerator) / exact.denominator
        text = f"{value:,.{max(2, 2 - value.adjusted()) if value else 2}f}"
        return text.rstrip("0").rstrip(".")

    @property
    def working(self) -> str:
        return f"{self.text.replace('*', '×')} = {self.outcome}"


def _value(node: ast.expr, numbers: Sequence[Fraction]) -> Fraction:
    match node:
        case ast.Constant(value=int(place)):
            return numbers[place]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand, numbers)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATIONS:
            return _OPERATIONS[type(op)](_value(left, numbers), _value(right, numbers))
    raise FormulaError(_FORM)
