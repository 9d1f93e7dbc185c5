"""Why a page was not fetched. The words are ours: a site's own never reach a model as an error."""


class UnreadablePage(Exception):
    """The page is refused, missing, or cannot be turned into text."""


class Unreachable(UnreadablePage):
    """The site gave no answer, which says nothing about the page."""
