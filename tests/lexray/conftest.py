import io
import zipfile

import pytest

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
