import datetime
from dataclasses import replace
from decimal import Decimal

import pytest

from ledger.model import (
    Amount,
    Balance,
    LedgerError,
    Posting,
    Transaction,
    clean_payee,
    is_within,
    lineage,
    parse_amount,
    validate_account,
    validate_tag,
    validate_transaction,
)


def transaction(*amounts, line=None):
    postings = tuple(Posting("Assets:Bank", parse_amount(text)) for text in amounts)
    return Transaction(datetime.date(2024, 1, 5), "Bakery", postings, line=line)


def rejection(function, *arguments):
    """The LedgerError that the call raises, or None if it succeeds."""
    try:
        function(*arguments)
    except LedgerError as error:
        return error
    return None


@pytest.mark.parametrize(
    "text, quantity, currency, printed",
    [
        ("12.50 EUR", "12.50", "EUR", "12.50 EUR"),
        ("-1,200 USD", "-1200", "USD", "-1,200.00 USD"),
        ("+0.1 GBP", "0.1", "GBP", "0.10 GBP"),
        ("1234567.89 CHF", "1234567.89", "CHF", "1,234,567.89 CHF"),
    ],
)
def test_a1_parses_exactly_and_prints(text, quantity, currency, printed):
    amount = parse_amount(text)
    assert isinstance(amount.quantity, Decimal)
    assert amount.quantity == Decimal(quantity)
    assert amount.currency == currency
    assert str(amount) == printed


def test_a1_zero_never_prints_a_minus():
    assert str(parse_amount("-0.00 EUR")) == "0.00 EUR"
    assert str(-parse_amount("0 EUR")) == "0.00 EUR"
    assert str(Amount(Decimal("-0"), "EUR")) == "0.00 EUR"


def test_a1_negation_is_exact():
    assert -parse_amount("-12.50 EUR") == Amount(Decimal("12.50"), "EUR")
    assert (
        str(-parse_amount("123456789012345678901234567890.12 EUR"))
        == "-123,456,789,012,345,678,901,234,567,890.12 EUR"
    )


@pytest.mark.parametrize(
    "text",
    [
        "1.234 EUR", "1.500 EUR",
        "12,50 EUR", "1,2345 EUR", "1234,567 EUR", ",123 EUR", "1, EUR", "1,,000 EUR", "0,123 EUR",
        "NaN EUR", "Infinity EUR", "1e3 EUR", "1E-2 EUR",
        "12.50", "12.50 eur", "12.50 EU", "12.50 EURO", "12.50 E1R", "12.50EUR",
        "EUR", "", "--1 EUR", "1_000 EUR", "\u0661\u0662 EUR",
    ],
)
def test_a2_malformed_amount_is_named(text):
    with pytest.raises(LedgerError) as caught:
        parse_amount(text)
    assert f"'{text}'" in caught.value.message
    assert caught.value.line is None


def test_a2_constructor_keeps_the_same_rules():
    assert "'1.234'" in rejection(Amount, Decimal("1.234"), "EUR").message
    assert "'NaN'" in rejection(Amount, Decimal("NaN"), "EUR").message
    assert "'eur'" in rejection(Amount, Decimal("1"), "eur").message


@pytest.mark.parametrize("quantity", [12.5, 1.0, 0.0])
def test_a3_float_is_refused(quantity):
    with pytest.raises(TypeError) as caught:
        Amount(quantity, "EUR")
    assert "float" in str(caught.value)


def test_a4_one_sum_per_currency_sorted():
    balance = Balance([parse_amount("5 USD"), parse_amount("0.10 EUR")])
    balance.add(parse_amount("0.20 EUR"))
    balance.add(parse_amount("-7 CHF"))
    assert [str(amount) for amount in balance.amounts()] == ["-7.00 CHF", "0.30 EUR", "5.00 USD"]
    assert balance.get("EUR") == Amount(Decimal("0.30"), "EUR")


def test_a4_zero_sums_are_left_out():
    balance = Balance(map(parse_amount, ["5 USD", "2 EUR", "-5 USD", "0 CHF"]))
    assert balance.amounts() == [Amount(Decimal("2"), "EUR")]
    assert balance.get("USD") == Amount(Decimal("0"), "USD")
    assert balance.get("GBP") == Amount(Decimal("0"), "GBP")
    assert Balance().amounts() == []


def test_a4_large_sums_are_not_rounded():
    balance = Balance(map(parse_amount, ["123456789012345678901234567890 EUR", "0.01 EUR"]))
    assert balance.get("EUR").quantity == Decimal("123456789012345678901234567890.01")


@pytest.mark.parametrize("root", ["Assets", "Liabilities", "Equity", "Income", "Expenses"])
def test_a5_single_spaces_are_accepted_under_every_root(root):
    assert rejection(validate_account, root) is None
    assert rejection(validate_account, f"{root}:Eating Out:Fish and Chips") is None
    assert isinstance(rejection(validate_account, f"{root}:Eating  Out"), LedgerError)


@pytest.mark.parametrize(
    "name",
    [
        "Savings:Bank", "assets:Bank", "AssetsX:Bank",
        "", ":Assets", "Assets:", "Assets::Bank",
        "Assets:My  Bank", "Assets:My\tBank", "Assets: Bank", "Assets:Bank ",
        "Assets:Bank\n", "Assets:My\u00a0Bank",
    ],
)
def test_a5_malformed_account_is_named(name):
    with pytest.raises(LedgerError) as caught:
        validate_account(name)
    assert f"'{name}'" in caught.value.message
    assert caught.value.line is None


def test_a6_is_within_compares_whole_parts():
    assert is_within("Expenses:Food:Bakery", "Expenses:Food") is True
    assert is_within("Expenses:Food", "Expenses:Food") is True
    assert is_within("Expenses:Foodstuff", "Expenses:Food") is False
    assert is_within("Expenses", "Expenses:Food") is False
    assert is_within("Expenses:food", "Expenses:Food") is False


def test_a6_lineage_lists_parents_and_account():
    assert lineage("Assets:Bank:Main") == ["Assets", "Assets:Bank", "Assets:Bank:Main"]
    assert lineage("Assets") == ["Assets"]


@pytest.mark.parametrize("amounts", [(), ("0 EUR",), ("5 EUR",)])
def test_a7_fewer_than_two_postings(amounts):
    with pytest.raises(LedgerError) as caught:
        validate_transaction(transaction(*amounts, line=7))
    assert caught.value.message == "transaction needs at least two postings"
    assert caught.value.line == 7


@pytest.mark.parametrize(
    "amounts, remainder",
    [
        (("5 EUR", "-4.99 EUR"), "0.01 EUR"),
        (("5 EUR", "-5 USD"), "5.00 EUR, -5.00 USD"),
        (("5 EUR", "-5 EUR", "2 USD", "-3 USD"), "-1.00 USD"),
    ],
)
def test_a7_non_zero_sum_in_any_currency(amounts, remainder):
    with pytest.raises(LedgerError) as caught:
        validate_transaction(transaction(*amounts, line=12))
    assert caught.value.message == f"transaction does not balance: off by {remainder}"
    assert caught.value.line == 12


def test_a7_accepted_only_once_every_currency_balances():
    assert rejection(validate_transaction, transaction("5 EUR", "-5 EUR")) is None
    assert rejection(validate_transaction, transaction("5 EUR", "-5 EUR", "2 USD", line=3)).line == 3
    assert rejection(validate_transaction, transaction("5 EUR", "-5 EUR", "2 USD", "-2 USD")) is None


@pytest.mark.parametrize(
    "text, expected",
    [
        ("Caf\u00e9 Central", "Caf\u00e9 Central"),
        ("Shop; ref;1", "Shop, ref,1"),
        ("  Corner \t\r\n Shop  ", "Corner Shop"),
        ("\x00A\x1b \x7fB\x9fC\u2028D\u00a0E\x07", "A B C D E"),
        ("", "Unknown"),
        (" \t\x00\n", "Unknown"),
    ],
)
def test_a8_clean_payee(text, expected):
    assert clean_payee(text) == expected


@pytest.mark.parametrize("tag", ["", "two words", "a\tb", "trip\n", " trip", "a\u00a0b"])
def test_a8_empty_or_spaced_tag_is_named(tag):
    with pytest.raises(LedgerError) as caught:
        validate_tag(tag)
    assert f"'{tag}'" in caught.value.message
    assert caught.value.line is None


def test_a8_tag_is_accepted_only_without_whitespace():
    assert rejection(validate_tag, "trip-2024") is None
    assert isinstance(rejection(validate_tag, "trip 2024"), LedgerError)


def test_a9_error_has_message_and_optional_line():
    located = LedgerError("bad date", 4)
    assert (located.message, located.line, str(located)) == ("bad date", 4, "bad date")
    plain = LedgerError("no file")
    assert (plain.message, plain.line, str(plain)) == ("no file", None, "no file")


def test_a9_transactions_differing_only_in_line_are_equal():
    first = transaction("5 EUR", "-5 EUR", line=1)
    second = transaction("5 EUR", "-5 EUR", line=20)
    assert (first.line, second.line) == (1, 20)
    assert first == second
    assert hash(first) == hash(second)
    assert first != replace(first, payee="Butcher")
    assert first != replace(first, tags=("trip",))
    assert first != transaction("6 EUR", "-6 EUR", line=1)
