"""Read journal text, write transactions as text, and append them to a journal file."""

import codecs
import contextlib
import datetime
import os
import re
import stat
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ledger.model import (
    Amount,
    Balance,
    BalanceAssertion,
    Budget,
    Journal,
    LedgerError,
    Posting,
    Transaction,
    parse_amount,
    validate_account,
    validate_tag,
    validate_transaction,
)

_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_SEPARATOR = re.compile(r"[ \t]{2,}|\t")


class JournalError(LedgerError):
    """errors holds every error in the text, at least one, each with its line, in line order."""

    errors: list[LedgerError]

    def __init__(self, errors: list[LedgerError]) -> None:
        if not errors:
            raise ValueError("a JournalError needs at least one error")
        self.errors = sorted(errors, key=lambda error: error.line or 0)
        first = self.errors[0]
        more = f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""
        super().__init__(first.message + more, first.line)


def parse_journal(text: str) -> Journal:
    """Accepts a leading BOM and CRLF. Raises JournalError. Does not test balance assertions.
    The format, where a dated line followed by postings is always a transaction:

    # comment
    2026-01-05 Corner Bakery ; #food #weekly
        Expenses:Food:Bakery    4.20 EUR
        Assets:Checking

    2026-01-31 balance Assets:Checking  995.80 EUR
    budget Expenses:Food  300 EUR
    """
    return _Parser().parse(text.removeprefix("\ufeff"))


def format_transactions(transactions: Sequence[Transaction]) -> str:
    """Journal text in the order given, every amount written and aligned, a blank line between
    transactions, LF line ends and a final newline; '' for none. Each parses back equal.

    Raises LedgerError for an invalid transaction, which would not parse back."""
    for transaction in transactions:
        _check_writable(transaction)
    postings = [posting for transaction in transactions for posting in transaction.postings]
    account_width = max((len(posting.account) for posting in postings), default=0)
    amount_width = max((len(str(posting.amount)) for posting in postings), default=0)

    blocks = []
    for transaction in transactions:
        header = f"{transaction.date.isoformat()} {transaction.payee}"
        if transaction.tags:
            header += " ; " + " ".join(f"#{tag}" for tag in transaction.tags)
        rows = [
            f"    {posting.account:<{account_width}}  {str(posting.amount):>{amount_width}}"
            for posting in transaction.postings
        ]
        blocks.append("\n".join([header, *rows]) + "\n")
    return "\n".join(blocks)


def append_transactions(path: Path, transactions: Sequence[Transaction]) -> None:
    """Appends to an existing file by atomic replacement, keeping its bytes, line-end style and
    permissions. Does nothing for no transactions. Raises OSError, leaving the file unchanged."""
    if not transactions:
        return
    text = format_transactions(transactions)
    # If the journal is a symlink, update the file behind it and keep the link.
    target = Path(os.path.realpath(path))
    with open(target, "rb") as source:
        mode = stat.S_IMODE(os.fstat(source.fileno()).st_mode)
        existing = source.read()

    descriptor, temporary = tempfile.mkstemp(dir=target.parent, prefix=".ledger-", suffix=".tmp")
    try:
        with os.fdopen(descriptor, "wb") as output:
            output.write(existing + _addition(existing, text))
            output.flush()
            os.chmod(temporary, mode)
            os.fsync(output.fileno())
        # Best effort, as editors take no lock: do not overwrite an edit saved meanwhile.
        if target.read_bytes() != existing:
            raise OSError("the journal changed while it was being appended to")
        os.replace(temporary, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise


def _addition(existing: bytes, text: str) -> bytes:
    """The bytes that put text after existing, past a blank line, in its line-end style."""
    body = existing.removeprefix(codecs.BOM_UTF8)
    if not body or body.endswith((b"\n\n", b"\n\r\n")):
        gap = ""
    elif body.endswith(b"\n"):
        gap = "\n"
    else:
        gap = "\n\n"
    newline = "\r\n" if body.partition(b"\n")[0].endswith(b"\r") else "\n"
    return (gap + text).replace("\n", newline).encode("utf-8")


def _check_payee(payee: str) -> None:
    if not payee:
        raise LedgerError("missing payee")
    if payee != payee.strip() or ";" in payee or len(payee.splitlines()) > 1:
        raise LedgerError(f"invalid payee {payee!r}: it holds ';', a line break or outer spaces")


def _check_writable(transaction: Transaction) -> None:
    _check_payee(transaction.payee)
    for tag in transaction.tags:
        validate_tag(tag)
    for posting in transaction.postings:
        validate_account(posting.account)
    validate_transaction(transaction)


@dataclass
class _Entry:
    """A line at the margin, with the indented lines under it and their numbers."""

    line: int
    header: str
    body: list[tuple[int, str]] = field(default_factory=list)


def _first_word(text: str) -> tuple[str, str]:
    """The first word and the rest; either may be empty."""
    word, rest, *_ = *text.split(maxsplit=1), "", ""
    return word, rest


def _parse_date(text: str) -> datetime.date:
    if _DATE.fullmatch(text):
        with contextlib.suppress(ValueError):
            return datetime.date.fromisoformat(text)
    raise LedgerError(f"invalid date {text!r}: expected a calendar date as YYYY-MM-DD")


def _remainder(amounts: list[Amount]) -> list[Amount]:
    """What balances amounts. A zero if they balance already, so that the posting is kept."""
    total = Balance(amounts)
    missing = [-amount for amount in total.amounts()]
    if amounts and not missing:
        return [total.get(amounts[0].currency)]
    return missing


class _Parser:
    """Reads one text, collecting errors rather than stopping at the first."""

    def __init__(self) -> None:
        self.errors: list[LedgerError] = []
        self.transactions: list[Transaction] = []
        self.assertions: list[BalanceAssertion] = []
        self.budgets: list[Budget] = []
        self.budget_lines: dict[str, int] = {}

    def parse(self, text: str) -> Journal:
        for entry in self._entries(text):
            self._read_entry(entry)
        if self.errors:
            raise JournalError(self.errors)
        return Journal(
            transactions=tuple(sorted(self.transactions, key=lambda item: item.date)),
            assertions=tuple(self.assertions),
            budgets=tuple(self.budgets),
        )

    def _error(self, message: str, line: int) -> None:
        self.errors.append(LedgerError(message, line))

    def _stray(self, line: int) -> None:
        self._error("posting outside a transaction", line)

    @contextlib.contextmanager
    def _at(self, line: int) -> Iterator[None]:
        """Records a LedgerError from the block at line, and carries on after the block."""
        try:
            yield
        except LedgerError as error:
            self._error(error.message, line)

    def _entries(self, text: str) -> list[_Entry]:
        """Groups the lines. A blank line ends an entry; a comment does not."""
        entries = []
        current = None
        # Not splitlines(), which also splits at form feeds and would shift the line numbers.
        for line, raw in enumerate(text.split("\n"), start=1):
            content = raw.strip()
            if content.startswith("#"):
                continue
            if not content:
                current = None
            elif not raw[0].isspace():
                current = _Entry(line, content)
                entries.append(current)
            elif current is None:
                self._stray(line)
            else:
                current.body.append((line, content))
        return entries

    def _read_entry(self, entry: _Entry) -> None:
        first, rest = _first_word(entry.header)
        second, arguments = _first_word(rest)
        if first == "budget":
            self._read_budget(rest, entry.line)
            for line, _ in entry.body:
                self._stray(line)
        elif second == "balance" and not entry.body:
            self._read_assertion(first, arguments, entry.line)
        elif entry.body or first[0].isdigit():
            self._read_transaction(entry)
        else:
            self._error(f"expected a date, 'budget' or a comment, not {first!r}", entry.line)

    def _read_date(self, text: str, line: int) -> datetime.date | None:
        with self._at(line):
            return _parse_date(text)
        return None

    def _read_fields(
        self, text: str, line: int, *, amount_required: bool
    ) -> tuple[str | None, Amount | None]:
        """Reads 'ACCOUNT  AMOUNT'. A part that is absent or invalid is None."""
        name, *rest = _SEPARATOR.split(text, maxsplit=1)
        account = amount = None
        with self._at(line):
            validate_account(name)
            account = name
        if rest:
            with self._at(line):
                amount = parse_amount(rest[0])
        elif amount_required:
            self._error("missing amount: put two spaces or a tab after the account", line)
        return account, amount

    def _read_budget(self, text: str, line: int) -> None:
        account, limit = self._read_fields(text, line, amount_required=True)
        if account is None:
            return
        first_line = self.budget_lines.setdefault(account, line)
        if first_line != line:
            self._error(f"{account} already has a budget, on line {first_line}", line)
        elif limit is not None:
            self.budgets.append(Budget(account, limit, line))

    def _read_assertion(self, date_text: str, text: str, line: int) -> None:
        date = self._read_date(date_text, line)
        account, amount = self._read_fields(text, line, amount_required=True)
        if date is not None and account is not None and amount is not None:
            self.assertions.append(BalanceAssertion(date, account, amount, line))

    def _read_transaction(self, entry: _Entry) -> None:
        head, _, note = entry.header.partition(";")
        date_text, payee = _first_word(head.strip())
        date = self._read_date(date_text, entry.line)
        with self._at(entry.line):
            _check_payee(payee)
        tags = tuple(word[1:] for word in note.split() if word.startswith("#") and word != "#")
        postings = self._read_postings(entry.body)
        if postings is None:
            return
        # The sums are checked even after a bad date, payee or account. The placeholders
        # for those never get out, because any error makes parse() raise.
        transaction = Transaction(
            date or datetime.date.min, payee or "Unknown", postings, tags, entry.line
        )
        with self._at(entry.line):
            validate_transaction(transaction)
            self.transactions.append(transaction)

    def _read_postings(self, body: list[tuple[int, str]]) -> tuple[Posting, ...] | None:
        """The postings with the remainder filled in, or None if their amounts are not known."""
        postings = []
        open_posting: tuple[int, str] | None = None
        known = True
        for line, text in body:
            account, amount = self._read_fields(text, line, amount_required=False)
            account = account or "Equity:Unknown"
            if amount is not None:
                postings.append(Posting(account, amount))
            elif _SEPARATOR.search(text):  # An invalid amount, already reported.
                known = False
            elif open_posting is None:
                open_posting = (len(postings), account)
            else:
                self._error("only one posting in a transaction may leave its amount out", line)
                known = False
        if not known:
            return None
        if open_posting is not None:
            index, account = open_posting
            amounts = _remainder([posting.amount for posting in postings])
            postings[index:index] = [Posting(account, amount) for amount in amounts]
        return tuple(postings)
