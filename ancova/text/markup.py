"""Escapes that keep users' labels as text in Markdown, LaTeX and HTML."""

import html
import re
import unicodedata

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]|~$&]|<(?![\d .])")

_GREEK = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi
psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"""


def _greek(name: str) -> str:
    case = "CAPITAL" if name[0].isupper() else "SMALL"
    return unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")


_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {_greek(name): f"$\\{name}$" for name in _GREEK.split()}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "<": "$<$",
        ">": "$>$",
        "|": "$|$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "≠": r"$\neq$",
        "≈": r"$\approx$",
        "∞": r"$\infty$",
        "−": "$-$",
    }
)


def one_line(text: str) -> str:
    """A line break would end a row or a caption, and LaTeX and XML stop at other control characters."""
    return " ".join(_CONTROL.sub(" ", text).split())


def escape_markdown(text: str) -> str:
    """Escape what would start emphasis, code, a link, a tag, an entity, mathematics or a new cell."""
    return _MARKDOWN_SPECIAL.sub(lambda match: "&lt;" if match[0] == "<" else "\\" + match[0], one_line(text))


def markdown_paragraph(text: str) -> str:
    """Also escape what would make a heading, a list, a quotation or a rule of a whole paragraph."""
    return re.sub(r"^(\d*)([-+#>=:]|[.)](?= |$))", r"\1\\\2", escape_markdown(text))


def escape_html(text: str) -> str:
    """Escape tags, entities and quotes."""
    return html.escape(one_line(text))


def escape_latex(text: str) -> str:
    """Escape LaTeX's special characters, and spell Greek letters and relations so that pdflatex knows them."""
    text = unicodedata.normalize("NFC", one_line(text)).translate(_LATEX)
    text = re.sub(r"(?<![^ (\[])-(?=\d|Inf)", "$-$", text)
    text = re.sub(r"-(?=-)", "-{}", text)
    # At the start of a row, LaTeX would read these as arguments of the line break before.
    return "{}" + text if text.startswith(("[", "*", "(")) else text
