import datetime

import pytest

from ledger.model import BalanceAssertion, Budget, Journal, LedgerError, Posting, Transaction, parse_amount
from ledger.reports import (
    Table,
    balance_report,
    budget_report,
    check_report,
    failed_assertions,
    monthly_report,
    register_report,
    render_csv,
    render_text,
)


def txn(date, account, text, payee="Shop"):
    """A transaction that moves the amount from Equity:Other to the account."""
    amount = parse_amount(text)
    postings = (Posting(account, amount), Posting("Equity:Other", -amount))
    return Transaction(datetime.date.fromisoformat(date), payee, postings)


def pick(*transactions):
    """Selects the first posting of each transaction."""
    return [(transaction, transaction.postings[0]) for transaction in transactions]


def asserted(date, account, text, line):
    return BalanceAssertion(datetime.date.fromisoformat(date), account, parse_amount(text), line)


def cells(table):
    return [tuple(str(cell) for cell in row) for row in table.rows]


def test_a1_accounts_parents_currencies_and_grand_total():
    table = balance_report(pick(
        txn("2024-01-01", "Expenses:Food:Fruit", "5 USD"),
        txn("2024-01-02", "Expenses:Food:Fruit", "10.25 EUR"),
        txn("2024-01-03", "Expenses:Food", "20 EUR"),
        txn("2024-01-04", "Assets:Bank", "-100 EUR"),
    ))
    assert table.headers == ("Account", "Balance")
    assert table.rows == (
        ("Assets", parse_amount("-100 EUR")),
        ("Assets:Bank", parse_amount("-100 EUR")),
        ("Expenses", parse_amount("30.25 EUR")),
        ("Expenses", parse_amount("5 USD")),
        ("Expenses:Food", parse_amount("30.25 EUR")),
        ("Expenses:Food", parse_amount("5 USD")),
        ("Expenses:Food:Fruit", parse_amount("10.25 EUR")),
        ("Expenses:Food:Fruit", parse_amount("5 USD")),
        ("Total", parse_amount("-69.75 EUR")),
        ("Total", parse_amount("5 USD")),
    )


def test_a1_zero_sums_are_listed_and_subaccounts_follow_their_parent():
    assert cells(balance_report(pick(
        txn("2024-01-01", "Assets:Bank Two", "-10 EUR"),
        txn("2024-01-01", "Assets:Bank:Main", "10 EUR"),
    ))) == [
        ("Assets", "0.00 EUR"),
        ("Assets:Bank", "10.00 EUR"),
        ("Assets:Bank:Main", "10.00 EUR"),
        ("Assets:Bank Two", "-10.00 EUR"),
        ("Total", "0.00 EUR"),
    ]


def test_a2_depth_hides_accounts_and_keeps_totals():
    selected = pick(txn("2024-01-01", "Assets:Bank:Main", "10 EUR"), txn("2024-01-02", "Assets:Cash", "5 EUR"))
    assert cells(balance_report(selected)) == [
        ("Assets", "15.00 EUR"),
        ("Assets:Bank", "10.00 EUR"),
        ("Assets:Bank:Main", "10.00 EUR"),
        ("Assets:Cash", "5.00 EUR"),
        ("Total", "15.00 EUR"),
    ]
    assert cells(balance_report(selected, 2)) == [
        ("Assets", "15.00 EUR"),
        ("Assets:Bank", "10.00 EUR"),
        ("Assets:Cash", "5.00 EUR"),
        ("Total", "15.00 EUR"),
    ]
    assert cells(balance_report(selected, 1)) == [("Assets", "15.00 EUR"), ("Total", "15.00 EUR")]
    assert balance_report(selected, 9) == balance_report(selected)


def test_a2_depth_below_one_is_an_error():
    with pytest.raises(LedgerError) as caught:
        balance_report([], 0)
    assert str(caught.value) == "depth must be 1 or more, not 0"


def test_a3_by_date_in_given_order_with_running_total_per_currency():
    table = register_report(pick(
        txn("2024-01-03", "Assets:Bank", "-12.50 EUR", "Refund"),
        txn("2024-01-02", "Expenses:Travel", "7 USD", "Zoo"),
        txn("2024-01-02", "Expenses:Food", "2.50 EUR", "Baker"),
        txn("2024-01-04", "Expenses:Travel", "1 USD", "Bus"),
        txn("2024-01-01", "Expenses:Food", "10 EUR", "Market"),
    ))
    assert table.headers == ("Date", "Payee", "Account", "Amount", "Total")
    assert cells(table) == [
        ("2024-01-01", "Market", "Expenses:Food", "10.00 EUR", "10.00 EUR"),
        ("2024-01-02", "Zoo", "Expenses:Travel", "7.00 USD", "7.00 USD"),
        ("2024-01-02", "Baker", "Expenses:Food", "2.50 EUR", "12.50 EUR"),
        ("2024-01-03", "Refund", "Assets:Bank", "-12.50 EUR", "0.00 EUR"),
        ("2024-01-04", "Bus", "Expenses:Travel", "1.00 USD", "8.00 USD"),
    ]


def test_a4_income_expenses_and_savings_per_currency_with_empty_months():
    table = monthly_report(pick(
        txn("2024-02-29", "Expenses:Travel", "40 USD"),
        txn("2023-12-01", "Income:Salary", "-2,000 EUR"),
        txn("2023-12-05", "Expenses:Rent", "700 EUR"),
        txn("2023-12-31", "Expenses:Food", "50.50 EUR"),
        txn("2023-12-31", "Assets:Bank", "999 EUR"),
        txn("2024-02-01", "Income:Gift", "-15 USD"),
    ))
    assert table.headers == ("Month", "Income", "Expenses", "Saved")
    assert cells(table) == [
        ("2023-12", "2,000.00 EUR", "750.50 EUR", "1,249.50 EUR"),
        ("2023-12", "0.00 USD", "0.00 USD", "0.00 USD"),
        ("2024-01", "0.00 EUR", "0.00 EUR", "0.00 EUR"),
        ("2024-01", "0.00 USD", "0.00 USD", "0.00 USD"),
        ("2024-02", "0.00 EUR", "0.00 EUR", "0.00 EUR"),
        ("2024-02", "15.00 USD", "40.00 USD", "-25.00 USD"),
    ]


def test_a4_any_selected_posting_extends_the_range():
    assert cells(monthly_report(pick(
        txn("2024-01-31", "Assets:Bank", "5 EUR"),
        txn("2024-02-01", "Expenses:Food", "3 EUR"),
    ))) == [
        ("2024-01", "0.00 EUR", "0.00 EUR", "0.00 EUR"),
        ("2024-02", "0.00 EUR", "3.00 EUR", "-3.00 EUR"),
    ]


def test_a5_counts_that_month_and_currency_with_subaccounts():
    journal = Journal(
        transactions=(
            txn("2023-03-15", "Expenses:Food", "500 EUR"),
            txn("2024-02-29", "Expenses:Food", "500 EUR"),
            txn("2024-03-01", "Expenses:Food", "30 EUR"),
            txn("2024-03-10", "Expenses:Food", "500 USD"),
            txn("2024-03-11", "Expenses:Foodstuff", "500 EUR"),
            txn("2024-03-31", "Expenses:Food:Fruit", "20 EUR"),
            txn("2024-04-01", "Expenses:Food", "500 EUR"),
        ),
        budgets=(Budget("Expenses:Food", parse_amount("200 EUR"), 1), Budget("Expenses:Gym", parse_amount("9 USD"), 2)),
    )
    table = budget_report(journal, 2024, 3)
    assert table.headers == ("Account", "Limit", "Spent", "Left", "Used", "Status")
    assert cells(table) == [
        ("Expenses:Food", "200.00 EUR", "50.00 EUR", "150.00 EUR", "25%", ""),
        ("Expenses:Gym", "9.00 USD", "0.00 USD", "9.00 USD", "0%", ""),
    ]


@pytest.mark.parametrize(
    ("spent", "left", "used", "status"),
    [
        ("12.50 EUR", "87.50 EUR", "13%", ""),
        ("100.00 EUR", "0.00 EUR", "100%", ""),
        ("100.01 EUR", "-0.01 EUR", "100%", "OVER"),
        ("150.00 EUR", "-50.00 EUR", "150%", "OVER"),
        ("-10.00 EUR", "110.00 EUR", "-10%", ""),
    ],
)
def test_a5_over_only_when_the_limit_is_exceeded(spent, left, used, status):
    journal = Journal(
        transactions=(txn("2024-03-01", "Expenses:Food", spent),),
        budgets=(Budget("Expenses:Food", parse_amount("100 EUR"), 1),),
    )
    assert cells(budget_report(journal, 2024, 3)) == [("Expenses:Food", "100.00 EUR", spent, left, used, status)]


def test_a5_invalid_month_is_an_error():
    with pytest.raises(LedgerError) as caught:
        budget_report(Journal(), 2024, 13)
    assert str(caught.value) == "invalid month: 2024-13"


def test_a6_zero_limit_with_and_without_spending():
    journal = Journal(
        transactions=(txn("2024-03-01", "Expenses:Bets", "5 EUR"),),
        budgets=(Budget("Expenses:Bets", parse_amount("0 EUR"), 1), Budget("Expenses:Fines", parse_amount("0 EUR"), 2)),
    )
    assert cells(budget_report(journal, 2024, 3)) == [
        ("Expenses:Bets", "0.00 EUR", "5.00 EUR", "-5.00 EUR", "n/a", "OVER"),
        ("Expenses:Fines", "0.00 EUR", "0.00 EUR", "0.00 EUR", "n/a", ""),
    ]


def test_a7_only_failures_in_line_order_with_the_amount_found():
    journal = Journal(
        transactions=(
            txn("2024-01-01", "Assets:Bank", "100 EUR"),
            txn("2024-01-02", "Assets:Bank:Savings", "20 EUR"),
            txn("2024-01-02", "Assets:Bank", "7 USD"),
            txn("2024-01-02", "Assets:Banknotes", "500 EUR"),
            txn("2024-01-02", "Assets:Bank", "3 EUR"),
            txn("2024-01-03", "Assets:Bank", "1,000 EUR"),
        ),
        assertions=(
            asserted("2024-01-03", "Assets:Bank", "1,123 EUR", 30),
            asserted("2024-01-02", "Assets:Bank", "100 EUR", 31),
            asserted("2024-01-02", "Assets:Bank", "123 EUR", 32),
            asserted("2024-01-02", "Assets:Bank", "7 USD", 33),
            asserted("2023-12-31", "Assets:Bank", "1 EUR", 34),
            asserted("2024-01-02", "Assets:Unused", "0 EUR", 35),
        ),
    )
    assert failed_assertions(journal) == [
        (asserted("2024-01-02", "Assets:Bank", "100 EUR", 31), parse_amount("123 EUR")),
        (asserted("2023-12-31", "Assets:Bank", "1 EUR", 34), parse_amount("0 EUR")),
    ]
    assert check_report(journal) == Table(
        ("Line", "Account", "Asserted", "Found"),
        (
            ("31", "Assets:Bank", parse_amount("100 EUR"), parse_amount("123 EUR")),
            ("34", "Assets:Bank", parse_amount("1 EUR"), parse_amount("0 EUR")),
        ),
    )


def test_a8_text_to_the_left_and_amounts_to_the_right():
    table = Table(
        ("Account", "Balance", "Status"),
        (("Assets:Bank", parse_amount("-1,200 USD"), "OVER"), ("Total", parse_amount("5 EUR"), "")),
    )
    assert render_text(table) == (
        "Account            Balance  Status\n"
        "Assets:Bank  -1,200.00 USD  OVER\n"
        "Total             5.00 EUR\n"
    )


def test_a8_wide_and_combining_characters_stay_aligned():
    table = Table(("Payee", "Amount"), (("東京", parse_amount("1 JPY")), ("Cafe\u0301", parse_amount("2 EUR"))))
    assert render_text(table) == "Payee    Amount\n東京   1.00 JPY\nCafe\u0301   2.00 EUR\n"


def test_a9_quotes_commas_quotes_and_line_breaks():
    table = Table(
        ("Payee", "Amount"),
        (('Joe\'s "Bar", Ltd', parse_amount("-1,200 USD")), ("two\nlines", parse_amount("5 EUR"))),
    )
    assert render_csv(table) == 'Payee,Amount\n"Joe\'s ""Bar"", Ltd","-1,200.00 USD"\n"two\nlines",5.00 EUR\n'


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("=1+1", "'=1+1"),
        ("+49 30", "'+49 30"),
        ("-5.00 EUR", "'-5.00 EUR"),
        ("@home", "'@home"),
        ("=SUM(1,2)", '"\'=SUM(1,2)"'),
        ("a=b", "a=b"),
        ("", ""),
    ],
)
def test_a9_apostrophe_before_formula_text_but_not_negative_amounts(text, written):
    table = Table(("Payee", "Amount"), ((text, parse_amount("-5 EUR")),))
    assert render_csv(table) == f"Payee,Amount\n{written},-5.00 EUR\n"


def test_a10_every_report_builds_and_renders_from_empty_input():
    tables = [
        balance_report([]),
        register_report([]),
        monthly_report([]),
        budget_report(Journal(), 2024, 1),
        check_report(Journal()),
    ]
    assert failed_assertions(Journal()) == []
    assert [table.rows for table in tables] == [(), (), (), (), ()]
    assert [render_text(table) for table in tables] == [
        "Account  Balance\n",
        "Date  Payee  Account  Amount  Total\n",
        "Month  Income  Expenses  Saved\n",
        "Account  Limit  Spent  Left  Used  Status\n",
        "Line  Account  Asserted  Found\n",
    ]
    assert [render_csv(table) for table in tables] == [
        "Account,Balance\n",
        "Date,Payee,Account,Amount,Total\n",
        "Month,Income,Expenses,Saved\n",
        "Account,Limit,Spent,Left,Used,Status\n",
        "Line,Account,Asserted,Found\n",
    ]
