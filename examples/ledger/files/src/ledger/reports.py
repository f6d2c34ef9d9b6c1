"""The five reports as tables, and their rendering as aligned text or CSV."""

import csv
import datetime
import io
import unicodedata
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP

from ledger.model import (
    Amount,
    Balance,
    BalanceAssertion,
    Journal,
    LedgerError,
    Posting,
    Transaction,
    is_within,
    lineage,
)

_COLUMN_GAP = "  "
_FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Table:
    headers: tuple[str, ...]
    rows: tuple[tuple[str | Amount, ...], ...]


def balance_report(selected: Sequence[tuple[Transaction, Posting]], depth: int | None = None) -> Table:
    """Columns Account (full name), Balance; the last rows are 'Total'. depth is 1 or more,
    and 1 shows only root accounts."""
    if depth is not None and depth < 1:
        raise LedgerError(f"depth must be 1 or more, not {depth}")

    balances: defaultdict[str, Balance] = defaultdict(Balance)
    # Balance does not list zero sums, but an account that nets to zero still needs its row.
    currencies: defaultdict[str, set[str]] = defaultdict(set)
    total = Balance()
    for _, posting in selected:
        total.add(posting.amount)
        for account in lineage(posting.account)[:depth]:
            balances[account].add(posting.amount)
            currencies[account].add(posting.amount.currency)

    # Comparing names part by part keeps subaccounts directly below their parent.
    rows = [
        (account, balances[account].get(currency))
        for account in sorted(balances, key=lambda name: name.split(":"))
        for currency in sorted(currencies[account])
    ]
    rows.extend(("Total", total.get(currency)) for currency in _currencies(selected))
    return Table(("Account", "Balance"), tuple(rows))


def register_report(selected: Sequence[tuple[Transaction, Posting]]) -> Table:
    """Columns Date, Payee, Account, Amount, Total. Keeps the given order within a day."""
    running = Balance()
    rows = []
    for transaction, posting in sorted(selected, key=lambda pair: pair[0].date):
        running.add(posting.amount)
        total = running.get(posting.amount.currency)
        rows.append((transaction.date.isoformat(), transaction.payee, posting.account, posting.amount, total))
    return Table(("Date", "Payee", "Account", "Amount", "Total"), tuple(rows))


def monthly_report(selected: Sequence[tuple[Transaction, Posting]]) -> Table:
    """Columns Month (YYYY-MM), Income, Expenses, Saved."""
    headers = ("Month", "Income", "Expenses", "Saved")
    if not selected:
        return Table(headers, ())

    income: defaultdict[int, Balance] = defaultdict(Balance)
    expenses: defaultdict[int, Balance] = defaultdict(Balance)
    months = set()
    for transaction, posting in selected:
        month = _month_number(transaction.date)
        months.add(month)
        if is_within(posting.account, "Income"):
            income[month].add(-posting.amount)
        elif is_within(posting.account, "Expenses"):
            expenses[month].add(posting.amount)

    currencies = _currencies(selected)
    rows = []
    for month in range(min(months), max(months) + 1):
        for currency in currencies:
            earned = income[month].get(currency)
            spent = expenses[month].get(currency)
            rows.append((_month_label(month), earned, spent, _subtract(earned, spent)))
    return Table(headers, tuple(rows))


def budget_report(journal: Journal, year: int, month: int) -> Table:
    """Columns Account, Limit, Spent, Left, Used, Status ('OVER' or ''). year and month must be valid."""
    if not (datetime.MINYEAR <= year <= datetime.MAXYEAR and 1 <= month <= 12):
        raise LedgerError(f"invalid month: {year:04d}-{month:02d}")

    balances: defaultdict[str, Balance] = defaultdict(Balance)
    for transaction in journal.transactions:
        if (transaction.date.year, transaction.date.month) == (year, month):
            _post(balances, transaction)

    rows = []
    for budget in journal.budgets:
        limit = budget.limit
        spent = balances[budget.account].get(limit.currency)
        status = "OVER" if spent.quantity > limit.quantity else ""
        rows.append((budget.account, limit, spent, _subtract(limit, spent), _share(spent, limit), status))
    return Table(("Account", "Limit", "Spent", "Left", "Used", "Status"), tuple(rows))


def failed_assertions(journal: Journal) -> list[tuple[BalanceAssertion, Amount]]:
    """Each assertion that fails, with the amount found, in line order."""
    balances: defaultdict[str, Balance] = defaultdict(Balance)
    pending = deque(journal.transactions)  # A journal's transactions are sorted by date.
    failures = []
    for assertion in sorted(journal.assertions, key=lambda item: item.date):
        while pending and pending[0].date <= assertion.date:
            _post(balances, pending.popleft())
        found = balances[assertion.account].get(assertion.amount.currency)
        if found != assertion.amount:
            failures.append((assertion, found))
    return sorted(failures, key=lambda failure: failure[0].line)


def check_report(journal: Journal) -> Table:
    """failed_assertions as a table. Columns Line, Account, Asserted, Found."""
    rows = tuple(
        (str(assertion.line), assertion.account, assertion.amount, found)
        for assertion, found in failed_assertions(journal)
    )
    return Table(("Line", "Account", "Asserted", "Found"), rows)


def render_text(table: Table) -> str:
    """Header, then rows, aligned; each line ends in LF. Amounts are written as str(amount)."""
    lines = [[str(cell) for cell in row] for row in (table.headers, *table.rows)]
    columns = range(len(table.headers))
    widths = [max(_display_width(line[column]) for line in lines) for column in columns]
    to_right = [any(isinstance(row[column], Amount) for row in table.rows) for column in columns]
    return "".join(_COLUMN_GAP.join(map(_pad, line, widths, to_right)).rstrip(" ") + "\n" for line in lines)


def render_csv(table: Table) -> str:
    """Header, then rows, safe for spreadsheets; each line ends in LF. Amounts are written as str(amount)."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    for row in (table.headers, *table.rows):
        writer.writerow([_csv_cell(cell) for cell in row])
    return output.getvalue()


def _currencies(selected: Sequence[tuple[Transaction, Posting]]) -> list[str]:
    return sorted({posting.amount.currency for _, posting in selected})


def _post(balances: defaultdict[str, Balance], transaction: Transaction) -> None:
    """Adds each posting to its account and to that account's parents."""
    for posting in transaction.postings:
        for account in lineage(posting.account):
            balances[account].add(posting.amount)


def _subtract(left: Amount, right: Amount) -> Amount:
    """The difference of two amounts in the same currency."""
    return Balance((left, -right)).get(left.currency)


def _share(spent: Amount, limit: Amount) -> str:
    """A whole percentage, or 'n/a' for a zero limit."""
    if limit.quantity == 0:
        return "n/a"
    percent = (spent.quantity * 100 / limit.quantity).to_integral_value(ROUND_HALF_UP)
    return f"{int(percent)}%"


def _month_number(date: datetime.date) -> int:
    """Numbers months consecutively across years."""
    return date.year * 12 + date.month - 1


def _month_label(number: int) -> str:
    year, month = divmod(number, 12)
    return f"{year:04d}-{month + 1:02d}"


def _display_width(text: str) -> int:
    """Terminal columns: none for combining and format characters, two for wide ones."""
    return sum(
        2 if unicodedata.east_asian_width(char) in ("W", "F") else 1
        for char in text
        if unicodedata.category(char) not in ("Mn", "Me", "Cf")
    )


def _pad(text: str, width: int, to_right: bool) -> str:
    padding = " " * (width - _display_width(text))
    return padding + text if to_right else text + padding


def _csv_cell(cell: str | Amount) -> str:
    if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS):
        return "'" + cell
    return str(cell)
