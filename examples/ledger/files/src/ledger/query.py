"""Parse a query into a predicate on postings.

    query       = [disjunction]
    disjunction = conjunction {"or" conjunction}
    conjunction = negation {["and"] negation}
    negation    = {"not"} (term | "(" disjunction ")")

Double quotes protect spaces and parentheses, in a value (payee:"corner bakery")
or in an account ("Expenses:Eating Out").
"""

import calendar
import datetime
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from ledger.model import LedgerError, Posting, Transaction, is_within, validate_account

_Predicate = Callable[[Transaction, Posting], bool]

# Keeps parsing and evaluation well inside Python's recursion limit.
_MAX_DEPTH = 100

_TOKEN = re.compile(r'[()]|(?:[^\s()"]|"[^"]*")+|"')
_FIELD = re.compile(r"(payee|tag|currency|date):|amount(>=|<=|>|<|=)")
_DATE = re.compile(r"([0-9]{4})(?:-([0-9]{2})(?:-([0-9]{2}))?)?")
_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)?")
_CURRENCY = re.compile(r"[A-Za-z]{3}")
_COMPARISONS = {
    ">": operator.gt,
    "<": operator.lt,
    ">=": operator.ge,
    "<=": operator.le,
    "=": operator.eq,
}


class QueryError(LedgerError):
    """line is None. The message does not repeat the column."""

    column: int  # 1-based

    def __init__(self, message: str, column: int) -> None:
        super().__init__(message)
        self.column = column


def parse_query(text: str) -> Callable[[Transaction, Posting], bool]:
    """The result says whether a posting of a transaction is selected. Blank text selects everything.
    Example: 'Expenses:Food (tag:weekly or payee:"corner bakery") date:2026-01 not amount>100'.
    Raises QueryError if malformed, as '(tag:food' is."""
    tokens = _tokenize(text)
    if not tokens:
        return lambda transaction, posting: True
    return _Parser(tokens).parse()


@dataclass(frozen=True)
class _Token:
    text: str  # as written, quotes included
    column: int


def _tokenize(text: str) -> list[_Token]:
    tokens = []
    for match in _TOKEN.finditer(text):
        if match[0] == '"':
            raise QueryError("unclosed quote", match.start() + 1)
        tokens.append(_Token(match[0], match.start() + 1))
    return tokens


class _Parser:
    """Recursive descent over a non-empty list of tokens."""

    def __init__(self, tokens: list[_Token]) -> None:
        self._tokens = tokens
        self._position = 0

    def parse(self) -> _Predicate:
        predicate = self._disjunction(0)
        if self._peek() == ")":
            raise QueryError("unmatched ')'", self._tokens[self._position].column)
        return predicate

    def _peek(self) -> str | None:
        if self._position == len(self._tokens):
            return None
        return self._tokens[self._position].text

    def _accept(self, text: str) -> bool:
        if self._peek() != text:
            return False
        self._position += 1
        return True

    def _disjunction(self, depth: int) -> _Predicate:
        parts = [self._conjunction(depth)]
        while self._accept("or"):
            parts.append(self._conjunction(depth))
        return _combine(any, parts)

    def _conjunction(self, depth: int) -> _Predicate:
        parts = [self._negation(depth)]
        while self._peek() not in (None, "or", ")"):
            self._accept("and")
            parts.append(self._negation(depth))
        return _combine(all, parts)

    def _negation(self, depth: int) -> _Predicate:
        negated = False
        while self._accept("not"):
            negated = not negated
        operand = self._operand(depth)
        if negated:
            return lambda transaction, posting: not operand(transaction, posting)
        return operand

    def _operand(self, depth: int) -> _Predicate:
        if self._peek() in (None, "and", "or", ")"):
            raise self._missing_operand()
        token = self._tokens[self._position]
        self._position += 1
        if token.text != "(":
            return _term(token)
        if depth >= _MAX_DEPTH:
            raise QueryError("parentheses are nested too deeply", token.column)
        if self._peek() == ")":
            raise QueryError("empty parentheses", token.column)
        if self._peek() is not None:
            group = self._disjunction(depth + 1)
            if self._accept(")"):
                return group
        raise QueryError("unclosed '('", token.column)

    def _missing_operand(self) -> QueryError:
        if self._position > 0:
            previous = self._tokens[self._position - 1]
            if previous.text in ("and", "or", "not"):
                return QueryError(f"expected a term after '{previous.text}'", previous.column)
        token = self._tokens[self._position]
        if token.text == ")":
            return QueryError("unmatched ')'", token.column)
        return QueryError(f"expected a term before '{token.text}'", token.column)


def _combine(quantifier: Callable[..., bool], parts: list[_Predicate]) -> _Predicate:
    if len(parts) == 1:
        return parts[0]
    return lambda transaction, posting: quantifier(part(transaction, posting) for part in parts)


def _term(token: _Token) -> _Predicate:
    match = _FIELD.match(token.text)
    if match is None:
        return _account_term(token)
    field, comparison = match.groups()
    written = token.text[match.end():]
    value = written.replace('"', "")
    if not value:
        raise QueryError(f"expected a value after '{match[0]}'", token.column)
    column = token.column + match.end() + (1 if written.startswith('"') else 0)

    if field == "payee":
        wanted = value.casefold()
        return lambda transaction, posting: wanted in transaction.payee.casefold()
    if field == "tag":
        return lambda transaction, posting: value in transaction.tags
    if field == "currency":
        return _currency_term(value, column)
    if field == "date":
        return _date_term(value, column)
    return _amount_term(comparison, value, column)


def _account_term(token: _Token) -> _Predicate:
    name = token.text.replace('"', "")
    try:
        # Queries ignore case, but the model wants the first part capitalized.
        validate_account(name.capitalize())
    except LedgerError:
        raise QueryError(f"'{name}' is not an account or a known term", token.column) from None
    parent = name.casefold()
    return lambda transaction, posting: is_within(posting.account.casefold(), parent)


def _currency_term(value: str, column: int) -> _Predicate:
    if not _CURRENCY.fullmatch(value):
        raise QueryError(f"bad currency '{value}': expected three letters", column)
    currency = value.upper()
    return lambda transaction, posting: posting.amount.currency == currency


def _amount_term(comparison: str, value: str, column: int) -> _Predicate:
    if not _NUMBER.fullmatch(value):
        raise QueryError(f"bad number '{value}'", column)
    compare = _COMPARISONS[comparison]
    number = Decimal(value.replace(",", ""))
    return lambda transaction, posting: compare(posting.amount.quantity, number)


def _date_term(value: str, column: int) -> _Predicate:
    first, dots, last = value.partition("..")
    if not dots:
        start, end = _period(value, column)
    else:
        start = _period(first, column)[0] if first else datetime.date.min
        end = _period(last, column + len(first) + len(dots))[1] if last else datetime.date.max
    return lambda transaction, posting: start <= transaction.date <= end


def _period(text: str, column: int) -> tuple[datetime.date, datetime.date]:
    """The first and last day of a year, month or day."""
    match = _DATE.fullmatch(text)
    if match is None:
        raise QueryError(f"bad date '{text}': expected YYYY, YYYY-MM or YYYY-MM-DD", column)
    year, month, day = match.groups()
    try:
        start = datetime.date(int(year), int(month or 1), int(day or 1))
    except ValueError:
        raise QueryError(f"bad date '{text}': not in the calendar", column) from None
    if day:
        return start, start
    if month:
        return start, start.replace(day=calendar.monthrange(start.year, start.month)[1])
    return start, start.replace(month=12, day=31)
