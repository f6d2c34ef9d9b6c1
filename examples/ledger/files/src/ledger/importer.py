"""Turn the text of a bank's CSV statement into new transactions. No I/O."""

import csv
import datetime
import io
import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ledger.model import (
    Amount,
    LedgerError,
    Posting,
    Transaction,
    clean_payee,
    parse_amount,
    validate_account,
    validate_tag,
)

_BOM = "\ufeff"
_REQUIRED = object()
_SWAP_SEPARATORS = str.maketrans(".,", ",.")
_TYPE_NAMES = {str: "a string", bool: "true or false", list: "an array", dict: "a table"}

_TOP_KEYS = ("account", "currency", "date_format", "delimiter", "decimal_comma", "columns", "rules")
_COLUMN_KEYS = ("date", "payee", "amount", "debit", "credit")
_RULE_KEYS = ("match", "account", "payee", "tags")


@dataclass(frozen=True)
class _Rule:
    pattern: re.Pattern[str]
    account: str
    payee: str | None
    tags: tuple[str, ...]


@dataclass(frozen=True)
class Rules:
    """A validated rules file. Opaque to callers; made by parse_rules."""

    account: str
    currency: str
    date_format: str
    delimiter: str
    decimal_comma: bool
    columns: dict[str, str]  # key in [columns] -> header name
    rules: tuple[_Rule, ...]


@dataclass(frozen=True)
class ImportResult:
    transactions: tuple[Transaction, ...]  # new, balanced, fit to write; in statement order
    skipped: int  # duplicates; blank rows do not count


def parse_rules(text: str) -> Rules:
    """Accepts a leading BOM and CRLF. Raises LedgerError for any fault in the rules. A minimal file:

    account = "Assets:Checking"
    currency = "EUR"
    [columns]
    date = "Date"
    payee = "Text"
    amount = "Amount"

    It reads a statement with the header 'Date,Text,Amount' and rows like '2026-01-05,Bakery,-4.20',
    against Expenses:Unknown or Income:Unknown."""
    try:
        data = tomllib.loads(text.removeprefix(_BOM))
    except (ValueError, RecursionError) as error:
        raise LedgerError(f"invalid TOML: {error}") from None
    table = _Table(data, "the rules file", _TOP_KEYS)
    return Rules(
        account=_read_account(table),
        currency=_read_currency(table),
        date_format=_read_date_format(table),
        delimiter=_read_delimiter(table),
        decimal_comma=table.get("decimal_comma", bool, False),
        columns=_read_columns(table.get("columns", dict)),
        rules=tuple(
            _read_rule(entry, number)
            for number, entry in enumerate(table.get("rules", list, []), start=1)
        ),
    )


def import_statement(text: str, rules: Rules, existing: Sequence[Transaction]) -> ImportResult:
    """text is the CSV, BOM and CRLF allowed. Each existing posting to the statement's account cancels
    one row with the same date and amount. Raises LedgerError for the first fault in the statement,
    such as a missing column or a bad date; for a row, with its line in text."""
    known = Counter(
        (transaction.date, posting.amount)
        for transaction in existing
        for posting in transaction.postings
        if posting.account == rules.account
    )
    transactions = []
    skipped = 0
    for line, record in _records(text, rules):
        date = _row_date(record["date"], rules, line)
        amount = _row_amount(record, rules, line)
        if known[date, amount]:
            known[date, amount] -= 1
            skipped += 1
        else:
            transactions.append(_transaction(date, record["payee"], amount, rules))
    return ImportResult(tuple(transactions), skipped)


# The rules file


class _Table:
    """A TOML table with only known keys, whose errors say which table is at fault."""

    def __init__(self, data: dict[str, Any], name: str, keys: Sequence[str]) -> None:
        self._data = data
        self._name = name
        for key in data:
            if key not in keys:
                raise self.error(f"unknown key {key!r}")

    def error(self, message: str) -> LedgerError:
        return LedgerError(f"{message} (in {self._name})")

    def get(self, key: str, kind: type, default: Any = _REQUIRED) -> Any:
        if key not in self._data:
            if default is _REQUIRED:
                raise self.error(f"missing key {key!r}")
            return default
        value = self._data[key]
        if not isinstance(value, kind):
            raise self.error(f"{key!r} must be {_TYPE_NAMES[kind]}")
        return value


def _read_account(table: _Table) -> str:
    account: str = table.get("account", str)
    try:
        validate_account(account)
    except LedgerError as error:
        raise table.error(error.message) from None
    if ";" in account:  # as in a payee, it would not survive as journal text
        raise table.error(f"bad account {account!r}: it may not hold ';'")
    return account


def _read_currency(table: _Table) -> str:
    currency: str = table.get("currency", str)
    if not re.fullmatch("[A-Z]{3}", currency):
        raise table.error(f"bad currency {currency!r}: expected three capital letters")
    return currency


def _read_date_format(table: _Table) -> str:
    """A format is good if it can read back a date that it wrote."""
    date_format: str = table.get("date_format", str, "%Y-%m-%d")
    sample = datetime.datetime(2026, 11, 23, tzinfo=datetime.timezone.utc)
    try:
        read_back = datetime.datetime.strptime(sample.strftime(date_format), date_format).date()
    except (ValueError, re.error):  # re.error: a directive is repeated
        read_back = None
    if read_back != sample.date():
        raise table.error(
            f"bad date_format {date_format!r}: expected a year, month and day, as in '%d.%m.%Y'"
        )
    return date_format


def _read_delimiter(table: _Table) -> str:
    delimiter: str = table.get("delimiter", str, ",")
    if len(delimiter) != 1 or delimiter in '"\r\n\0':
        raise table.error(
            f"bad delimiter {delimiter!r}: expected one character, not a quote or line break"
        )
    return delimiter


def _read_columns(data: dict[str, Any]) -> dict[str, str]:
    table = _Table(data, "[columns]", _COLUMN_KEYS)
    split = "debit" in data or "credit" in data
    if split and "amount" in data:
        raise table.error("give either 'amount' or 'debit' and 'credit', not both")
    keys = ("date", "payee", "debit", "credit") if split else ("date", "payee", "amount")
    columns = {key: table.get(key, str).strip() for key in keys}
    for key, name in columns.items():
        if not name:
            raise table.error(f"{key!r} must not be empty")
    return columns


def _read_rule(data: Any, number: int) -> _Rule:
    if not isinstance(data, dict):
        raise LedgerError(f"entry {number} of 'rules' must be a table")
    table = _Table(data, f"rule {number}", _RULE_KEYS)
    match = table.get("match", str)
    try:
        pattern = re.compile(match, re.IGNORECASE)
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        raise table.error(f"bad pattern '{match}': {error}") from None
    return _Rule(pattern, _read_account(table), table.get("payee", str, None), _read_tags(table))


def _read_tags(table: _Table) -> tuple[str, ...]:
    tags = []
    for written in table.get("tags", list, []):
        if not isinstance(written, str):
            raise table.error("'tags' must be an array of strings")
        tag = written.lstrip("#")  # the model holds tags without it
        try:
            validate_tag(tag)
        except LedgerError as error:
            raise table.error(error.message) from None
        tags.append(tag)
    return tuple(tags)


# The statement


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, as the line it starts on and its stripped cells."""
    source = io.StringIO(text.removeprefix(_BOM), newline="")
    reader = csv.reader(source, delimiter=delimiter, strict=True)
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise LedgerError(f"invalid CSV: {error}", line) from None


def _records(text: str, rules: Rules) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row below the header, as its line and its cells by key in [columns]."""
    rows = _rows(text, rules.delimiter)
    first = next(rows, None)
    if first is None:
        raise LedgerError(f"missing column {rules.columns['date']!r}: the statement is empty")
    header_line, header = first
    while not header[-1]:  # trailing delimiters name no column
        header.pop()
    positions = {key: _position(name, header, header_line) for key, name in rules.columns.items()}
    for line, cells in rows:
        if len(cells) < len(header):
            raise LedgerError(f"short row: no value for column {header[len(cells)]!r}", line)
        # An unquoted 1,200.00 spills into an extra cell, and would otherwise be read as 1.
        for extra in cells[len(header):]:
            if extra:
                raise LedgerError(f"long row: {extra!r} has no column in the header", line)
        yield line, {key: cells[position] for key, position in positions.items()}


def _position(name: str, header: list[str], line: int) -> int:
    found = [index for index, cell in enumerate(header) if cell.casefold() == name.casefold()]
    if not found:
        raise LedgerError(f"missing column {name!r}", line)
    if len(found) > 1:
        raise LedgerError(f"column {name!r} appears more than once", line)
    return found[0]


def _row_date(cell: str, rules: Rules, line: int) -> datetime.date:
    try:
        return datetime.datetime.strptime(cell, rules.date_format).date()
    except ValueError:
        raise LedgerError(f"bad date {cell!r}: expected {rules.date_format}", line) from None


def _row_amount(record: dict[str, str], rules: Rules, line: int) -> Amount:
    """The change to the statement's account: negative for money going out."""
    if "amount" in record:
        return _cell_amount(record["amount"], rules, line)
    debit, credit = record["debit"], record["credit"]
    if bool(debit) == bool(credit):
        names = f"{rules.columns['debit']!r} and {rules.columns['credit']!r}"
        filled = "both" if debit else "neither"
        raise LedgerError(f"a row must fill one of {names}, but this fills {filled}", line)
    if debit:  # banks write debits with or without a minus sign
        amount = _cell_amount(debit, rules, line)
        return -amount if amount.quantity > 0 else amount
    amount = _cell_amount(credit, rules, line)
    if amount.quantity < 0:
        raise LedgerError(f"bad amount {credit!r}: a credit may not be negative", line)
    return amount


def _cell_amount(cell: str, rules: Rules, line: int) -> Amount:
    number = cell.translate(_SWAP_SEPARATORS) if rules.decimal_comma else cell
    try:
        return parse_amount(f"{number} {rules.currency}")
    except LedgerError:
        example = "-1.234,56" if rules.decimal_comma else "-1,234.56"
        raise LedgerError(f"bad amount {cell!r}: expected a number like {example}", line) from None


def _transaction(date: datetime.date, payee: str, amount: Amount, rules: Rules) -> Transaction:
    rule = next((rule for rule in rules.rules if rule.pattern.search(payee)), None)
    if rule is None:
        other = "Expenses:Unknown" if amount.quantity < 0 else "Income:Unknown"
        tags: tuple[str, ...] = ()
    else:
        other, tags = rule.account, rule.tags
        if rule.payee is not None:
            payee = rule.payee
    postings = (Posting(rules.account, amount), Posting(other, -amount))
    return Transaction(date, clean_payee(payee), postings, tags)
