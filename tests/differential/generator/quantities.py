"""Every way to write one amount."""

from decimal import Context, Decimal

from tests.differential.generator.dice import Dice

_EXACT = Context(prec=100)
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}


def spell(dice: Dice, amount: Decimal | int) -> str | int | float:
    amount = Decimal(amount)
    match dice.weighted({"plain": 3, "decimal": 3, "binary": 3 * (amount >= 1024), "exponent": 1, "number": 1}):
        case "decimal":
            suffix = dice.choice(list(_DECIMAL))
            return _digits(amount.scaleb(-_DECIMAL[suffix])) + suffix
        case "binary":
            suffix = dice.pick("Mi", "Gi", *_BINARY)
            return _digits(_EXACT.divide(amount, 2 ** _BINARY[suffix])) + suffix
        case "exponent":
            exponent = dice.pick(-3, -1, 0, 3, 6)
            sign = "+" if exponent > 0 and dice.chance(0.3) else ""
            return f"{_digits(amount.scaleb(-exponent))}{dice.pick('e', 'E')}{sign}{exponent}"
        case "number":
            return int(amount) if amount == int(amount) else float(amount)
    digits = _digits(amount)
    return dice.pick(digits, digits, digits, f"+{digits}", digits[1:] if digits.startswith("0.") else digits)


def _digits(number: Decimal) -> str:
    return f"{number.normalize(_EXACT):f}"
