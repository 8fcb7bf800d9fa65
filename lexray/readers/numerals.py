"""The numerals of automatic lists, by Word's names for them."""

_ROMAN = tuple(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        "m cm d cd c xc l xl x ix v iv i".split(),
        strict=True,
    )
)


def numeral(value: int, style: str) -> str:
    """A style that is not known, or a value that it cannot show, gives digits."""
    if style == "none":
        return ""
    if style == "decimalZero":
        return f"{value:02}"
    if style == "ordinal":
        ending = {1: "st", 2: "nd", 3: "rd"}.get(0 if 10 < value % 100 < 14 else value % 10, "th")
        return f"{value}{ending}"
    if not 0 < value < 4000 or not style.endswith(("Letter", "Roman")):
        return str(value)
    if style.endswith("Letter"):
        text = chr(ord("a") + (value - 1) % 26) * ((value + 25) // 26)
    else:
        text = ""
        for worth, letters in _ROMAN:
            count, value = divmod(value, worth)
            text += letters * count
    return text.upper() if style.startswith("upper") else text


def integer(text: str | None, default: int) -> int:
    """An attribute's value, or `default` if it is missing or is no sensible number."""
    return int(text) if text and text.isdecimal() and len(text) < 10 else default
