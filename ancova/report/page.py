"""The report as HTML, with its plots inside."""

import base64
import html
import io
from collections.abc import Callable, Sequence
from typing import Any

from ancova.core.errors import AncovaError, held_warnings
from ancova.plots.fitted import plot_fit
from ancova.plots.generic import plot
from ancova.plots.notation import matplotlib
from ancova.report.blocks import Section, html_of
from ancova.report.findings import Findings
from ancova.report.sections import CHECKS, REGIONS
from ancova.text.markup import escape_html

PIXELS_AN_INCH = 96
SHARPNESS = 1.5
MAX_PAIRS_PLOTTED = 6

# Every rule is under one class, since a notebook puts them beside its own.
STYLE = """
.ancova { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 52em; margin: auto;
  padding: 1em 1.5em; overflow-wrap: break-word; }
.ancova h1 { font-size: 1.45em; margin: .4em 0; }
.ancova h2 { font-size: 1.1em; margin: 1.6em 0 .4em; }
.ancova p { margin: .35em 0; }
.ancova .table { overflow-x: auto; }
.ancova table { border-collapse: collapse; border-block: 2px solid #444; margin: .4em 0; color: inherit;
  font-variant-numeric: tabular-nums; }
.ancova th { border-bottom: 1px solid #444; font-weight: 600; }
.ancova th, .ancova td { padding: .2em .7em; white-space: nowrap; text-align: left; }
.ancova pre { background: #f4f4f4; color: inherit; padding: .45em .7em; margin: .3em 0; white-space: pre-wrap; }
.ancova .marked { position: relative; padding-left: 2em; }
.ancova .marked > b { position: absolute; left: 0; }
.ancova .ok > b { color: #00694d; }
.ancova .failed > b { color: #b34700; }
.ancova img { display: block; max-width: 100%; height: auto; margin: 1em 0; }
"""


def page_of(found: Findings, sections: Sequence[Section]) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{_ascii(escape_html(sections[0].title))}</title>\n</head>\n"
        f"<body>\n{fragment_of(found, sections)}\n</body>\n</html>\n"
    )


def fragment_of(found: Findings, sections: Sequence[Section]) -> str:
    groups, fit = found.groups, found.fit
    parts = [html_of(sections[0], "h1"), _image("The data and the fitted model", lambda fig: _fit_plot(found, fig))]
    regions = groups.regions if groups.regions and len(groups.regions.comparisons) <= MAX_PAIRS_PLOTTED else None
    for section in sections[1:]:
        parts.append(html_of(section))
        if section.title.startswith(REGIONS) and regions:
            parts.append(_image("The differences along the covariate", lambda fig, x=regions: plot(x, fig=fig)))
            regions = None
        elif section.title == CHECKS:
            parts.append(_image("Diagnostic plots of the residuals", lambda fig: plot(fit, fig=fig)))
    text = "\n".join([f"<style>{STYLE}</style>", '<div class="ancova">', *parts, "</div>"])
    return _ascii(text)


def _ascii(text: str) -> str:
    """So that the page survives being written in any encoding."""
    return text.encode("ascii", "xmlcharrefreplace").decode()


def _fit_plot(found: Findings, figure: Any) -> None:
    groups, covariates = found.groups, found.roles.covariate_columns
    names: list[Any] = [*([groups.moderator or covariates[0]] if covariates else []), *groups.names, False, False]
    plot_fit(found.fit, *names[:3], level=found.level, vcov_=found.vcov, fig=figure)


def _image(description: str, draw: Callable[..., Any]) -> str:
    """A plot that cannot be drawn, as without matplotlib, leaves a line that says why."""
    try:
        figure = matplotlib("figure").Figure()
        with held_warnings():
            draw(figure)
    except AncovaError as error:
        return f"<p><i>A plot is left out. {escape_html(str(error))}</i></p>"
    picture = io.BytesIO()
    figure.savefig(
        picture, format="png", dpi=PIXELS_AN_INCH * SHARPNESS, facecolor="white", metadata={"Software": None}
    )
    source, width = base64.b64encode(picture.getvalue()).decode(), round(figure.get_figwidth() * PIXELS_AN_INCH)
    return f'<img alt="{html.escape(description)}" width="{width}" src="data:image/png;base64,{source}">'
