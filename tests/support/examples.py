"""The examples in the manual, for tests to run."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    assert found
    return found


def example(page, language, holding):
    [found] = [each for each in examples(page, language) if holding in each]
    return found


def promised(example):
    """What its `# prints:` comments say."""
    return "".join(re.findall(r"# prints: (.*\n)", example))
