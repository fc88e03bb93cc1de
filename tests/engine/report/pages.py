"""Reads a report as its tests need it."""

from html.parser import HTMLParser


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.source = source
        self.tags, self.attributes, self._words, self._section = [], [], {}, None
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        if tag == "section":
            self._section = dict(attributes)["id"]

    def handle_data(self, data):
        self._words.setdefault(self._section, []).extend(data.split())

    def __getitem__(self, section):
        """The text that a reader sees there, with single spaces."""
        return " ".join(self._words.get(section, []))


def page_in(folder):
    return Page((folder / "report.html").read_text("utf-8"))
