import csv
import io
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from ledger import cli
from ledger.cli import main
from ledger.journal import parse_journal
from ledger.query import QueryError, parse_query

JOURNAL = """\
2026-01-01 Employer
    Assets:Checking    900.00 EUR
    Income:Salary

2026-01-05 Bakery ; #food
    Expenses:Food:Bread    4.20 EUR
    Expenses:Food:Cake    6.00 EUR
    Assets:Checking

2026-02-03 Landlord
    Expenses:Rent    500.00 EUR
    Assets:Checking

2026-01-31 balance Assets:Checking  889.80 EUR
budget Expenses:Food  10 EUR
"""
RULES = """\
account = "Assets:Checking"
currency = "EUR"
[columns]
date = "Date"
payee = "Text"
amount = "Amount"
"""
STATEMENT = """\
Date,Text,Amount
2026-01-05,Bakery,-10.20
2026-03-01,Grocer,-7.50
2026-03-02,Refund,3.00
"""
IMPORT = ("import", "bank.csv", "bank.toml")
IMPORTED = [
    ("2026-03-01", "Grocer", {"Assets:Checking": "-7.50 EUR", "Expenses:Unknown": "7.50 EUR"}),
    ("2026-03-02", "Refund", {"Assets:Checking": "3.00 EUR", "Income:Unknown": "-3.00 EUR"}),
]


def write(name, text):
    Path(name).write_bytes(text.encode("utf-8"))


def read(name):
    return Path(name).read_bytes().decode("utf-8")


def rows(text):
    return list(csv.reader(io.StringIO(text)))


def words(text):
    """Text lines with the alignment taken out."""
    return [" ".join(line.split()) for line in text.splitlines()]


def entries(text):
    return [
        (str(t.date), t.payee, {p.account: str(p.amount) for p in t.postings})
        for t in parse_journal(text).transactions
    ]


def python_m_ledger(*args, env=None, **options):
    source = str(Path(cli.__file__).resolve().parents[1])
    done = subprocess.run(
        [sys.executable, "-B", "-m", "ledger", *args],
        env={**os.environ, "PYTHONPATH": source, **(env or {})},
        capture_output=True,
        encoding="utf-8",
        timeout=60,
        **options,
    )
    return done.returncode, done.stdout, done.stderr


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LEDGER_FILE", raising=False)
    write("main.ledger", JOURNAL)
    write("bank.csv", STATEMENT)
    write("bank.toml", RULES)


@pytest.fixture
def run(capsys):
    def run(*args):
        code = main(args)
        out, err = capsys.readouterr()
        return code, out, err

    return run


@pytest.mark.parametrize(
    "args, env, payee",
    [
        (["-f", "flag.ledger"], {"LEDGER_FILE": "env.ledger"}, "flag"),
        (["-f", "flag.ledger"], {}, "flag"),
        ([], {"LEDGER_FILE": "env.ledger"}, "env"),
        ([], {"LEDGER_FILE": ""}, "main"),
        ([], {}, "main"),
    ],
)
def test_a1_flag_then_environment_then_default(args, env, payee):
    for name in ("flag", "env", "main"):
        write(f"{name}.ledger", f"2026-01-01 {name}\n    Assets:Cash  1 EUR\n    Income:Gift\n")
    code, out, err = python_m_ledger(*args, "print", env=env)
    assert (code, err) == (0, "")
    assert entries(out) == [("2026-01-01", payee, {"Assets:Cash": "1.00 EUR", "Income:Gift": "-1.00 EUR"})]


def test_a2_sound_journal_exits_0(run):
    assert run("check") == (0, "", "")


def test_a2_each_failed_assertion_is_reported(run):
    write(
        "main.ledger",
        "2026-01-01 Gift\n    Assets:Cash  10 EUR\n    Income:Gift\n\n"
        "2026-01-02 balance Assets:Cash  11 EUR\n"
        "2026-01-03 balance Assets:Cash  10 EUR\n"
        "2026-01-04 balance Assets:Bank  5 EUR\n",
    )
    assert run("check") == (
        1,
        "",
        "main.ledger:5: balance assertion failed for Assets:Cash: asserted 11.00 EUR, found 10.00 EUR\n"
        "main.ledger:7: balance assertion failed for Assets:Bank: asserted 5.00 EUR, found 0.00 EUR\n",
    )


def test_a3_balance_for_a_query_as_text_and_csv(run):
    code, out, err = run("balance", "Expenses:Food", "--csv")
    assert (code, err) == (0, "")
    assert rows(out)[0] == ["Account", "Balance"]
    assert ["Expenses:Food:Bread", "4.20 EUR"] in rows(out)
    assert rows(out)[-1] == ["Total", "10.20 EUR"]
    assert "Rent" not in out

    code, out, err = run("balance", "Expenses:Food")
    assert (code, err) == (0, "")
    assert words(out)[0] == "Account Balance"
    assert "Expenses:Food:Bread 4.20 EUR" in words(out)
    assert words(out)[-1] == "Total 10.20 EUR"
    assert "Rent" not in out


def test_a3_balance_honours_depth(run):
    code, out, _ = run("balance", "--depth", "1", "Expenses", "--csv")
    assert code == 0
    assert rows(out) == [["Account", "Balance"], ["Expenses", "510.20 EUR"], ["Total", "510.20 EUR"]]

    code, out, _ = run("balance", "--depth", "2")
    assert code == 0
    assert {"Assets:Checking 389.80 EUR", "Expenses:Food 10.20 EUR"} <= set(words(out))
    assert "Bread" not in out


def test_a3_register_for_a_query_as_text_and_csv(run):
    code, out, _ = run("register", "Expenses:Food", "--csv")
    assert code == 0
    assert rows(out) == [
        ["Date", "Payee", "Account", "Amount", "Total"],
        ["2026-01-05", "Bakery", "Expenses:Food:Bread", "4.20 EUR", "4.20 EUR"],
        ["2026-01-05", "Bakery", "Expenses:Food:Cake", "6.00 EUR", "10.20 EUR"],
    ]

    code, out, _ = run("register", "Expenses:Rent")
    assert code == 0
    assert words(out)[0] == "Date Payee Account Amount Total"
    assert words(out)[-1] == "2026-02-03 Landlord Expenses:Rent 500.00 EUR 500.00 EUR"
    assert "Bakery" not in out


def test_a3_monthly_for_a_query_as_text_and_csv(run):
    code, out, _ = run("monthly", "date:2026-01", "--csv")
    assert code == 0
    assert rows(out)[:2] == [
        ["Month", "Income", "Expenses", "Saved"],
        ["2026-01", "900.00 EUR", "10.20 EUR", "889.80 EUR"],
    ]
    assert "2026-02" not in out

    code, out, _ = run("monthly", "date:2026-01")
    assert code == 0
    assert words(out)[0] == "Month Income Expenses Saved"
    assert "2026-01 900.00 EUR 10.20 EUR 889.80 EUR" in words(out)
    assert "2026-02" not in out


@pytest.mark.parametrize(
    "month, spent, left, status",
    [("2026-01", "10.20 EUR", "-0.20 EUR", "OVER"), ("2026-02", "0.00 EUR", "10.00 EUR", "")],
)
def test_a4_budget_for_the_month_as_text_and_csv(run, month, spent, left, status):
    code, out, _ = run("budget", month, "--csv")
    assert code == 0
    assert rows(out)[0] == ["Account", "Limit", "Spent", "Left", "Used", "Status"]
    assert rows(out)[1][:4] == ["Expenses:Food", "10.00 EUR", spent, left]
    assert rows(out)[1][5] == status

    code, out, _ = run("budget", month)
    assert code == 0
    assert words(out)[0] == "Account Limit Spent Left Used Status"
    assert f"Expenses:Food 10.00 EUR {spent} {left}" in " ".join(out.split())
    assert ("OVER" in out) == (status == "OVER")


def test_a5_prints_a_transaction_once_and_whole(run):
    code, out, err = run("print", "Expenses:Food")
    assert (code, err) == (0, "")
    assert entries(out) == [
        (
            "2026-01-05",
            "Bakery",
            {"Expenses:Food:Bread": "4.20 EUR", "Expenses:Food:Cake": "6.00 EUR", "Assets:Checking": "-10.20 EUR"},
        )
    ]
    assert parse_journal(out).transactions[0].tags == ("food",)
    assert run("print", "Liabilities") == (0, "", "")


def test_a5_equal_transactions_are_both_printed(run):
    write("main.ledger", "2026-01-01 Bus\n    Expenses:Bus  2 EUR\n    Assets:Cash\n\n" * 2)
    code, out, _ = run("print")
    assert code == 0
    assert entries(out) == [("2026-01-01", "Bus", {"Expenses:Bus": "2.00 EUR", "Assets:Cash": "-2.00 EUR"})] * 2


def test_a6_import_appends_and_a_second_run_adds_nothing(run):
    assert run(*IMPORT) == (0, "2 added, 1 skipped\n", "")
    after = read("main.ledger")
    assert after.startswith(JOURNAL)
    assert entries(after) == entries(JOURNAL) + IMPORTED
    assert run(*IMPORT) == (0, "0 added, 3 skipped\n", "")
    assert read("main.ledger") == after


def test_a6_import_keeps_a_link_to_the_journal(run):
    Path("link.ledger").symlink_to("main.ledger")
    assert run("-f", "link.ledger", *IMPORT) == (0, "2 added, 1 skipped\n", "")
    assert Path("link.ledger").is_symlink()
    assert entries(read("main.ledger"))[3:] == IMPORTED


def test_a7_dry_run_prints_and_changes_nothing(run):
    code, out, err = run(*IMPORT, "--dry-run")
    assert (code, err) == (0, "")
    assert entries(out) == IMPORTED
    assert read("main.ledger") == JOURNAL


@pytest.mark.parametrize(
    "args", [["check"], ["balance"], ["register"], ["monthly"], ["budget", "2026-01"], ["print"], IMPORT]
)
def test_a8_every_journal_error_is_reported(run, args):
    write("bad.ledger", "budget Nowhere  5 EUR\n\n# fine\nbudget Expenses:Food  1.234 EUR\n")
    code, out, err = run("-f", "bad.ledger", *args)
    assert (code, out) == (1, "")
    located = [line.split(": ", 1) for line in err.splitlines()]
    assert [place for place, _ in located] == ["bad.ledger:1", "bad.ledger:4"]
    assert "Nowhere" in located[0][1]
    assert "1.234" in located[1][1]
    assert "Traceback" not in err


@pytest.mark.parametrize(
    "name, text, pattern",
    [
        ("bank.csv", "Date,Text,Amount\n2026-03-01,Good,-1.00\nsoon,Bad,-2.00\n", "bank.csv:3: "),
        ("bank.csv", "Date,Text\n2026-03-01,Grocer\n", "bank.csv:"),
        ("bank.toml", "account = = 1\n", "bank.toml:"),
        ("bank.toml", RULES.replace("Assets:Checking", "Nowhere"), "bank.toml:"),
    ],
)
def test_a9_wrong_statement_or_rules(run, name, text, pattern):
    write(name, text)
    code, out, err = run(*IMPORT)
    assert (code, out) == (1, "")
    assert err.startswith(pattern)
    assert ":None:" not in err
    assert Path("main.ledger").read_bytes() == JOURNAL.encode("utf-8")


@pytest.mark.parametrize(
    "args, message",
    [
        ([], "COMMAND"),
        (["dance"], "dance"),
        (["check", "--csv"], "--csv"),
        (["import", "bank.csv"], "RULES"),
        (["budget"], "YYYY-MM"),
        (["budget", "2026-13"], "invalid month '2026-13'"),
        (["budget", "2026-00"], "invalid month '2026-00'"),
        (["budget", "2026-1"], "invalid month '2026-1'"),
        (["budget", "0000-01"], "invalid month '0000-01'"),
        (["balance", "--depth", "0"], "invalid depth '0'"),
        (["balance", "--depth=-1"], "invalid depth '-1'"),
        (["balance", "--depth", "two"], "invalid depth 'two'"),
    ],
)
def test_a10_bad_usage_exits_2(run, args, message):
    code, out, err = run(*args)
    assert (code, out) == (2, "")
    assert message in err.splitlines()[-1]


@pytest.mark.parametrize("command", ["balance", "register", "monthly", "print"])
def test_a10_bad_query_gives_the_column(run, command):
    with pytest.raises(QueryError) as caught:
        parse_query("Expenses (tag:food")
    assert run(command, "Expenses (tag:food") == (
        2,
        "",
        f"ledger: bad query at column {caught.value.column}: {caught.value.message}\n",
    )


def test_a10_help_is_not_bad_usage(run):
    code, out, err = run("--help")
    assert (code, err) == (0, "")
    assert "usage: ledger" in out


@pytest.mark.parametrize("name", ["main.ledger", "bank.csv", "bank.toml"])
def test_a11_missing_unreadable_or_not_utf8(run, name):
    Path(name).write_bytes(b"# fine\n# caf\xe9\n")
    assert run(*IMPORT) == (2, "", f"{name}:2: not valid UTF-8\n")
    Path(name).unlink()
    assert run(*IMPORT) == (2, "", f"{name}: cannot read: No such file or directory\n")
    Path(name).mkdir()  # unreadable as a file, even for root
    assert run(*IMPORT) == (2, "", f"{name}: cannot read: Is a directory\n")


def test_a11_journal_that_cannot_be_written():
    def forbid_writing():  # unlike permissions, this limit also binds root
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    code, out, err = python_m_ledger(*IMPORT, preexec_fn=forbid_writing)
    assert (code, out) == (2, "")
    assert err.startswith("main.ledger: cannot write: ")
    assert "Traceback" not in err
    assert read("main.ledger") == JOURNAL


def test_a12_bom_crlf_and_non_ascii(run):
    def windows(text):
        return "\ufeff" + text.replace("\n", "\r\n")

    journal = windows("2026-01-01 Bäckerei\n    Expenses:Café  2 EUR\n    Assets:Küche\n")
    write("main.ledger", journal)
    write("bank.toml", windows(RULES.replace("Checking", "Küche").replace("Text", "Empfänger")))
    write("bank.csv", windows("Date,Empfänger,Amount\n2026-01-01,Bäckerei,-2.00\n2026-01-02,東京 Straße,-3.00\n"))

    assert run(*IMPORT) == (0, "1 added, 1 skipped\n", "")
    assert read("main.ledger").startswith(journal)
    assert "\n" not in read("main.ledger").replace("\r\n", "")

    code, out, err = python_m_ledger("print", env={"PYTHONIOENCODING": "ascii"})
    assert (code, err) == (0, "")
    assert entries(out) == [
        ("2026-01-01", "Bäckerei", {"Expenses:Café": "2.00 EUR", "Assets:Küche": "-2.00 EUR"}),
        ("2026-01-02", "東京 Straße", {"Expenses:Unknown": "3.00 EUR", "Assets:Küche": "-3.00 EUR"}),
    ]
