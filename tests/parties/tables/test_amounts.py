"""Prices as people export them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import BadInput
from parties.tables.amounts import split_amount, strip_to_number
from parties.tables.values import read_values

FORMS = [
    *("R$ {}", "US${}", "{} $", "CHF {}", "{} EUR", "{}eur", "kr. {}", "{}\u00a0kr", "{} zł"),
    *(
        "Rs.{}",
        "₩{}",
        "{}円",
        "\u200f{} ₪",
        "${} USD",
        "R {}",
        "RM{}",
        "S/. {}",
        "{} руб.",
        "{}\u202f€",
    ),
]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (
            ["-R$ 1,50", "R$ -2,50", "(R$ 3,50)", "R$ (4,50)", "R$ 5,50-"],
            [-1.5, -2.5, -3.5, -4.5, -5.5],
        ),
        (["−1 200,50 kr", "–3 kr", "12:- kr", "1.000,- kr"], [-1200.5, -3, 12, 1000]),
        (["CHF 1’234.50", "CHF-2.50", "CHF 12.–"], [1234.5, -2.5, 12]),
        (["Rs. 12,34,567.50", "Rs 500/-"], [1234567.5, 500]),
        (["$ 5.00", "$ -", "0", "$.50"], [5, 0, 0, 0.5]),
        (["$1,200", "$35"], [1200, 35]),
        (["Rp 15.000", "Rp 1.250.000"], [15_000, 1_250_000]),
        (["12.50-", "3.25"], [-12.5, 3.25]),
        (["￥１，２００．５"], [1200.5]),
    ],
)
def test_amounts(column_of, cells, numbers):
    assert column_of(*cells).numbers("x").tolist() == numbers


@settings(max_examples=200, derandomize=True)
@given(st.sampled_from(FORMS), st.integers(0, 10**9), st.sampled_from(["{}", "-{}", "({})"]))
def test_any_currency_and_sign_comes_off(form, cents, signed):
    digits = f"{cents / 100:,.2f}"
    text, number = signed.format(form.format(digits)), digits if signed == "{}" else f"-{digits}"
    assert split_amount(text) == (number, split_amount(form.format("1.00")).unit)
    assert strip_to_number(text) == number


@pytest.mark.parametrize(
    "form", ["A{}", "SKU {}", "R{}", "rs{}", "EUR0{}", "CAD-{}", "{}B", "{}-", "v1.{}", "Room {}"]
)
def test_codes_stay_categories(column_of, form):
    assert read_values(column_of(*map(form.format, range(10, 50))), "x").kind == "category"


@pytest.mark.parametrize(
    "cells",
    [
        ["TOP 10", "TOP 20", "TOP 50"],
        ["$", "$$", "$$$"],
        ["Under $25,000", "$25,000-$49,999", "$50,000+"],
        ["<=50K", ">50K"],
        ["Ubuntu 20.04", "Ubuntu 22.04", "Ubuntu 24.04"],
        ["R10.84", "E11.65", "J45.40"],
    ],
)
def test_ranks_and_brackets_stay_categories(column_of, cells):
    assert read_values(column_of(*cells), "x").kind == "category"


@pytest.mark.parametrize(
    "form", ["{}.50 zorkmids", "R{}.50", "${}k", "${}/mo", "${}.50 CR", "PEN {}", "R {}", "£{}.5m"]
)
def test_amounts_in_an_unknown_form_are_refused(column_of, form):
    with pytest.raises(
        BadInput, match=r"line 2.*looks like an amount.*plain numbers.*categorical="
    ):
        read_values(column_of(*map(form.format, range(10, 50))), "x")


@pytest.mark.parametrize(
    ("cells", "cause"),
    [(["USD 5", "EUR 6"], "not in the unit"), (["Rp 15.000", "Rp 500"], "ambiguous.*decimalChar")],
)
def test_amounts_that_read_in_two_ways_are_refused(column_of, cells, cause):
    with pytest.raises(BadInput, match=cause):
        column_of(*cells).numbers("x")


@pytest.mark.parametrize("form", ["{} kg", "{}kg", "{} months", "{}°C"])
def test_many_whole_measures_are_refused_and_a_few_are_categories(column_of, form):
    with pytest.raises(BadInput, match=r"looks like an amount.*bareNumber"):
        read_values(column_of(*map(form.format, range(10, 50))), "x")
    assert read_values(column_of(*map(form.format, (12, 36, 60))), "x").kind == "category"


def test_a_refusal_does_not_advise_to_drop_a_million(column_of):
    with pytest.raises(BadInput, match=r"Save the column as plain numbers\. If"):
        read_values(column_of("$10k", "$50k", "$1M"), "x")
