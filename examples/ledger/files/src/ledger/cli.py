"""The command line: reads files, calls the other parts, prints results and reports errors."""

import argparse
import io
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ledger.importer import import_statement, parse_rules
from ledger.journal import JournalError, append_transactions, format_transactions, parse_journal
from ledger.model import Journal, LedgerError, Posting, Transaction
from ledger.query import QueryError, parse_query
from ledger.reports import (
    Table,
    balance_report,
    budget_report,
    failed_assertions,
    monthly_report,
    register_report,
    render_csv,
    render_text,
)

if sys.platform != "win32":
    import fcntl

EXIT_OK = 0
EXIT_WRONG = 1  # a journal, statement, rules file or assertion is wrong
EXIT_USAGE = 2  # bad usage, a bad query, or a file that cannot be read or written


class _Failure(Exception):
    """Ends a command with an exit code and lines for stderr."""

    def __init__(self, code: int, *messages: str) -> None:
        super().__init__(*messages)
        self.code = code
        self.messages = messages


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and returns the exit code, also for bad usage. argv defaults to sys.argv[1:].
    __main__.py exits with the result."""
    for stream in (sys.stdout, sys.stderr):
        # Output may be redirected into a journal, so it is UTF-8 whatever the locale.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        args = _build_parser().parse_args(argv)
    except SystemExit as stop:  # argparse has printed the help or the usage error
        return EXIT_USAGE if stop.code else EXIT_OK
    try:
        _write_output(args.run(args))
    except _Failure as failure:
        for message in failure.messages:
            print(message, file=sys.stderr)
        return failure.code
    return EXIT_OK


# Arguments


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ledger", description="Double-entry accounts in a plain text file.", allow_abbrev=False
    )
    parser.add_argument(
        "-f",
        dest="file",
        metavar="FILE",
        default=os.environ.get("LEDGER_FILE") or "main.ledger",
        help="the journal (default: $LEDGER_FILE, else main.ledger)",
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(
        name: str, run: Callable[..., object], summary: str, *, query: bool = False, csv: bool = False
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(run=run)
        if query:
            sub.add_argument("query", metavar="QUERY", nargs="?", default="", help="which postings to select")
        if csv:
            sub.add_argument("--csv", action="store_true", help="print CSV instead of text")
        return sub

    command("check", _check, "read the journal and test its balance assertions")
    balance = command("balance", _balance, "the balance report", query=True, csv=True)
    balance.add_argument("--depth", metavar="N", type=_depth, help="show N levels of accounts")
    command("register", _register, "the register", query=True, csv=True)
    command("monthly", _monthly, "the monthly report", query=True, csv=True)
    budget = command("budget", _budget, "the budget report", csv=True)
    budget.add_argument("month", metavar="YYYY-MM", type=_month, help="the month to report")
    command("print", _print, "the transactions that have a selected posting", query=True)
    importing = command("import", _import, "append the new transactions of a bank statement")
    importing.add_argument("statement", metavar="STATEMENT", help="the CSV statement")
    importing.add_argument("rules", metavar="RULES", help="the rules for reading it")
    importing.add_argument("--dry-run", action="store_true", help="print the new transactions instead")
    return parser


def _depth(text: str) -> int:
    if not re.fullmatch(r"[0-9]+", text) or int(text) < 1:
        raise argparse.ArgumentTypeError(f"invalid depth {text!r}: expected a whole number, 1 or more")
    return int(text)


def _month(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{4})-(0[1-9]|1[0-2])", text)
    if not match or int(match[1]) < 1:
        raise argparse.ArgumentTypeError(f"invalid month {text!r}: expected YYYY-MM")
    return int(match[1]), int(match[2])


# Commands: each returns the text for stdout, or raises _Failure.


def _check(args: argparse.Namespace) -> str:
    messages = [
        _locate(
            args.file,
            assertion.line,
            f"balance assertion failed for {assertion.account}: asserted {assertion.amount}, found {found}",
        )
        for assertion, found in failed_assertions(_load_journal(args.file))
    ]
    if messages:
        raise _Failure(EXIT_WRONG, *messages)
    return ""


def _balance(args: argparse.Namespace) -> str:
    return _render(balance_report(_select(args), args.depth), args.csv)


def _register(args: argparse.Namespace) -> str:
    return _render(register_report(_select(args)), args.csv)


def _monthly(args: argparse.Namespace) -> str:
    return _render(monthly_report(_select(args)), args.csv)


def _budget(args: argparse.Namespace) -> str:
    year, month = args.month
    return _render(budget_report(_load_journal(args.file), year, month), args.csv)


def _print(args: argparse.Namespace) -> str:
    # By identity, since two equal entries in the journal are still two transactions.
    transactions = {id(transaction): transaction for transaction, _ in _select(args)}
    return format_transactions(list(transactions.values()))


def _import(args: argparse.Namespace) -> str:
    statement_text = _read(args.statement)
    rules_text = _read(args.rules)
    # Resolved, so that a linked journal is updated rather than its link replaced.
    target = Path(os.path.realpath(args.file))
    with _locked(target.parent):
        journal = _load_journal(args.file)
        with _errors_in(args.rules):
            rules = parse_rules(rules_text)
        with _errors_in(args.statement):
            result = import_statement(statement_text, rules, journal.transactions)
        if args.dry_run:
            return format_transactions(result.transactions)
        if result.transactions:
            _append(args.file, target, result.transactions)
    return f"{len(result.transactions)} added, {result.skipped} skipped\n"


def _select(args: argparse.Namespace) -> list[tuple[Transaction, Posting]]:
    try:
        selects = parse_query(args.query)
    except QueryError as error:
        raise _Failure(EXIT_USAGE, f"ledger: bad query at column {error.column}: {error.message}") from error
    return [
        (transaction, posting)
        for transaction in _load_journal(args.file).transactions
        for posting in transaction.postings
        if selects(transaction, posting)
    ]


def _render(table: Table, as_csv: bool) -> str:
    return render_csv(table) if as_csv else render_text(table)


# Files and errors


def _locate(name: str, line: int | None, message: str) -> str:
    return f"{name}: {message}" if line is None else f"{name}:{line}: {message}"


def _io_failure(name: str, action: str, error: OSError) -> _Failure:
    return _Failure(EXIT_USAGE, f"{name}: cannot {action}: {error.strerror or error}")


@contextmanager
def _errors_in(name: str) -> Iterator[None]:
    """Reports a LedgerError as a fault in the named file."""
    try:
        yield
    except LedgerError as error:
        errors = error.errors if isinstance(error, JournalError) else [error]
        raise _Failure(EXIT_WRONG, *(_locate(name, each.line, each.message) for each in errors)) from error


def _read(name: str) -> str:
    """The file's text. A byte order mark and CRLF are left for the parsers, which accept them."""
    try:
        with open(name, "rb") as file:
            data = file.read()
    except OSError as error:
        raise _io_failure(name, "read", error) from error
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise _Failure(EXIT_USAGE, _locate(name, line, "not valid UTF-8")) from error


def _load_journal(name: str) -> Journal:
    with _errors_in(name):
        return parse_journal(_read(name))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Makes imports take turns, so that two cannot both find the same row new.

    The folder is locked because appending replaces the journal file itself.
    Where the system offers no such lock, the import goes ahead without one.
    """
    with ExitStack() as stack:
        if sys.platform != "win32":
            with suppress(OSError):
                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _append(name: str, target: Path, transactions: Sequence[Transaction]) -> None:
    try:
        # Replacing a file needs only a writable folder; honour a read-only journal too.
        os.close(os.open(target, os.O_WRONLY))
        append_transactions(target, transactions)
    except OSError as error:
        raise _io_failure(name, "write", error) from error


def _write_output(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        # Drop what is still buffered, or the interpreter fails on it again at exit.
        with suppress(OSError):
            sys.stdout.close()
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` may stop early
            raise _io_failure("stdout", "write", error) from error
