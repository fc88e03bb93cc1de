"""Makes a picture fit to stand inside a page: shapes and text only, under names of its own."""

import re
from html import escape
from xml.etree import ElementTree

_ELEMENTS = re.compile(r"svg|g|defs|clipPath|pattern|path|rect|circle|use|text|tspan|image")
_ATTRIBUTES = re.compile(
    r"viewBox|d|c?x|c?y|r|width|height|transform|patternUnits|opacity|text-anchor|clip-path"
    r"|(fill|stroke)(-[a-z]+)?|font-(size|weight|style)|image-rendering"
)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_REFERENCE = re.compile(r"url\(#([^)]*)\)")
_PIXELS = re.compile(r"data:image/png;base64,[\w+/=\s]*")


def inert(svg: str, prefix: str) -> str:
    """Styles become attributes, since the page allows no style but its own. Raises ValueError."""
    try:
        root = ElementTree.fromstring(_NOT_XML.sub("\ufffd", svg))
    except ElementTree.ParseError as error:
        raise ValueError(f"it is not SVG: {error}") from None
    names: dict[str, str] = {}

    def rename(name: str) -> str:
        return names.setdefault(name, f"{prefix}-{len(names)}")

    def write(element: ElementTree.Element) -> str:
        tag = element.tag.rpartition("}")[2]
        if tag == "a":
            return "".join(map(write, element))
        if not _ELEMENTS.fullmatch(tag):
            return ""
        given = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
        for declaration in given.get("style", "").split(";"):
            key, _, value = declaration.partition(":")
            given[key.strip()] = value.strip()
        kept = {
            key: _REFERENCE.sub(lambda found: f"url(#{rename(found[1])})", " ".join(value.split()))
            for key, value in given.items()
            if _ATTRIBUTES.fullmatch(key) and "url(" not in _REFERENCE.sub("", value).lower()
        }
        if "id" in given and tag != "g":
            kept["id"] = rename(given["id"])
        if (target := given.get("href", "")).startswith("#"):
            kept["href"] = f"#{rename(target[1:])}"
        elif tag == "image" and _PIXELS.fullmatch(target):
            kept["href"] = "".join(target.split())
        if element is root:
            kept = {"viewBox": given.get("viewBox", ""), "class": "picture"}
        attributes = "".join(f' {key}="{escape(value)}"' for key, value in kept.items())
        text = escape(element.text or "") if tag in ("text", "tspan") else ""
        return f"<{tag}{attributes}>{text}{''.join(map(write, element))}</{tag}>"

    return write(root)


def is_wide(svg: str) -> bool:
    """Whether it was drawn more than 7 inches across, and so needs a row to itself."""
    box = re.search(r'viewBox="0 0 ([0-9]+)', svg)
    return bool(box and int(box[1]) > 7 * 72)
