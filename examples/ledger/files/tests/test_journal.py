import os
import stat
from datetime import date
from decimal import Decimal

import pytest

from ledger.journal import JournalError, append_transactions, format_transactions, parse_journal
from ledger.model import Amount, BalanceAssertion, Budget, LedgerError, Posting, Transaction

EXAMPLE = """\
# Comments start with a hash.
2026-01-05 Corner Bakery ; #food #weekly
    Expenses:Food:Bakery    4.20 EUR
    Assets:Checking

2026-01-31 balance Assets:Checking  995.80 EUR
budget Expenses:Food  300 EUR
"""
BODY = "    Expenses:Food  5 EUR\n    Assets:Cash\n"
SHOP_LF = b"2026-02-01 Shop\n    Expenses:Food   5.00 EUR\n    Assets:Cash    -5.00 EUR\n"
SHOP_CRLF = SHOP_LF.replace(b"\n", b"\r\n")


def eur(quantity):
    return Amount(Decimal(quantity), "EUR")


def purchase(payee="Shop", tags=()):
    postings = (Posting("Expenses:Food", eur("5")), Posting("Assets:Cash", eur("-5")))
    return Transaction(date(2026, 2, 1), payee, postings, tags)


def postings_of(text):
    (transaction,) = parse_journal(text).transactions
    return [(posting.account, str(posting.amount)) for posting in transaction.postings]


def errors_of(text):
    with pytest.raises(JournalError) as caught:
        parse_journal(text)
    return caught.value.errors


@pytest.fixture
def path(tmp_path):
    journal = tmp_path / "main.journal"
    journal.write_bytes(b"# old\n")
    return journal


def test_a1_example_gives_transaction_assertion_and_budget():
    journal = parse_journal(EXAMPLE)
    assert journal.transactions == (
        Transaction(
            date(2026, 1, 5),
            "Corner Bakery",
            (
                Posting("Expenses:Food:Bakery", eur("4.20")),
                Posting("Assets:Checking", eur("-4.20")),
            ),
            ("food", "weekly"),
        ),
    )
    assert journal.transactions[0].line == 2
    assert journal.assertions == (
        BalanceAssertion(date(2026, 1, 31), "Assets:Checking", eur("995.80"), 6),
    )
    assert journal.budgets == (Budget("Expenses:Food", eur("300"), 7),)


def test_a1_comments_among_postings_are_ignored():
    assert postings_of(
        "2026-01-05 Shop\n# one\n  Expenses:Food  5 EUR\n  # two\n  Assets:Cash\n"
    ) == [("Expenses:Food", "5.00 EUR"), ("Assets:Cash", "-5.00 EUR")]


@pytest.mark.parametrize("bom, newline", [("\ufeff", "\n"), ("", "\r\n"), ("\ufeff", "\r\n")])
def test_a2_bom_and_crlf_parse_the_same(bom, newline):
    journal = parse_journal(bom + EXAMPLE.replace("\n", newline))
    assert journal == parse_journal(EXAMPLE)
    assert [(t.payee, t.tags, t.line) for t in journal.transactions] == [
        ("Corner Bakery", ("food", "weekly"), 2)
    ]


@pytest.mark.parametrize("gap", ["  ", "     ", "\t", " \t", "\t "])
def test_a3_spaces_or_tab_part_account_from_amount(gap):
    assert postings_of(
        f"2026-01-05 Cafe\n    Expenses:Eating Out{gap}5 EUR\n\tAssets:Petty Cash\n"
    ) == [("Expenses:Eating Out", "5.00 EUR"), ("Assets:Petty Cash", "-5.00 EUR")]


def test_a3_single_space_does_not_start_an_amount():
    assert postings_of("2026-01-05 Cafe\n  Expenses:Food  5 EUR\n  Assets:Cash 7 EUR\n") == [
        ("Expenses:Food", "5.00 EUR"),
        ("Assets:Cash 7 EUR", "-5.00 EUR"),
    ]


def test_a4_only_hash_words_after_semicolon_are_tags():
    journal = parse_journal("2026-01-05 Shop #12 ; note #food a#b # #weekly\n" + BODY)
    assert [(t.payee, t.tags) for t in journal.transactions] == [("Shop #12", ("food", "weekly"))]


def test_a5_remainder_is_one_posting_per_currency():
    assert postings_of(
        "2026-01-05 Trip\n"
        "    Expenses:Hotel  100 USD\n"
        "    Assets:Cash\n"
        "    Expenses:Food  4.20 EUR\n"
        "    Expenses:Taxi  10 EUR\n"
    ) == [
        ("Expenses:Hotel", "100.00 USD"),
        ("Assets:Cash", "-14.20 EUR"),
        ("Assets:Cash", "-100.00 USD"),
        ("Expenses:Food", "4.20 EUR"),
        ("Expenses:Taxi", "10.00 EUR"),
    ]


def test_a5_zero_remainder_keeps_the_posting():
    assert postings_of("2026-01-05 Free\n  Expenses:Food  0 EUR\n  Assets:Cash\n") == [
        ("Expenses:Food", "0.00 EUR"),
        ("Assets:Cash", "0.00 EUR"),
    ]


def test_a5_two_postings_without_amount_are_an_error():
    errors = errors_of("2026-01-05 Shop\n  Expenses:Food  5 EUR\n  Assets:Cash\n  Assets:Bank\n")
    assert [(error.line, error.message) for error in errors] == [
        (4, "only one posting in a transaction may leave its amount out")
    ]


def test_a6_every_error_is_reported_with_its_line():
    lines = [
        "2026-02-30 Bad date",  # 1
        "    Expenses:Food  5 EUR",
        "    Assets:Cash",
        "2026-01-02 Bad account and amount",
        "    Stuff:Food  5 EUR",  # 5
        "    Assets:Cash  -5.001 EUR",  # 6
        "2026-01-03 ; #nopayee",  # 7
        "    Expenses:Food  5 EUR",
        "    Assets:Cash",
        "",
        "    Assets:Stray  1 EUR",  # 11
        "2026-01-04 Unbalanced",  # 12
        "    Expenses:Food  5 EUR",
        "    Assets:Cash  -4 EUR",
    ]
    errors = errors_of("\n".join(lines))
    assert [error.line for error in errors] == [1, 5, 6, 7, 11, 12]
    assert "invalid date '2026-02-30'" in errors[0].message
    assert "Stuff:Food" in errors[1].message
    assert "-5.001 EUR" in errors[2].message
    assert errors[3].message == "missing payee"
    assert errors[4].message == "posting outside a transaction"


@pytest.mark.parametrize(
    "text, lines",
    [
        ("20260105 Shop\n  Stuff  5 EUR\n  Assets:Cash  -4 EUR\n", [1, 1, 2]),
        ("2026-01-05 No postings\n", [1]),
        ("2026-01-05 balance Assets:Cash\n", [1]),
        ("budget Expenses:Food  5 EUR\n  Assets:Cash\n", [2]),
        ("# form\ffeed\nnonsense\n", [2]),
    ],
)
def test_a6_other_malformed_entries(text, lines):
    assert [error.line for error in errors_of(text)] == lines


def test_a7_second_budget_is_an_error_at_its_line():
    errors = errors_of(
        "budget Expenses:Food  300 EUR\n"
        "budget Expenses:Food:Bakery  30 EUR\n"
        "budget Expenses:Food  200 USD\n"
    )
    assert [(error.line, error.message) for error in errors] == [
        (3, "Expenses:Food already has a budget, on line 1")
    ]


def test_a8_sorted_by_date_then_file_order():
    journal = parse_journal(
        f"2026-03-01 Last\n{BODY}2026-02-01 Zebra\n{BODY}"
        f"2026-01-01 First\n{BODY}2026-02-01 Apple\n{BODY}"
    )
    assert [t.payee for t in journal.transactions] == ["First", "Zebra", "Apple", "Last"]


def test_a9_amounts_are_aligned_and_read_back_equal():
    rent = Transaction(
        date(2026, 1, 1),
        "Landlord",
        (Posting("Expenses:Rent", eur("1200")), Posting("Assets:Bank", eur("-1200"))),
        ("home", "monthly"),
    )
    text = format_transactions([purchase(), rent])
    assert text == (
        "2026-02-01 Shop\n"
        "    Expenses:Food       5.00 EUR\n"
        "    Assets:Cash        -5.00 EUR\n"
        "\n"
        "2026-01-01 Landlord ; #home #monthly\n"
        "    Expenses:Rent   1,200.00 EUR\n"
        "    Assets:Bank    -1,200.00 EUR\n"
    )
    assert parse_journal(text).transactions == (rent, purchase())
    assert format_transactions([]) == ""


@pytest.mark.parametrize(
    "payee", ["Shop #12", "#1 Café", "balance", "balance transfer", "balance Assets:Cash  5 EUR"]
)
def test_a9_awkward_payees_read_back_equal(payee):
    transaction = purchase(payee, ("food",))
    journal = parse_journal(format_transactions([transaction]))
    assert journal.transactions == (transaction,)
    assert journal.assertions == ()


@pytest.mark.parametrize("payee", ["", "a;b", "a\nb", " a"])
def test_a9_payee_that_would_not_read_back_is_refused(payee):
    with pytest.raises(LedgerError) as caught:
        format_transactions([purchase(payee)])
    assert "payee" in caught.value.message


@pytest.mark.parametrize(
    "existing, added",
    [
        (b"", SHOP_LF),
        (b"\xef\xbb\xbf", SHOP_LF),
        (b"# old\n", b"\n" + SHOP_LF),
        (b"# old\n\n", SHOP_LF),
        (b"# old", b"\n\n" + SHOP_LF),
        (b"# old\r\n", b"\r\n" + SHOP_CRLF),
        (b"\xef\xbb\xbf# old\r\nbudget Expenses:Food  3 EUR", b"\r\n\r\n" + SHOP_CRLF),
    ],
)
def test_a10_append_keeps_existing_bytes_and_parses(path, existing, added):
    path.write_bytes(existing)
    append_transactions(path, [purchase()])
    assert path.read_bytes() == existing + added
    assert parse_journal(path.read_bytes().decode("utf-8")).transactions == (purchase(),)


def test_a10_append_after_an_unterminated_posting(path):
    path.write_bytes(b"2026-01-01 Old\n  Expenses:Food  1 EUR\n  Assets:Cash")
    append_transactions(path, [purchase()])
    journal = parse_journal(path.read_text(encoding="utf-8"))
    assert [t.payee for t in journal.transactions] == ["Old", "Shop"]


def test_a10_append_keeps_permissions_and_symlink(path):
    path.chmod(0o640)
    link = path.with_name("link.journal")
    link.symlink_to(path)
    append_transactions(link, [purchase()])
    assert path.read_bytes() == b"# old\n\n" + SHOP_LF
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert link.is_symlink()
    assert sorted(os.listdir(path.parent)) == ["link.journal", "main.journal"]


def test_a10_missing_file_is_an_error_unless_there_is_nothing_to_append(tmp_path):
    append_transactions(tmp_path / "missing.journal", [])
    with pytest.raises(FileNotFoundError):
        append_transactions(tmp_path / "missing.journal", [purchase()])
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("step", ["replace", "fsync"])
def test_a11_failure_leaves_journal_unchanged_and_no_temporary_file(path, monkeypatch, step):
    def fail(*args, **kwargs):
        raise OSError("disk failure")

    monkeypatch.setattr(os, step, fail)
    with pytest.raises(OSError, match="disk failure"):
        append_transactions(path, [purchase()])
    assert path.read_bytes() == b"# old\n"
    assert os.listdir(path.parent) == ["main.journal"]


def test_a11_edit_saved_during_append_is_not_overwritten(path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: path.write_bytes(b"# edited\n"))
    with pytest.raises(OSError, match="journal changed"):
        append_transactions(path, [purchase()])
    assert path.read_bytes() == b"# edited\n"
    assert os.listdir(path.parent) == ["main.journal"]
