"""Write reference.md from the signatures and docstrings. From the project's root: python -m docs.make_reference"""

import inspect
import re
from pathlib import Path

import ancova

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """# Reference

Every public name, with its arguments. `help(name)` says more, with an example. A generic such as `summary` passes its
other arguments to the method of that name, so see `help(fit.summary)`.
`python -m docs.make_reference` writes this page.
"""
SECTIONS = {
    "Models": ["models"],
    "Generics and measures of a fit": ["fit"],
    "Factors and contrasts": ["design"],
    "Adjusted means": ["means"],
    "Tests of terms, and effect sizes": ["anova_tables"],
    "Post-hoc tests": ["posthoc"],
    "Classical tests": ["classical"],
    "Diagnostics and robust errors": ["diagnostics"],
    "Model selection": ["selection"],
    "Power and sample size": ["power"],
    "The report, plots and tables": ["report", "plots"],
    "Data": ["data"],
    "Printing, options and errors": ["text", "core"],
}


def shown(parameter: inspect.Parameter) -> inspect.Parameter:
    """Without its type, and with no default that is more than a plain constant."""
    is_plain = parameter.default is parameter.empty or re.fullmatch(r"[^<]{,30}", repr(parameter.default))
    return parameter.replace(annotation=parameter.empty, default=parameter.default if is_plain else ...)


def entry(name: str) -> str:
    value = getattr(ancova, name)
    call = ""
    if inspect.isfunction(value):
        call = str(inspect.Signature(list(map(shown, inspect.signature(value).parameters.values()))))
    purpose = " ".join(inspect.getdoc(value).split("\n\n")[0].split())
    return f"- **`{name}`**{call and '`' + call.replace('Ellipsis', '...') + '`'}  \n  {purpose}\n"


def page() -> str:
    names = {title: [] for title in SECTIONS}
    title_of = {package: title for title, packages in SECTIONS.items() for package in packages}
    for name in sorted(ancova.__all__, key=str.lower):
        names[title_of[getattr(ancova, name).__module__.split(".")[1]]].append(name)
    return INTRODUCTION + "".join(f"\n## {title}\n\n{''.join(map(entry, names[title]))}" for title in names)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
