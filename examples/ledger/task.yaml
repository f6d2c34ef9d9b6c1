task: {name: ledger, goal: "A command-line tool that checks a plain-text double-entry journal, prints reports and imports bank statements.", language: python}
modules:
  - id: m01
    name: model
    objective: "Amounts, balances, account names, transactions and errors, shared by all other parts. No I/O."
    dependencies: []
    estimate_lines: 230
    owns: [src/ledger/model.py, tests/test_model.py]
    covers: ["Amounts and transactions"]
    acceptance:
      - "'12.50 EUR' and '-1,200 USD' parse to exact Decimal amounts and print as '12.50 EUR' and '-1,200.00 USD'; zero never prints a minus."
      - "Three decimal places, misplaced commas, NaN, exponents and a missing or malformed currency raise LedgerError naming the text."
      - "An Amount cannot be made from a float."
      - "A balance keeps one sum per currency, sorted, and leaves out those that are zero."
      - "Account parts may hold single spaces; an unknown root, an empty part, a double space or a tab is rejected."
      - "Expenses:Food:Bakery is within Expenses:Food and Expenses:Foodstuff is not; lineage lists the parents and the account."
      - "validate_transaction rejects fewer than two postings and a non-zero sum in any currency, with the transaction's line."
      - "clean_payee and validate_tag give or accept only text that fits on a journal line, as their docstrings say."
      - "Errors carry a message and an optional line; transactions that differ only in line are equal."
    contract:
      src/ledger/model.py: |
        class LedgerError(Exception):
            """An error that a user can cause. str() is the message, which holds no file or line prefix."""
            message: str
            line: int | None  # 1-based
            def __init__(self, message: str, line: int | None = None) -> None: ...

        @dataclass(frozen=True)
        class Amount:
            """quantity has at most two places; currency is three capitals A-Z.
            Raises TypeError for a float quantity."""
            quantity: Decimal
            currency: str
            def __neg__(self) -> "Amount": ...
            def __str__(self) -> str:
                """Two places and grouping: '-1,200.00 USD'. Zero has no sign."""

        def parse_amount(text: str) -> Amount:
            """Reads '12.50 EUR' or '-1,200 USD': optional sign, commas only between thousands,
            at most two places, three capitals. Otherwise raises LedgerError naming the text, with no line."""

        class Balance:
            """A mutable sum for each currency."""
            def __init__(self, amounts: Iterable[Amount] = ()) -> None: ...
            def add(self, amount: Amount) -> None: ...
            def get(self, currency: str) -> Amount:
                """A zero Amount if nothing is held in it."""
            def amounts(self) -> list[Amount]:
                """The non-zero sums, sorted by currency."""

        def validate_account(name: str) -> None:
            """Raises LedgerError naming it, with no line, unless it is a ':' path whose first part is exactly
            Assets, Liabilities, Equity, Income or Expenses, and whose parts are not empty and hold no
            whitespace but single inner spaces."""

        def is_within(account: str, parent: str) -> bool:
            """True for parent itself and its subaccounts. Compares whole parts, case-sensitively."""

        def lineage(account: str) -> list[str]:
            """'Assets:Bank:Main' gives ['Assets', 'Assets:Bank', 'Assets:Bank:Main']."""

        def clean_payee(text: str) -> str:
            """A payee that survives as journal text: ';' becomes ',', each run of whitespace or control
            characters becomes one space, the ends are stripped, and an empty result becomes 'Unknown'."""

        def validate_tag(tag: str) -> None:
            """Raises LedgerError naming it, with no line, if it is empty or holds whitespace."""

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

  - id: m02
    name: journal
    objective: "Parse journal text, write transactions as text, and append them to a journal file atomically."
    dependencies: [m01]
    estimate_lines: 280
    owns: [src/ledger/journal.py, tests/test_journal.py]
    covers: ["The journal file"]
    acceptance:
      - "The PRD's example gives its transaction with tags, its assertion and its budget, each with its line; comments are ignored."
      - "Text with a byte order mark or CRLF line ends parses the same as text without."
      - "Two or more spaces or a tab part account from amount; single spaces stay in the account name."
      - "Only words after ';' that start with '#' become tags."
      - "A posting with no amount takes the remainder, as one posting per currency; two such postings are an error."
      - "A file with a bad date, account and amount, a missing payee, a stray posting and an unbalanced transaction reports all of them, each with its line."
      - "A second budget for one account is an error at its line."
      - "Transactions come out sorted by date, in file order within a day."
      - "Written transactions have aligned amounts and read back equal, also when the payee holds '#' or starts with 'balance'."
      - "Appending keeps the existing bytes, even with a byte order mark, CRLF or no final newline, and the result parses."
      - "If the atomic replacement fails, the journal is unchanged and no temporary file remains."
    contract:
      src/ledger/journal.py: |
        class JournalError(LedgerError):
            """errors holds every error in the text, at least one, each with its line, in line order."""
            errors: list[LedgerError]
            def __init__(self, errors: list[LedgerError]) -> None: ...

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

        def format_transactions(transactions: Sequence[Transaction]) -> str:
            """Journal text in the order given, every amount written and aligned, a blank line between
            transactions, LF line ends and a final newline; '' for none. Each parses back equal."""

        def append_transactions(path: Path, transactions: Sequence[Transaction]) -> None:
            """Appends to an existing file by atomic replacement, keeping its bytes, line-end style and
            permissions. Does nothing for no transactions. Raises OSError, leaving the file unchanged."""

  - id: m03
    name: query
    objective: "Parse a query into a predicate on postings."
    dependencies: [m01]
    estimate_lines: 240
    owns: [src/ledger/query.py, tests/test_query.py]
    covers: ["Queries"]
    acceptance:
      - "An empty or blank query selects everything."
      - "An account term selects that account and those below it in any letter case; Expenses:Food does not select Expenses:Foodstuff."
      - "payee: matches bare or quoted text within the payee in any letter case."
      - "tag: selects by the transaction's tags and currency: by the posting's currency."
      - "date: selects a year, month or day; a range includes the whole of both ends, and either may be left out."
      - "amount with >, <, >=, <= and = compares the signed amount exactly."
      - "not binds tightest, then and (written or implied), then or; parentheses override this."
      - "Unbalanced parentheses, an unclosed quote, a dangling operator, an empty value and a bad date or number raise QueryError with the column at fault."
    contract:
      src/ledger/query.py: |
        class QueryError(LedgerError):
            """line is None. The message does not repeat the column."""
            column: int  # 1-based
            def __init__(self, message: str, column: int) -> None: ...

        def parse_query(text: str) -> Callable[[Transaction, Posting], bool]:
            """The result says whether a posting of a transaction is selected. Blank text selects everything.
            Example: 'Expenses:Food (tag:weekly or payee:"corner bakery") date:2026-01 not amount>100'.
            Raises QueryError if malformed, as '(tag:food' is."""

  - id: m04
    name: reports
    objective: "Build the five reports as tables and render tables as aligned text or CSV."
    dependencies: [m01]
    estimate_lines: 320
    owns: [src/ledger/reports.py, tests/test_reports.py]
    covers: ["Reports"]
    acceptance:
      - "balance lists each selected account and its parents by name, with totals that include subaccounts, a row per currency and the grand total last."
      - "A depth hides deeper accounts without changing any total."
      - "register lists postings by date with payee, account, amount and a running total kept per currency."
      - "monthly gives income as a positive number, expenses and savings per currency for every month from first to last, empty months included."
      - "budget gives limit, spent, left and share for that month and the limit's currency, subaccounts included, with OVER only when spending exceeds the limit."
      - "A zero budget limit causes no division error."
      - "Only failing assertions are reported, with line, asserted and found; subaccounts and the whole of that day count, later days and other currencies do not."
      - "Text tables have aligned columns with amounts to the right."
      - "CSV quotes cells properly and puts an apostrophe before text cells starting with =, +, - or @, but not before negative amounts."
      - "Every report builds and renders from empty input."
    contract:
      src/ledger/reports.py: |
        @dataclass(frozen=True)
        class Table:
            headers: tuple[str, ...]
            rows: tuple[tuple[str | Amount, ...], ...]

        def balance_report(selected: Sequence[tuple[Transaction, Posting]], depth: int | None = None) -> Table:
            """Columns Account (full name), Balance; the last rows are 'Total'. depth is 1 or more,
            and 1 shows only root accounts."""

        def register_report(selected: Sequence[tuple[Transaction, Posting]]) -> Table:
            """Columns Date, Payee, Account, Amount, Total. Keeps the given order within a day."""

        def monthly_report(selected: Sequence[tuple[Transaction, Posting]]) -> Table:
            """Columns Month (YYYY-MM), Income, Expenses, Saved."""

        def budget_report(journal: Journal, year: int, month: int) -> Table:
            """Columns Account, Limit, Spent, Left, Used, Status ('OVER' or ''). year and month must be valid."""

        def failed_assertions(journal: Journal) -> list[tuple[BalanceAssertion, Amount]]:
            """Each assertion that fails, with the amount found, in line order."""

        def check_report(journal: Journal) -> Table:
            """failed_assertions as a table. Columns Line, Account, Asserted, Found."""

        def render_text(table: Table) -> str:
            """Header, then rows, aligned; each line ends in LF. Amounts are written as str(amount)."""

        def render_csv(table: Table) -> str:
            """Header, then rows, safe for spreadsheets; each line ends in LF. Amounts are written as str(amount)."""

  - id: m05
    name: importer
    objective: "Turn the text of a bank's CSV statement into new transactions by TOML rules, leaving out duplicates. No I/O."
    dependencies: [m01]
    estimate_lines: 300
    owns: [src/ledger/importer.py, tests/test_importer.py]
    covers: ["Importing statements"]
    acceptance:
      - "The PRD's rules import a semicolon statement with dotted dates and 1.234,56 as exact, balanced transactions."
      - "date_format, delimiter and decimal_comma have their stated defaults; headers match in any case."
      - "Both inputs may have a byte order mark and CRLF line ends; blank rows are skipped."
      - "A debit is money out and a credit money in; a row that fills both or neither is an error with its line."
      - "The first rule found in the payee, in any case, sets the other account and the optional payee and tags."
      - "With no matching rule, money out goes to Expenses:Unknown and money in to Income:Unknown."
      - "Bad TOML, an unknown key at any level, a missing or mistyped value, and a bad pattern, account, currency or tag raise LedgerError naming it."
      - "A missing column, short row, bad date or bad amount raises LedgerError naming it, with the row's line in the file, blank lines counted."
      - "A row is skipped if an existing posting to the statement's account has its date and amount; each posting cancels one row only."
      - "Two equal new rows both get in, and importing the same statement again adds nothing."
      - "Payees from rows and rules pass through clean_payee, so semicolons, line breaks and empty payees cannot damage the journal."
    contract:
      src/ledger/importer.py: |
        class Rules:
            """A validated rules file. Opaque to callers; made by parse_rules."""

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

        def import_statement(text: str, rules: Rules, existing: Sequence[Transaction]) -> ImportResult:
            """text is the CSV, BOM and CRLF allowed. Each existing posting to the statement's account cancels
            one row with the same date and amount. Raises LedgerError for the first fault in the statement,
            such as a missing column or a bad date; for a row, with its line in text."""

  - id: m06
    name: cli
    objective: "The command line: read files, call the other parts, print results, and turn errors into messages and exit codes."
    dependencies: [m01, m02, m03, m04, m05]
    estimate_lines: 230
    owns: [src/ledger/cli.py, src/ledger/__main__.py, tests/test_cli.py]
    covers: ["Command line"]
    acceptance:
      - "python -m ledger uses the journal from -f, else LEDGER_FILE, else main.ledger."
      - "check exits 0 for a sound journal; otherwise each failed assertion goes to stderr as FILE:LINE: message with the amounts asserted and found, and it exits 1."
      - "balance, register and monthly print their report for the query, as text or with --csv as CSV; balance honours --depth."
      - "budget YYYY-MM prints that month's report as text or CSV."
      - "print writes each transaction that has a selected posting once, whole, as journal text."
      - "import appends the new transactions and says how many were added and skipped; a second run adds nothing."
      - "import --dry-run prints the new transactions and leaves the journal unchanged."
      - "Every error in a journal goes to stderr as FILE:LINE: message, with exit code 1 and no traceback."
      - "A wrong statement or rules file exits 1, names that file and the line where there is one, and leaves the journal byte for byte unchanged."
      - "Bad usage, including an invalid month or a depth below 1, exits 2; so does a bad query, whose message gives the column."
      - "A file that is missing, unreadable or not UTF-8, or a journal that cannot be written, exits 2 with its name and no traceback."
      - "Journal, statement and rules files work with a byte order mark, CRLF line ends and non-ASCII text."
    contract:
      src/ledger/cli.py: |
        def main(argv: Sequence[str] | None = None) -> int:
            """Runs one command and returns the exit code, also for bad usage. argv defaults to sys.argv[1:].
            __main__.py exits with the result."""
