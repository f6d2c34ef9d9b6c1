"""Amounts, balances, account names, transactions and errors. No I/O."""

import datetime
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal

_ROOTS = ("Assets", "Liabilities", "Equity", "Income", "Expenses")

# The default context would silently round sums to 28 digits.
_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
_ZERO = Decimal(0)

_CURRENCY = re.compile(r"[A-Z]{3}")
_AMOUNT = re.compile(
    r"""
    (?P<quantity>
        [+-]?
        (?: [0-9]+ | [1-9][0-9]{0,2} (?:,[0-9]{3})+ )
        (?: \.[0-9]{1,2} )?
    )
    [ \t]+
    (?P<currency> [A-Z]{3} )
    """,
    re.VERBOSE,
)
_ACCOUNT_PART = re.compile(r"\S+(?: \S+)*")
_WHITESPACE_OR_CONTROL = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


class LedgerError(Exception):
    """An error that a user can cause. str() is the message, which holds no file or line prefix."""

    message: str
    line: int | None  # 1-based

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.line = line


@dataclass(frozen=True)
class Amount:
    """quantity has at most two places; currency is three capitals A-Z.
    Raises TypeError for a float quantity."""

    quantity: Decimal
    currency: str

    def __post_init__(self) -> None:
        given: object = self.quantity
        if type(given) is int:
            object.__setattr__(self, "quantity", Decimal(self.quantity))
        if not isinstance(self.quantity, Decimal):
            raise TypeError(f"quantity must be a Decimal, not {type(self.quantity).__name__}")
        if not self.quantity.is_finite() or int(_EXACT.normalize(self.quantity).as_tuple().exponent) < -2:
            raise LedgerError(
                f"invalid quantity '{self.quantity}': expected a number with at most two decimal places"
            )
        if not _CURRENCY.fullmatch(self.currency):
            raise LedgerError(f"invalid currency '{self.currency}': expected three capital letters")

    def __neg__(self) -> "Amount":
        return Amount(_EXACT.minus(self.quantity), self.currency)

    def __str__(self) -> str:
        """Two places and grouping: '-1,200.00 USD'. Zero has no sign."""
        quantity = _ZERO if self.quantity.is_zero() else self.quantity
        return f"{quantity:,.2f} {self.currency}"


def parse_amount(text: str) -> Amount:
    """Reads '12.50 EUR' or '-1,200 USD': optional sign, commas only between thousands,
    at most two places, three capitals. Otherwise raises LedgerError naming the text, with no line."""
    match = _AMOUNT.fullmatch(text.strip())
    if match is None:
        raise LedgerError(
            f"invalid amount '{text}': expected a number with at most two decimal places "
            "and a currency of three capital letters, such as -1,200.50 USD"
        )
    return Amount(Decimal(match["quantity"].replace(",", "")), match["currency"])


class Balance:
    """A mutable sum for each currency."""

    def __init__(self, amounts: Iterable[Amount] = ()) -> None:
        self._sums: dict[str, Decimal] = {}
        for amount in amounts:
            self.add(amount)

    def add(self, amount: Amount) -> None:
        held = self._sums.get(amount.currency, _ZERO)
        self._sums[amount.currency] = _EXACT.add(held, amount.quantity)

    def get(self, currency: str) -> Amount:
        """A zero Amount if nothing is held in it."""
        return Amount(self._sums.get(currency, _ZERO), currency)

    def amounts(self) -> list[Amount]:
        """The non-zero sums, sorted by currency."""
        return [
            Amount(quantity, currency)
            for currency, quantity in sorted(self._sums.items())
            if not quantity.is_zero()
        ]


def validate_account(name: str) -> None:
    """Raises LedgerError naming it, with no line, unless it is a ':' path whose first part is exactly
    Assets, Liabilities, Equity, Income or Expenses, and whose parts are not empty and hold no
    whitespace but single inner spaces."""
    root, *parts = name.split(":")
    if root not in _ROOTS:
        raise LedgerError(f"invalid account '{name}': the first part must be one of {', '.join(_ROOTS)}")
    for part in parts:
        if not part:
            raise LedgerError(f"invalid account '{name}': a part is empty")
        if not _ACCOUNT_PART.fullmatch(part):
            raise LedgerError(
                f"invalid account '{name}': a part may hold no whitespace but single inner spaces"
            )


def is_within(account: str, parent: str) -> bool:
    """True for parent itself and its subaccounts. Compares whole parts, case-sensitively."""
    return account == parent or account.startswith(parent + ":")


def lineage(account: str) -> list[str]:
    """'Assets:Bank:Main' gives ['Assets', 'Assets:Bank', 'Assets:Bank:Main']."""
    parts = account.split(":")
    return [":".join(parts[:depth]) for depth in range(1, len(parts) + 1)]


def clean_payee(text: str) -> str:
    """A payee that survives as journal text: ';' becomes ',', each run of whitespace or control
    characters becomes one space, the ends are stripped, and an empty result becomes 'Unknown'."""
    return _WHITESPACE_OR_CONTROL.sub(" ", text.replace(";", ",")).strip() or "Unknown"


def validate_tag(tag: str) -> None:
    """Raises LedgerError naming it, with no line, if it is empty or holds whitespace."""
    if not tag or any(character.isspace() for character in tag):
        raise LedgerError(f"invalid tag '{tag}': a tag may not be empty or hold whitespace")


@dataclass(frozen=True)
class Posting:
    account: str
    amount: Amount


@dataclass(frozen=True)
class Transaction:
    """Not validated on construction. The payee is non-empty and stripped, with no ';' or line break.
    Tags are held without the leading '#'."""

    date: datetime.date
    payee: str
    postings: tuple[Posting, ...]
    tags: tuple[str, ...] = ()
    line: int | None = field(default=None, compare=False)


def validate_transaction(transaction: Transaction) -> None:
    """Raises LedgerError with transaction.line if there are fewer than two postings,
    or they do not sum to zero in each currency."""
    if len(transaction.postings) < 2:
        raise LedgerError("transaction needs at least two postings", transaction.line)
    remainder = Balance(posting.amount for posting in transaction.postings).amounts()
    if remainder:
        sums = ", ".join(str(amount) for amount in remainder)
        raise LedgerError(f"transaction does not balance: off by {sums}", transaction.line)


@dataclass(frozen=True)
class BalanceAssertion:
    """What the account and its subaccounts hold in amount's currency at the end of that day."""

    date: datetime.date
    account: str
    amount: Amount
    line: int


@dataclass(frozen=True)
class Budget:
    """A monthly limit for the account and its subaccounts."""

    account: str
    limit: Amount
    line: int


@dataclass(frozen=True)
class Journal:
    """Transactions are sorted by date, in file order within a day; the rest are in file order.
    An account has one budget at most."""

    transactions: tuple[Transaction, ...] = ()
    assertions: tuple[BalanceAssertion, ...] = ()
    budgets: tuple[Budget, ...] = ()
