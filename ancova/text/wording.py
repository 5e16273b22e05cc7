"""Numbers and lists as a paper words them, in APA style."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from ancova.text.export import paper_number, paper_pvalue

MAX_NAMED = 5
MAX_DECIMALS = 7
HUGE = 1e11

Format = Callable[[float], str]


class FTest(Protocol):
    @property
    def statistic(self) -> float: ...

    @property
    def df(self) -> Sequence[float]: ...

    @property
    def p_value(self) -> float: ...


def format_for(errors: Iterable[float]) -> Format:
    """One format for estimates of the same thing: with the decimals that show two digits of the smallest error."""
    smallest = min((error for error in errors if error > 0), default=1.0)
    decimals = max(0, 1 - math.floor(math.log10(smallest)))
    conversion = f".{decimals}f" if decimals <= MAX_DECIMALS and smallest < HUGE else ".3e"
    return lambda value: paper_number(value, conversion)


def number(value: float, spread: float = math.inf) -> str:
    """Four digits, or as many more as show two of `spread`."""
    extra = math.floor(math.log10(abs(value) / spread)) + 2 if value and 0 < spread < abs(value) < math.inf else 0
    text = f"{value:z.{max(4, min(extra, 15))}g}"
    return f"{value:.0f}" if "e+" in text and abs(value) < HUGE else text


def share(value: float) -> str:
    """What cannot pass 1 has no leading zero."""
    return paper_number(value, ".2f").removeprefix("0")


def share_format(upper: float) -> Format:
    """For a share and its interval: that of large data, which lies below .01, gets the decimals that it needs."""
    shown = format_for([upper if 0 < upper < 0.01 else 0.1])
    return lambda value: shown(value).removeprefix("0")


def p_cell(p: float) -> str:
    return "" if math.isnan(p) else paper_pvalue(p, 3).replace("0.", ".")


def p_words(p: float) -> str:
    cell = p_cell(p)
    return f"p < {cell[1:]}" if cell.startswith("<") else f"p = {cell}"


def df_words(df: Iterable[float]) -> str:
    """Corrected or approximate degrees of freedom have two decimals."""
    return ", ".join(f"{each:.0f}" if math.isclose(each, round(each)) else f"{each:.2f}" for each in df)


def f_words(statistic: float, df: Sequence[float], p: float) -> str:
    if math.isinf(df[1]):
        return f"chi-square({df[0]:.0f}) = {statistic * df[0]:.2f}, {p_words(p)}"
    return f"F({df_words(df)}) = {statistic:.2f}, {p_words(p)}"


def effect_words(factors: Sequence[str]) -> str:
    return f"the {' x '.join(factors)} interaction" if len(factors) > 1 else f"the effect of {factors[0]}"


def significance(p: float, alpha: float) -> str:
    return "was statistically significant" if p < alpha else "was not statistically significant"


def share_words(name: str, value: float, shown: Format = share) -> str:
    return f"{name} < .01" if shown(value) == ".00" else f"{name} = {shown(value)}"  # .00 would read as no effect


def test_words(test: FTest) -> str:
    return f_words(test.statistic, test.df, test.p_value)


def interval(lower: float, upper: float, shown: Format) -> str:
    return "" if math.isnan(lower) else f"[{shown(lower)}, {shown(upper)}]"


def ci_name(level: float) -> str:
    return f"{100 * level:.6g}% CI"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def in_words(items: Iterable[object]) -> str:
    """ "a, b and c", cut short if it is long."""
    texts = [str(item) for item in items]
    if len(texts) > MAX_NAMED + 1:
        texts[MAX_NAMED:] = [f"{len(texts) - MAX_NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))
