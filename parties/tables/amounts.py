"""Takes the currency or % off an amount, so that `R$ (1.200,50)` becomes `-1.200,50` in `r$`.

Only a known currency counts, so `A12` and `SKU 100` are no amounts. `numbers` reads what is left.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from parties.tables.columns import MANY_VALUES

_ISO_4217 = """
    AED AFN ANG AOA ARS AUD AWG AZN BBD BDT BGN BHD BIF BMD BND BRL BSD BTN BWP BYN BZD CAD CDF CHF
    CLP CNY COP CRC CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GHS GIP GMD GNF GTQ GYD HKD
    HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP
    LKR LRD LSL LYD MDL MGA MKD MMK MNT MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB
    PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SRD SSP STN SYP SZL THB
    TJS TMT TND TRY TTD TWD TZS UAH UGX USD UYU UZS VES VND VUV WST XAF XCD XOF XPF YER ZAR ZMW ZWG
"""
_IN_ANY_CASE = """
    usd eur gbp chf jpy cny rmb inr brl aud cad nzd sek nok dkk pln czk huf mxn zar hkd sgd krw idr
    thb aed ngn uah btc euro euros dollar dollars pounds francs pesos kroner kronor yen yuan rupees
    reais rubles zł kč lei лв руб грн ден дин сом 円 元 圆 원 đ บาท ر.س د.إ ج.م
"""
_AS_WRITTEN = "kr Kr Nkr Dkr Skr Rs Rp Ft Fr SFr sFr TL KSh Ksh Tk din zl S/ Bs Gs р CFA FCFA Dhs"
_CURRENCIES = {*_ISO_4217.split(), *_AS_WRITTEN.split()}
_CASELESS = {*_IN_ANY_CASE.split()}
_ISO_WORDS = "ALL AMD BAM BOB CUP GEL MAD MOP PEN SOS TOP"
_ALSO_WORDS = {*_ISO_WORDS.split(), "RM", "DH"}
_ALSO_LETTERS = {"R", "Q", "L", "K", "N", "P"}
"""Like `_ALSO_WORDS`, currencies only beside cents or thousands: `TOP 10` and `R 12` are codes."""

_MEASURE_WORDS = """
    k m b mg g kg t lb oz mm cm km mi mile ft inch ml l kb mb gb tb w kw kwh mph km/h °c °f ms s
    sec second min minute h hr hour day week month yr year
"""
_MEASURES = {*_MEASURE_WORDS.split()}
"""Units of measure, and abbreviations of a thousand and more."""

_SIGNS = "$¢£¤¥֏؋৳฿៛\u20a0-\u20c1﷼＄￠￡￥￦"
_SIGN = re.compile(rf"(?:[A-Z]{{1,3}}|Mex)?[{_SIGNS}]|\$[A-Z]{{1,2}}|%")
_HAS_SIGN = re.compile(f"[{_SIGNS}]")
_TYPESET = str.maketrans(
    "−–—‒﹣－＋，．％ʼ０１２３４５６７８９",
    "------+,.%'0123456789",
    "\u200b\u200e\u200f\u061c\u202a\u202b\u202c",  # Invisible, and common beside Hebrew or Arabic.
)
_PARTS = re.compile(
    r"""
    (?P<before>\D{0,24}?)
    (?P<digits>(?:(?<![^\W\d])(?<!/)[.,])? \d (?:[\d.,'’\s]*\d)? (?:[eE][-+]?\d+|\.(?![-\w]))?)
    (?P<no_cents>[.,:/]--?)?
    (?P<after>\D{0,24})
    """,
    re.VERBOSE,
)
_ACCOUNTING_ZERO = re.compile(r"([^\d-]{0,9})--?([^\d-]{0,9})")
_CENTS_OR_THOUSANDS = re.compile(r"(?:\d+[.,]\d\d|[1-9]\d{0,2}(?:[.,'’\s]\d{3})+(?:[.,]\d\d)?)")
_CHANGES_THE_AMOUNT = re.compile(r"\b(?:k|m|mm|mn|mio|b|bn|million|billion|cr|dr)\b|[万億亿]", re.I)
_CODE = re.compile(r"[A-Za-z]+(?:-\d+|0\d+)")
_BRACKET = re.compile(r"[<>≤≥]|\+$|\b(?:under|over|less|more|below|above|up)\b", re.I)
_SPREADSHEET_ERROR = re.compile(r"#.*[!?]|Err:\d+")
_SAMPLE_SIZE = 200


class Amount(NamedTuple):
    number: str
    unit: str = ""


def split_amount(text: str) -> Amount:
    """What is no amount stays as it is, with no unit."""
    plain = text if text.isascii() else text.translate(_TYPESET)
    if not (parts := _PARTS.fullmatch(plain)):
        zero = _ACCOUNTING_ZERO.fullmatch(plain)
        unit = zero and _unit(zero[1].strip(), zero[2].strip(), is_priced=False)
        return Amount("0", unit) if unit else Amount(text)
    before, digits, no_cents, after = parts.groups()
    if not (before or after or no_cents):
        return Amount(digits)
    is_priced = bool(no_cents or _CENTS_OR_THOUSANDS.fullmatch(digits))
    if (around := _read_around(before, after, is_priced)) is None:
        return Amount(text)
    sign, unit = around
    is_grade = not unit and after == "-" and digits.isdecimal()
    if is_grade or _CODE.fullmatch(plain):  # As in 2-, EUR001 and CAD-101.
        return Amount(text)
    return Amount(sign + _with_mark(digits, no_cents), unit)


def strip_to_number(text: str) -> str:
    """Without any text around the number, but with its sign. `$1.2M` stays, as it is not 1.2."""
    if (amount := split_amount(text)).unit:
        return amount.number
    parts = _PARTS.fullmatch(text.translate(_TYPESET))
    if not parts or _SPREADSHEET_ERROR.fullmatch(text):
        return text
    before, digits, no_cents, after = parts.groups()
    if _names_currency(before + " " + after) and _CHANGES_THE_AMOUNT.search(after):
        return text
    has_minus = re.search(r"^-|-\s*$", before) or re.search(r"^-(?!\w)|-$", after)
    sign = "-" if has_minus or ("(" in before and ")" in after) else ""
    return sign + _with_mark(digits, no_cents)


def units_around(text: str) -> dict[str, str]:
    """By sort, the known units that `strip_to_number` drops. Two of one sort do not go together."""
    if not (parts := _PARTS.fullmatch(text.translate(_TYPESET))):
        return {}
    around = f"{parts['before']} {parts['after']}"
    units = {
        "sign": "".join(_HAS_SIGN.findall(around)),
        "code": " ".join(word for word in re.findall(r"[A-Z]{3}", around) if word in _CURRENCIES),
        "measure": _measure(parts["after"]),
    }
    return {sort: unit for sort, unit in units.items() if unit}


def _measure(after: str) -> str:
    """The unit of measure that follows a number, in the singular. Empty if it is none."""
    word = after.strip(" .+)").lower()
    return next((each for each in (word, word.removesuffix("s")) if each in _MEASURES), "")


def sample_of(texts: Sequence[str]) -> Sequence[str]:
    return texts[:: len(texts) // _SAMPLE_SIZE + 1]


def unread_amount(texts: Sequence[str]) -> str | None:
    """One of these distinct texts, if they look like amounts in a form that is not known."""
    sample = sample_of(texts)
    found = (_PARTS.fullmatch(each) for each in sample if not _CODE.fullmatch(each))
    parts = [each for each in found if each and (each["before"] + each["after"]).strip("-+()")]
    if len(sample) < 3 or 2 * len(parts) <= len(sample):
        return None
    are_many = len(texts) > MANY_VALUES
    if _are_most(_names_currency(f"{each['before']} {each['after']}") for each in parts):
        are_brackets = len(parts) < len(sample) or any(map(_BRACKET.search, sample))
        are_amounts = are_many or not are_brackets
    else:
        are_amounts = _share_a_unit(parts, are_many)
    return parts[0].string if are_amounts else None


def _share_a_unit(parts: list[re.Match[str]], are_many: bool) -> bool:
    """Whether the same text around all is likelier a unit than a name, as in `Ubuntu 22.04`."""
    arounds = Counter((each["before"].lstrip("-+("), each["after"].rstrip("-)")) for each in parts)
    [((before, after), count)] = arounds.most_common(1)
    word = (before + after).strip()
    if count <= 0.8 * len(parts) or word.lower() in ("v", "version"):
        return False
    digits = [each["digits"] for each in parts]
    if not are_many:
        return bool(after or len(word) <= 2) and all(map(_CENTS_OR_THOUSANDS.fullmatch, digits))
    if word in _ALSO_WORDS or (word in _ALSO_LETTERS and before.endswith(" ")):
        return True
    if not before and len(word) > 1 and _measure(after):  # One letter may be a seat's, as in 12B.
        return True
    if after:
        return _are_most(not each.isdecimal() and each.count(".") < 2 for each in digits)
    return _are_most(map(_CENTS_OR_THOUSANDS.fullmatch, digits))


def _are_most(truths: Iterable[object]) -> bool:
    counts = Counter(map(bool, truths))
    return counts[True] > counts[False]


def _with_mark(digits: str, no_cents: str | None) -> str:
    """`1.200,-` shows its decimal mark, and `1200:-` and `1200/-` do not."""
    return f"{digits}{no_cents[0]}0" if no_cents and no_cents[0] in ".," else digits


@lru_cache(maxsize=1024)
def _read_around(before: str, after: str, is_priced: bool) -> tuple[str, str] | None:
    """The sign and the unit. None if there is anything else around the digits."""
    if before[-1:].isalpha() and before.strip("-+( ") in _ALSO_LETTERS:
        return None  # R10.84 is a diagnosis.
    marks = [re.sub(r"[^-+()]", "", each) for each in (before, after)]
    signs = {("", ""): "", ("+", ""): "", ("-", ""): "-", ("", "-"): "-", ("(", ")"): "-"}
    if (sign := signs.get((marks[0], marks[1]))) is None:
        return None
    words = [re.sub(r"[-+()]", " ", each).strip() for each in (before, after)]
    if not any(words):
        return sign, ""
    if words[1] in _ALSO_LETTERS:
        return None  # 1.25 K is a thousand times more, and 1.50 L is a bottle.
    unit = _unit(words[0], words[1], is_priced)
    return (sign, unit) if unit else None


def _unit(before: str, after: str, is_priced: bool) -> str:
    """One currency, or a sign and its code, as in `$5 USD`. Empty if these are anything else."""
    words = f"{before} {after}".split()
    signs = sum(bool(_SIGN.fullmatch(word)) for word in words)
    names = sum(_is_name(word, is_priced) for word in words)
    if signs > 1 or names > 1 or signs + names < len(words):
        return ""
    if len(words) == 2 and not _ALSO_LETTERS.isdisjoint(words):
        return ""
    return " ".join(sorted(word.rstrip(".").casefold() for word in words))


def _is_name(word: str, is_priced: bool = False) -> bool:
    word = word.removesuffix(".")
    is_doubtful = word in _ALSO_WORDS or word in _ALSO_LETTERS
    return word in _CURRENCIES or word.casefold() in _CASELESS or (is_priced and is_doubtful)


def _names_currency(text: str) -> bool:
    return bool(_HAS_SIGN.search(text)) or any(map(_is_name, re.findall(r"[^\W\d]{2,}", text)))
