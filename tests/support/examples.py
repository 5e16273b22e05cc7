"""Run the ```pycon blocks of a Markdown page as one doctest."""

import doctest
import re

BLOCK = re.compile(r"^ *```pycon\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
# A blank line ends a doctest's output, but R's text is full of them. In a block, only the next prompt ends it.
INNER_BLANK_LINE = re.compile(r"^ *$(?=\n)(?!\s*(?:>>>|\Z))", re.MULTILINE)


class VisibleText(doctest.OutputChecker):
    """Compare all but what a page cannot show: trailing spaces, and blank lines before and after the text."""

    def check_output(self, want, got, optionflags):
        want = want.replace(doctest.BLANKLINE_MARKER, "")
        got = got.expandtabs()  # as doctest has done to the page
        want, got = (re.sub(r" +$", "", text, flags=re.MULTILINE).strip("\n") for text in (want, got))
        return super().check_output(want, got, optionflags)


def examples_of(page):
    examples = []
    for block in BLOCK.finditer(page):
        indent = " " * block[0].index("`")
        source = INNER_BLANK_LINE.sub(indent + doctest.BLANKLINE_MARKER, block[1])
        for example in doctest.DocTestParser().get_examples(source):
            example.lineno += page.count("\n", 0, block.start(1))
            examples.append(example)
    return examples


def run_page(path):
    """Return doctest's report of the failures, which is empty if there is none."""
    test = doctest.DocTest(examples_of(path.read_text(encoding="utf-8")), {}, path.name, str(path), 0, None)
    report = []
    runner = doctest.DocTestRunner(VisibleText(), verbose=False, optionflags=doctest.ELLIPSIS)
    runner.run(test, out=report.append)
    return "".join(report)
