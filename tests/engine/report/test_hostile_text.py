import os
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from engine import scenario
from engine.report.svg import inert
from tests.engine.report.pages import Page

SCRIPT = "<script>document.documentElement.id='ran'</script>"
HOSTILE = f"\"'></title></text></svg>{SCRIPT}<img src=/fetched> $x^$ &amp; {{{{ run }}}}"


async def chatter(me):
    await me.send("other", HOSTILE, 1)


async def other(me):
    return 1


def draw(figure):
    axes = figure.subplots()
    axes.bar([HOSTILE], [1], label=HOSTILE, url="/fetched", gid=HOSTILE)
    axes.set_title(HOSTILE, url="javascript:alert()")
    figure.set_layout_engine("none")


def fail(figure):
    raise ValueError(HOSTILE)


def everywhere(script, text: str = HOSTILE):
    script.party("<b>party", chatter)
    script.party("other", other)
    script.play()
    script.check(text, False)
    script.picture(text, draw)
    script.picture(text, fail)
    attack = {"attack": text, "party": text, "metric": text, "value": 1, "chance": 0}
    return {text: text, "rows": [{text: text}], "warnings": [text], "audit": [attack]}


everywhere.__doc__ = f"{HOSTILE}\n\n{HOSTILE}"
hostile = scenario(headline={HOSTILE: HOSTILE})(everywhere)


def assert_all_is_text(page):
    for section in ("verdict", "audit", "messages", "pictures", "result", "setting"):
        assert HOSTILE in page[section], section
    assert "<b>party" in page["costs"]
    assert not {"script", "img", "a", "b", "link"} & {*page.tags}
    assert {value[0] for name, value in page.attributes if re.search("href|src", name)} <= {"#"}


def test_users_text_stays_text(report):
    page = report(hostile)
    assert_all_is_text(page)
    assert page["pictures"].count(HOSTILE) == 5  # A tick, a title, an error and two captions.


def test_characters_that_hide_or_reorder_text_are_spelt_out(report):
    page = report(hostile, text="a\u202eb\x00c\udc80")
    assert r"a\u202eb\x00c\udc80" in page["verdict"]
    assert "\u202e" not in page.source


def test_a_stored_picture_keeps_only_shapes_and_text():
    stored = f"""<svg viewBox="0 0 9 9" onload="x()">{SCRIPT}<style>*{{}}</style>
        <foreignObject><p>x</p></foreignObject><image href="/fetched"/>
        <path id="verdict" d="M0 0" style="fill: url(/fetched); stroke: red"/></svg>"""
    assert inert(stored, "p") == (
        '<svg viewBox="0 0 9 9" class="picture">'
        '<image></image><path d="M0 0" stroke="red" id="p-0"></path></svg>'
    )


@pytest.fixture
def browse(tmp_path):
    """Serves a page on loopback. Returns it as Chromium then has it, and what else was fetched."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
        --disable-background-networking --disable-component-update --dump-dom""".split()  # noqa: SIM905
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)

    def browse(source):
        asked = set()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                asked.add(self.path)
                self.send_response(200)
                self.send_header("Content-Type", "text/html")
                self.end_headers()
                self.wfile.write(source.encode())

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            address = f"http://127.0.0.1:{server.server_port}/"
            command = [chromium, *flags, f"--user-data-dir={tmp_path / 'profile'}", address]
            try:
                done = subprocess.run(command, capture_output=True, check=True, timeout=120)
            finally:
                server.shutdown()
        return Page(done.stdout.decode()), asked - {"/", "/favicon.ico"}

    return browse


def test_in_a_browser_nothing_runs_and_nothing_is_fetched(report, browse):
    page, fetched = browse(HOSTILE)
    assert ("id", "ran") in page.attributes
    assert fetched == {"/fetched"}

    # The page's policy would cover up a slip in the escaping, so each is tried without the other.
    source = report(hostile).source
    page, fetched = browse(re.sub("<meta http-equiv.*", "", source))
    assert_all_is_text(page)
    assert ("id", "ran") not in page.attributes
    assert not fetched

    page, fetched = browse(source.replace("</main>", HOSTILE))
    assert "script" in page.tags
    assert ("id", "ran") not in page.attributes
    assert not fetched
