import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from hypothesis import settings
from reportlab.pdfgen.canvas import Canvas

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def judgment(examples):
    return (examples / "fictional-tenancy-appeal.txt").read_text()


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("LEXRAY_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public corpora are not here; set LEXRAY_DATA")
    return folder


@pytest.fixture(scope="session")
def model():
    from marro import RoleModel

    return RoleModel.load()


@pytest.fixture(scope="session")
def command():
    """The command line that runs `lexray` in a process of its own."""
    return lambda *args: [str(Path(sys.executable).with_name("lexray")), *map(str, args)]


@pytest.fixture
def lexray(capsys):
    """Run the command in this process. For anything that starts Ray, use `command`."""
    from jobs.cli import main

    def run(*args):
        status = main([str(arg) for arg in args])
        return subprocess.CompletedProcess(args, status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def rows():
    def read(folder, table):
        found = pq.read_table(Path(folder, table)).to_pylist()
        return sorted(found, key=lambda row: (row["doc_id"], row.get("index")))

    return read


@pytest.fixture(scope="session")
def make_pdf():
    """Each page is a list of (x, y, font size, text), or a function that draws on the canvas."""

    def make(*pages, **options):
        buffer = io.BytesIO()
        canvas = Canvas(buffer, **options)
        for page in pages:
            if callable(page):
                page(canvas)
            else:
                for x, y, size, text in page:
                    canvas.setFont("Courier", size)
                    canvas.drawString(x, y, text)
            canvas.showPage()
        canvas.save()
        return buffer.getvalue()

    return make


@pytest.fixture(scope="session")
def make_tar():
    def make(path, members, mode="w"):
        with tarfile.open(path, mode, format=tarfile.GNU_FORMAT) as tar:
            for name, content in members:
                header = tarfile.TarInfo(name)
                header.size = len(content)
                tar.addfile(header, io.BytesIO(content))
        return path

    return make


@pytest.fixture
def corpus_folder(tmp_path):
    """Six fictional documents whose roles follow from their wording."""
    wording = {
        "FAC": "The appellant bought the {} in 1990 and sold it two years later.",
        "ARG": "Learned counsel submitted that the {} was never delivered.",
        "Ratio": "In our opinion there is no merit in the point about the {}.",
        "RPC": "The appeal about the {} is dismissed with costs.",
    }
    folder = tmp_path / "corpus"
    folder.mkdir()
    for thing in ("house", "ship", "farm", "lorry", "mill", "shop"):
        lines = [
            f"{text.format(thing)}\t{role}" for role, text in wording.items() for _ in range(3)
        ]
        (folder / f"{thing}.txt").write_text("\n".join(lines) + "\n")
    return folder
