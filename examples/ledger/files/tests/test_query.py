import datetime
from decimal import Decimal

import pytest

from ledger.model import Amount, LedgerError, Posting, Transaction
from ledger.query import QueryError, parse_query


def selects(query, account="Expenses:Food", payee="Corner Bakery", tags=(),
            date="2026-01-05", amount="12.50", currency="EUR"):
    """Whether the query selects the posting so described."""
    posting = Posting(account, Amount(Decimal(amount), currency))
    other = Posting("Equity:Other", -posting.amount)
    transaction = Transaction(datetime.date.fromisoformat(date), payee, (posting, other), tuple(tags))
    return parse_query(query)(transaction, posting)


def selected_tags(query):
    """The combinations of the tags a, b and c that the query selects."""
    combinations = ["", "a", "b", "c", "ab", "ac", "bc", "abc"]
    return [tags for tags in combinations if selects(query, tags=tags)]


def fault(query):
    """The column and message of the QueryError that the query raises."""
    with pytest.raises(QueryError) as caught:
        parse_query(query)
    return caught.value.column, str(caught.value)


@pytest.mark.parametrize("query", ["", "   ", "\t\r\n"])
def test_a1_blank_query_selects_everything(query):
    assert selects(query) is True
    assert selects(query, account="Income:Pay", date="1999-12-31", amount="-5", currency="USD") is True


@pytest.mark.parametrize("query", ["Expenses:Food", "expenses:food", "EXPENSES:FOOD"])
def test_a2_account_and_below_in_any_case(query):
    assert selects(query, account="Expenses:Food") is True
    assert selects(query, account="Expenses:Food:Bread") is True
    assert selects(query, account="Expenses:FOOD:Bread") is True
    assert selects(query, account="Expenses:Foodstuff") is False
    assert selects(query, account="Expenses") is False
    assert selects(query, account="Assets:Food") is False


def test_a2_root_and_quoted_accounts():
    assert selects("expenses", account="Expenses:Rent") is True
    assert selects("equity", account="Expenses:Rent") is False
    assert selects('"expenses:eating out"', account="Expenses:Eating Out:Lunch") is True
    assert selects('"expenses:eating out"', account="Expenses:Eating") is False


def test_a3_bare_payee_in_any_case():
    assert selects("payee:bakery", payee="Corner Bakery Ltd") is True
    assert selects("payee:AKER", payee="Corner Bakery Ltd") is True
    assert selects("payee:STRASSE", payee="Hauptstraße 1") is True
    assert selects("payee:bakery", payee="Butcher") is False


def test_a3_quoted_payee_in_any_case():
    assert selects('payee:"corner BAKERY"', payee="The Corner Bakery Ltd") is True
    assert selects('payee:"corner BAKERY"', payee="Bakery Corner") is False
    assert selects('(payee:"this or (that)")', payee="This Or (That)") is True
    assert selects('(payee:"this or (that)")', payee="This") is False


def test_a4_tag_of_the_transaction():
    assert selects("tag:food", tags=["weekly", "food"]) is True
    assert selects("tag:food", tags=["foodstuff"]) is False
    assert selects("tag:food", tags=[]) is False


def test_a4_currency_of_the_posting():
    postings = (
        Posting("Expenses:Food", Amount(Decimal("5"), "EUR")),
        Posting("Assets:Cash", Amount(Decimal("-5"), "EUR")),
        Posting("Expenses:Food", Amount(Decimal("7"), "USD")),
        Posting("Assets:Cash", Amount(Decimal("-7"), "USD")),
    )
    transaction = Transaction(datetime.date(2026, 1, 5), "Airport", postings)
    assert [parse_query("currency:EUR")(transaction, p) for p in postings] == [True, True, False, False]
    assert [parse_query("currency:USD")(transaction, p) for p in postings] == [False, False, True, True]


@pytest.mark.parametrize("query, before, first, last, after", [
    ("date:2026", "2025-12-31", "2026-01-01", "2026-12-31", "2027-01-01"),
    ("date:2026-01", "2025-12-31", "2026-01-01", "2026-01-31", "2026-02-01"),
    ("date:2024-02", "2024-01-31", "2024-02-01", "2024-02-29", "2024-03-01"),
    ("date:2026-01-05", "2026-01-04", "2026-01-05", "2026-01-05", "2026-01-06"),
    ("date:2026-01..2026-03", "2025-12-31", "2026-01-01", "2026-03-31", "2026-04-01"),
    ("date:2025-06-15..2026", "2025-06-14", "2025-06-15", "2026-12-31", "2027-01-01"),
    ("date:2025..2026-01-05", "2024-12-31", "2025-01-01", "2026-01-05", "2026-01-06"),
])
def test_a5_periods_and_ranges_include_both_ends(query, before, first, last, after):
    assert selects(query, date=before) is False
    assert selects(query, date=first) is True
    assert selects(query, date=last) is True
    assert selects(query, date=after) is False


def test_a5_either_end_may_be_left_out():
    assert selects("date:2026-02..", date="2026-01-31") is False
    assert selects("date:2026-02..", date="2026-02-01") is True
    assert selects("date:2026-02..", date="9999-12-31") is True
    assert selects("date:..2026-02", date="0001-01-01") is True
    assert selects("date:..2026-02", date="2026-02-28") is True
    assert selects("date:..2026-02", date="2026-03-01") is False


@pytest.mark.parametrize("query, expected", [
    ("amount>100", ["100.01"]),
    ("amount>=100", ["100.00", "100.01"]),
    ("amount<100", ["-200", "-100", "99.99"]),
    ("amount<=100", ["-200", "-100", "99.99", "100.00"]),
    ("amount=100", ["100.00"]),
    ("amount=-100", ["-100"]),
    ("amount<-100", ["-200"]),
    ("amount=99.99", ["99.99"]),
])
def test_a6_compares_the_signed_amount(query, expected):
    amounts = ["-200", "-100", "99.99", "100.00", "100.01"]
    assert [amount for amount in amounts if selects(query, amount=amount)] == expected


def test_a6_comparison_is_exact():
    assert selects("amount=0.1", amount="0.10") is True
    assert selects("amount=1,200.5", amount="1200.50") is True
    assert selects("amount=9007199254740992.01", amount="9007199254740992.02") is False
    assert selects("amount>9007199254740992.01", amount="9007199254740992.02") is True


def test_a7_not_binds_tightest():
    assert selected_tags("not tag:a and tag:b") == ["b", "bc"]
    assert selected_tags("not tag:a tag:b") == ["b", "bc"]
    assert selected_tags("not tag:a or tag:b") == ["", "b", "c", "ab", "bc", "abc"]
    assert selected_tags("not not tag:a") == ["a", "ab", "ac", "abc"]


def test_a7_and_binds_tighter_than_or():
    assert selected_tags("tag:a or tag:b and tag:c") == ["a", "ab", "ac", "bc", "abc"]
    assert selected_tags("tag:a or tag:b tag:c") == ["a", "ab", "ac", "bc", "abc"]
    assert selected_tags("tag:a and tag:b or tag:c") == ["c", "ab", "ac", "bc", "abc"]
    assert selected_tags("tag:a tag:b or tag:c") == ["c", "ab", "ac", "bc", "abc"]


def test_a7_parentheses_override():
    assert selected_tags("(tag:a or tag:b) and tag:c") == ["ac", "bc", "abc"]
    assert selected_tags("tag:a ((tag:b) or tag:c)") == ["ab", "ac", "abc"]
    assert selected_tags("not (tag:a or tag:b)") == ["", "c"]
    assert selected_tags("not(tag:a tag:b)") == ["", "a", "b", "c", "ac", "bc"]


def test_a7_mixed_terms():
    query = 'Expenses:Food (tag:weekly or payee:"corner bakery") date:2026-01 not amount>100'
    assert selects(query, payee="Corner Bakery", amount="100") is True
    assert selects(query, payee="Market", tags=["weekly"]) is True
    assert selects(query, payee="Market", tags=[]) is False
    assert selects(query, amount="100.01") is False
    assert selects(query, date="2026-02-01") is False
    assert selects(query, account="Expenses:Rent") is False


def test_a8_unbalanced_parentheses():
    assert fault("(tag:food") == (1, "unclosed '('")
    assert fault("tag:a (") == (7, "unclosed '('")
    assert fault("tag:a ((tag:b)") == (7, "unclosed '('")
    assert fault("tag:food)") == (9, "unmatched ')'")
    assert fault(")") == (1, "unmatched ')'")
    assert fault("tag:a ()") == (7, "empty parentheses")


def test_a8_unclosed_quote():
    assert fault('payee:"corner bakery') == (7, "unclosed quote")
    assert fault('payee:"a" payee:"b') == (17, "unclosed quote")


def test_a8_dangling_operator():
    assert fault("tag:a and") == (7, "expected a term after 'and'")
    assert fault("(tag:a or)") == (8, "expected a term after 'or'")
    assert fault("tag:a not") == (7, "expected a term after 'not'")
    assert fault("tag:a and or tag:b") == (7, "expected a term after 'and'")
    assert fault("or tag:a") == (1, "expected a term before 'or'")
    assert fault("(and tag:a)") == (2, "expected a term before 'and'")


def test_a8_empty_value():
    assert fault("payee:") == (1, "expected a value after 'payee:'")
    assert fault('tag:a payee:""') == (7, "expected a value after 'payee:'")
    assert fault("tag: food") == (1, "expected a value after 'tag:'")
    assert fault("  date:") == (3, "expected a value after 'date:'")
    assert fault("currency:") == (1, "expected a value after 'currency:'")
    assert fault("amount>=") == (1, "expected a value after 'amount>='")


def test_a8_bad_date():
    assert fault("date:2026-13") == (6, "bad date '2026-13': not in the calendar")
    assert fault("date:0000") == (6, "bad date '0000': not in the calendar")
    assert fault("tag:a date:2026-02-30") == (12, "bad date '2026-02-30': not in the calendar")
    assert fault("date:2026..soon") == (12, "bad date 'soon': expected YYYY, YYYY-MM or YYYY-MM-DD")


@pytest.mark.parametrize("number", ["abc", "NaN", "Infinity", "1e3", "1.2.3", "1,20", "-"])
def test_a8_bad_number(number):
    assert fault(f"amount>{number}") == (8, f"bad number '{number}'")
    assert fault(f"tag:a amount<={number}") == (15, f"bad number '{number}'")


def test_a8_other_malformed_queries():
    assert fault("tag:a payer:bob") == (7, "'payer:bob' is not an account or a known term")
    assert fault("currency:EURO") == (10, "bad currency 'EURO': expected three letters")
    assert fault("(" * 2000 + "tag:a" + ")" * 2000) == (101, "parentheses are nested too deeply")


def test_a8_query_error_is_a_ledger_error_with_no_line():
    error = QueryError("unclosed quote", 7)
    assert isinstance(error, LedgerError)
    assert (str(error), error.message, error.column, error.line) == ("unclosed quote", "unclosed quote", 7, None)
