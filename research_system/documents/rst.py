"""reStructuredText, converted to HTML and read as that."""

import re
from textwrap import dedent

from docutils import core, nodes

from research_system.documents.extracted import Extracted, parsing
from research_system.documents.html import read_markup

_SETTINGS = {
    # A document must not pull in other files, or settings from the working folder.
    "_disable_config": True,
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "halt_level": 5,
    "warning_stream": False,
    "syntax_highlight": "none",
    "embed_stylesheet": False,
    "footnote_backlinks": False,
    "line_length_limit": 5_000_000,
    "output_encoding": "unicode",
}
_ROLE = re.compile(r"^:[\w:.-]+:|[`|~]|\s*<[^<>]*>|_+$")
_DIRECTIVE = re.compile(r"\A\s*\.\. +([\w:-]+?)::")


def read_rst(text: str) -> Extracted:
    with parsing("reStructuredText"):
        tree = core.publish_doctree(text, settings_overrides=_SETTINGS)
        for image in list(tree.findall(nodes.image)):
            image.parent.remove(image)
        # Sphinx's roles and directives are errors here, and hold text all the same.
        for role in list(tree.findall(nodes.problematic)):
            role.parent.replace(role, nodes.Text(_ROLE.sub("", role.astext())))
        for message in list(tree.findall(nodes.system_message)):
            sources = [block.astext() for block in message.findall(nodes.literal_block)]
            is_left_out = message["level"] > 2
            kept = (_DIRECTIVE.sub(r"\1:", source) for source in sources if is_left_out)
            blocks = [part for source in kept for part in source.split("\n\n")]
            message.parent.replace(message, [nodes.paragraph("", dedent(part)) for part in blocks])
        tree.transform_messages.clear()
        tree.parse_messages.clear()
        for section in list(tree.findall(nodes.section)):
            if "system-messages" in section["classes"]:
                section.parent.remove(section)
        quiet = _SETTINGS | {"report_level": 5}
        markup = core.publish_from_doctree(tree, writer="html5", settings_overrides=quiet)
    # With no title of its own, the page is named after its source.
    return read_markup(re.sub("<title>.*?</title>", "", str(markup), count=1, flags=re.S))
