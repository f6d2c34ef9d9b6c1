from datetime import date
from decimal import Decimal

import pytest

from ledger.importer import ImportResult, import_statement, parse_rules
from ledger.model import Amount, LedgerError, Posting, Transaction

TOP = 'account = "Assets:Checking"\ncurrency = "EUR"\n'
COLUMNS = '[columns]\ndate = "Date"\npayee = "Text"\namount = "Amount"\n'
MINIMAL = TOP + COLUMNS
SPLIT = TOP + '[columns]\ndate = "Date"\npayee = "Text"\ndebit = "Out"\ncredit = "In"\n'
RULE = MINIMAL + '[[rules]]\nmatch = "baker"\naccount = "Expenses:Food"\n'
HEADER = "Date,Text,Amount\n"
PRD_RULES = """\
account = "Assets:Checking"
currency = "EUR"
date_format = "%d.%m.%Y"
delimiter = ";"
decimal_comma = true

[columns]
date = "Booked"
payee = "Text"
amount = "Amount"

[[rules]]
match = "bakery|baker"
account = "Expenses:Food:Bakery"
payee = "Corner Bakery"
tags = ["food"]
"""


def run(statement, rules=MINIMAL, existing=()):
    return import_statement(statement, parse_rules(rules), existing)


def posting(account, quantity, currency="EUR"):
    return Posting(account, Amount(Decimal(quantity), currency))


def rows(result):
    """Each transaction as its date, payee and the amount posted to Assets:Checking."""
    return [
        (t.date.isoformat(), t.payee, str(p.amount))
        for t in result.transactions
        for p in t.postings
        if p.account == "Assets:Checking"
    ]


def booked(day, account, quantity, currency="EUR"):
    own = posting(account, quantity, currency)
    other = Posting("Expenses:Food", -own.amount)
    return Transaction(date.fromisoformat(day), "Entered by hand", (other, own))


def test_a1_prd_rules_give_exact_balanced_transactions():
    result = run(
        "Booked;Text;Amount\n31.01.2026;Salary;1.234,56\n05.01.2026;BAKERY 12;-4,20\n", PRD_RULES
    )
    assert result == ImportResult(
        transactions=(
            Transaction(
                date(2026, 1, 31),
                "Salary",
                (posting("Assets:Checking", "1234.56"), posting("Income:Unknown", "-1234.56")),
            ),
            Transaction(
                date(2026, 1, 5),
                "Corner Bakery",
                (posting("Assets:Checking", "-4.20"), posting("Expenses:Food:Bakery", "4.20")),
                ("food",),
            ),
        ),
        skipped=0,
    )
    assert [sum(p.amount.quantity for p in t.postings) for t in result.transactions] == [0, 0]


def test_a2_defaults_are_iso_dates_commas_and_decimal_points():
    result = run('Date,Text,Amount\n2026-01-05,Rent,"-1,234.56"\n', MINIMAL)
    assert rows(result) == [("2026-01-05", "Rent", "-1,234.56 EUR")]


def test_a2_headers_match_in_any_case_and_order():
    result = run("AMOUNT,Note,date,tExT\n-4.20,ignored,2026-01-05,Bakery\n")
    assert rows(result) == [("2026-01-05", "Bakery", "-4.20 EUR")]


def test_a3_bom_and_crlf_in_both_inputs():
    result = run(
        "\ufeffDate,Text,Amount\r\n2026-01-05,Bakery,-4.20\r\n",
        "\ufeff" + MINIMAL.replace("\n", "\r\n"),
    )
    assert rows(result) == [("2026-01-05", "Bakery", "-4.20 EUR")]


def test_a3_blank_rows_are_skipped_and_not_counted():
    result = run("\nDate,Text,Amount\n\n2026-01-05,A,-1\n  \n,,\n2026-01-06,B,2\n\n")
    assert rows(result) == [("2026-01-05", "A", "-1.00 EUR"), ("2026-01-06", "B", "2.00 EUR")]
    assert result.skipped == 0


def test_a4_debit_is_out_and_credit_is_in():
    result = run(
        "Date,Text,Out,In\n2026-01-05,A,4.20,\n2026-01-06,B,,100\n2026-01-07,C,-3,\n", SPLIT
    )
    assert rows(result) == [
        ("2026-01-05", "A", "-4.20 EUR"),
        ("2026-01-06", "B", "100.00 EUR"),
        ("2026-01-07", "C", "-3.00 EUR"),
    ]


@pytest.mark.parametrize("cells, named", [("1,2", "both"), (",", "neither"), (",-5", "'-5'")])
def test_a4_both_neither_or_negative_credit_is_an_error_with_its_line(cells, named):
    with pytest.raises(LedgerError) as caught:
        run(f"Date,Text,Out,In\n2026-01-05,A,4.20,\n2026-01-06,B,{cells}\n", SPLIT)
    assert named in str(caught.value)
    assert caught.value.line == 3


def test_a5_first_rule_found_in_any_case_sets_account_payee_and_tags():
    rules = MINIMAL + (
        '[[rules]]\nmatch = "bak(er|ing)"\naccount = "Expenses:Bread"\n'
        'payee = "Corner Bakery"\ntags = ["food", "#daily"]\n'
        '[[rules]]\nmatch = "SHOP"\naccount = "Expenses:Shopping"\n'
    )
    result = run(HEADER + "2026-01-05,Shop of the BAKER,-4\n2026-01-06,Toy shop 7,-9\n", rules)
    assert [(t.postings[1].account, t.payee, t.tags) for t in result.transactions] == [
        ("Expenses:Bread", "Corner Bakery", ("food", "daily")),
        ("Expenses:Shopping", "Toy shop 7", ()),
    ]


def test_a6_unmatched_rows_go_to_unknown_accounts():
    result = run(HEADER + "2026-01-05,Kiosk,-4.20\n2026-01-06,Gift,50\n", RULE)
    assert [t.postings for t in result.transactions] == [
        (posting("Assets:Checking", "-4.20"), posting("Expenses:Unknown", "4.20")),
        (posting("Assets:Checking", "50"), posting("Income:Unknown", "-50")),
    ]


@pytest.mark.parametrize(
    "text, named",
    [
        ("account = ", "invalid TOML"),
        # Unknown keys
        ("colour = 1\n" + MINIMAL, "unknown key 'colour'"),
        (MINIMAL + 'memo = "Memo"\n', "unknown key 'memo'"),
        (RULE + 'label = "x"\n', "unknown key 'label'"),
        # Missing values
        ('currency = "EUR"\n' + COLUMNS, "missing key 'account'"),
        ('account = "Assets:Checking"\n' + COLUMNS, "missing key 'currency'"),
        (TOP, "missing key 'columns'"),
        (MINIMAL.replace('date = "Date"\n', ""), "missing key 'date'"),
        (MINIMAL.replace('amount = "Amount"\n', ""), "missing key 'amount'"),
        (SPLIT.replace('credit = "In"\n', ""), "missing key 'credit'"),
        (MINIMAL + '[[rules]]\naccount = "Expenses:Food"\n', "missing key 'match'"),
        (MINIMAL + '[[rules]]\nmatch = "x"\n', "missing key 'account' (in rule 1)"),
        # Mistyped values
        (MINIMAL.replace('"EUR"', "5"), "'currency' must be a string"),
        ('decimal_comma = "yes"\n' + MINIMAL, "'decimal_comma' must be true or false"),
        (TOP + "columns = 1\n", "'columns' must be a table"),
        (MINIMAL.replace('"Date"', "1"), "'date' must be a string"),
        ("rules = 1\n" + MINIMAL, "'rules' must be an array"),
        ("rules = [1]\n" + MINIMAL, "'rules' must be a table"),
        (RULE + "payee = 1\n", "'payee' must be a string"),
        (RULE + 'tags = "food"\n', "'tags' must be an array"),
        (RULE + "tags = [1]\n", "'tags' must be an array of strings"),
        # Bad values
        (RULE.replace("baker", "(baker"), "bad pattern '(baker'"),
        (MINIMAL.replace("Assets:Checking", "Bank:Main"), "Bank:Main"),
        (RULE.replace("Expenses:Food", "Costs:Food"), "Costs:Food"),
        (RULE.replace("Expenses:Food", "Expenses:A;B"), "Expenses:A;B"),
        (MINIMAL.replace("EUR", "euro"), "bad currency 'euro'"),
        (RULE + 'tags = ["two words"]\n', "two words"),
        ('delimiter = ";;"\n' + MINIMAL, "bad delimiter ';;'"),
        ('date_format = "%d.%m"\n' + MINIMAL, "bad date_format '%d.%m'"),
        ('date_format = "%d.%d.%Y"\n' + MINIMAL, "bad date_format '%d.%d.%Y'"),
        (SPLIT + 'amount = "Amount"\n', "either 'amount' or 'debit' and 'credit'"),
        (MINIMAL.replace('"Text"', '""'), "'payee' must not be empty"),
    ],
)
def test_a7_faults_in_the_rules_are_named(text, named):
    with pytest.raises(LedgerError) as caught:
        parse_rules(text)
    assert named in str(caught.value)


@pytest.mark.parametrize(
    "statement, named, line",
    [
        ("", "missing column 'Date'", None),
        ("\nDate,Text\n2026-01-05,A\n", "missing column 'Amount'", 2),
        ("Date,Text,Amount,AMOUNT\n", "'Amount' appears more than once", 1),
        (HEADER + "\n2026-01-05,A\n", "short row: no value for column 'Amount'", 3),
        (HEADER + "2026-01-05,A,1,200.00\n", "long row: '200.00'", 2),
        (HEADER + "\n\n2026-02-30,A,1\n", "bad date '2026-02-30'", 4),
        (HEADER + "2026-01-05,A,1\r\n\r\n2026-01-05,B,lots\r\n", "bad amount 'lots'", 4),
        (HEADER + "2026-01-05,A,1.234\n", "bad amount '1.234'", 2),
        (HEADER + "2026-01-05,A,NaN\n", "bad amount 'NaN'", 2),
        (HEADER + "2026-01-05,A,\n", "bad amount ''", 2),
        (HEADER + '2026-01-05,"A\nB",1\nsoon,"C\nD",1\n', "bad date 'soon'", 4),
        (HEADER + '\n2026-01-05,"A,1\n', "invalid CSV", 3),
        (HEADER + 'first,A,1\n2026-01-05,"A,1\n', "bad date 'first'", 2),
    ],
)
def test_a8_faults_in_the_statement_are_named_with_their_line(statement, named, line):
    with pytest.raises(LedgerError) as caught:
        run(statement)
    assert named in str(caught.value)
    assert caught.value.line == line


def test_a8_decimal_point_is_a_bad_amount_under_decimal_comma():
    with pytest.raises(LedgerError) as caught:
        run("Booked;Text;Amount\n05.01.2026;A;-4.20\n", PRD_RULES)
    assert "bad amount '-4.20'" in str(caught.value)
    assert caught.value.line == 2


@pytest.mark.parametrize("postings, payees", [(1, ["B", "C"]), (2, ["C"]), (3, [])])
def test_a9_each_existing_posting_cancels_one_row(postings, payees):
    result = run(
        HEADER + "2026-01-05,A,-4.20\n2026-01-05,B,-4.20\n2026-01-05,C,-4.20\n",
        existing=[booked("2026-01-05", "Assets:Checking", "-4.2")] * postings,
    )
    assert [t.payee for t in result.transactions] == payees
    assert result.skipped == postings


@pytest.mark.parametrize(
    "day, account, quantity, currency",
    [
        ("2026-01-06", "Assets:Checking", "-4.20", "EUR"),
        ("2026-01-05", "Assets:Savings", "-4.20", "EUR"),
        ("2026-01-05", "Assets:Checking:Sub", "-4.20", "EUR"),
        ("2026-01-05", "Assets:Checking", "-4.21", "EUR"),
        ("2026-01-05", "Assets:Checking", "4.20", "EUR"),
        ("2026-01-05", "Assets:Checking", "-4.20", "USD"),
    ],
)
def test_a9_a_posting_that_differs_cancels_nothing(day, account, quantity, currency):
    existing = [booked(day, account, quantity, currency)]
    result = run(HEADER + "2026-01-05,A,-4.20\n", existing=existing)
    assert rows(result) == [("2026-01-05", "A", "-4.20 EUR")]
    assert result.skipped == 0


def test_a10_equal_rows_both_get_in_and_a_second_import_adds_nothing():
    statement = HEADER + "2026-01-05,Bakery,-4.20\n2026-01-05,Bakery,-4.20\n"
    first = run(statement)
    assert rows(first) == [("2026-01-05", "Bakery", "-4.20 EUR")] * 2
    assert first.skipped == 0
    assert run(statement, existing=first.transactions) == ImportResult((), 2)


@pytest.mark.parametrize(
    "cell, payee", [("Shop; till 4", "Shop, till 4"), ('"Two\r\nlines"', "Two lines"), ("", "Unknown")]
)
def test_a11_row_payees_are_cleaned(cell, payee):
    result = run(HEADER + f"2026-01-05,{cell},-1\n")
    assert [t.payee for t in result.transactions] == [payee]


@pytest.mark.parametrize("written, payee", [(" A;B\\nC ", "A,B C"), ("", "Unknown")])
def test_a11_rule_payees_are_cleaned(written, payee):
    result = run(HEADER + "2026-01-05,Baker,-1\n", RULE + f'payee = "{written}"\n')
    assert [t.payee for t in result.transactions] == [payee]
