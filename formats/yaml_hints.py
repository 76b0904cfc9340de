"""The likely cause of a YAML syntax error, which the parser's own words seldom give."""

import re

_CAUSES = {
    r"^\s*```": "remove the ``` lines around the text",
    r"^\s*(//|/\*)": "a comment starts with #",
    r"^\s*\u3000": "indent with plain spaces, not full-width ones",
    r"^[^#'\"]*[\uff1a\uff0c\uff5b\uff5d]": "write colons, commas and braces in their ASCII forms",
    r"^\s*(- )?\w+:[^\s/\\]": "put a space after the colon",
    r"^\s*\w+ *=": "write key: value, with a colon",
    r"\"([A-Za-z]:|\.*\w*)\\": "write the path with / or in single quotes",
    r"^(<{7}|={7}|>{7})": "resolve the merge conflict",
    r"^---": "a file holds one document; remove the ---",
}


def likely_cause(text: str, line: int) -> tuple[int, str] | None:
    """A line and its fix. The parser often stops a line or two after the fault."""
    lines = text.split("\n")
    for number in range(min(line, len(lines)), max(0, line - 3), -1):
        for pattern, fix in _CAUSES.items():
            opens_the_file = number < line and lines[number - 1].startswith("---")
            if not opens_the_file and re.search(pattern, lines[number - 1][:200]):
                return number, fix
    return None
