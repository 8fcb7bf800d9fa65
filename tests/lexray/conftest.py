import io
import zipfile
from contextlib import closing

import pytest

from lexray.containers import Columns
from lexray.inputs import list_files, named_inputs
from lexray.listing import list_sources
from lexray.loading import Loader, Reading
from lexray.sandbox import Limits, Sandbox

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)


@pytest.fixture(scope="session")
def make_docx():
    """The body's XML, and that of other parts by name: `styles`, `numbering`, `footnotes`..."""

    def make(body, **parts):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, xml in {"document": f"<w:body>{body}</w:body>", **parts}.items():
                archive.writestr(f"word/{name}.xml", f"<w:{name} {NAMESPACES}>{xml}</w:{name}>")
        return buffer.getvalue()

    return make


@pytest.fixture
def load(monkeypatch):
    """Each document's text, or its status and cause, by id. `pick` slices the listing."""
    # A child process for each of a thousand calls would take minutes.
    monkeypatch.setattr(Sandbox, "_start", lambda _: None)
    monkeypatch.setattr(Sandbox, "call", lambda _, function, *args: function(*args))

    def load(*paths, pick=slice(None), **names):
        columns = Columns(**names)
        sources = [s for f in list_files(named_inputs(paths)) for s in list_sources(f, columns)]
        with closing(Loader(Reading("auto", columns, Limits(60, 2**30)))) as loader:
            loaded = list(loader.load(sources[pick]))
        return {i.source.doc_id: i.document.text or (i.status.value, i.error) for i in loaded}

    return load
