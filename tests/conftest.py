import functools
import io
import os
import re
import subprocess
import sys
import tarfile
import time
import uuid
import zipfile
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import settings
from reportlab.pdfgen.canvas import Canvas

from lexray.storage import locate

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150
)
settings.load_profile("seeded")

# The models here are tiny, and on a busy machine threads that wait for each other are far slower.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Ray's workers would otherwise yield to the tests that run beside them.
os.environ.setdefault("RAY_worker_niceness", "0")

# No test may reach AWS or a metadata address, or see the developer's own credentials.
for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
)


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


@pytest.fixture(scope="session")
def assert_ended():
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    def check(processes):
        deadline = time.monotonic() + 60
        while alive := list(filter(is_alive, processes)):
            assert time.monotonic() < deadline, alive
            time.sleep(0.1)

    return check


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
        files = locate(folder) / table
        tables = [pq.read_table(io.BytesIO((files / e.name).read())) for e in files.children()]
        # This fails unless every file is whole, and all have one schema.
        found = pa.concat_tables(tables).to_pylist()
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


@pytest.fixture(scope="session")
def make_zip():
    def make(path, members):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members:
                archive.writestr(name, content)
        return path

    return make


@pytest.fixture(scope="session")
def s3_server():
    from tests.s3_server import S3Server

    with S3Server() as server:
        yield server


@pytest.fixture
def bucket(s3_server, monkeypatch):
    """A new bucket on a server on loopback, with the environment that leads to it."""
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", s3_server.url)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "fictional")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "fictional")
    name = uuid.uuid4().hex
    s3_server.client.create_bucket(Bucket=name)
    yield locate(f"s3://{name}")
    s3_server.fault = None


@pytest.fixture(params=["local", "s3"])
def storage(request, tmp_path):
    """An empty folder of each kind."""
    return request.getfixturevalue("bucket") if request.param == "s3" else locate(tmp_path / "disk")


@pytest.fixture
def impatient(monkeypatch):
    """Retries do not wait."""
    monkeypatch.setattr("time.sleep", lambda _: None)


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


@pytest.fixture(scope="session")
def make_encoder(tmp_path_factory, judgment):
    """A tiny Hugging Face encoder with random weights, as a folder."""

    @functools.cache
    def make(model_type="bert"):
        import torch
        import transformers

        words = dict.fromkeys(re.findall(r"[a-z]+|\S", judgment.lower()))
        tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
        folder = tmp_path_factory.mktemp(model_type)
        vocabulary = {token: number for number, token in enumerate(tokens)}
        transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
        config = transformers.AutoConfig.for_model(
            model_type,
            vocab_size=len(tokens),
            hidden_size=32,
            num_hidden_layers=3,
            num_attention_heads=2,
            intermediate_size=48,
            max_position_embeddings=66,
            initializer_range=0.2,
            pad_token_id=0,
        )
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def fictional_pairs(examples):
    from lepec.pairs import read_pairs

    return read_pairs(examples / "issues/fictional-pairs.csv", labelled=True)


@pytest.fixture(scope="session")
def real_scorer():
    """The fast verifier with its real encoder."""
    from lepec import Scorer, VerifierChoice
    from lexray.errors import UsageError

    scorer = Scorer(VerifierChoice())
    try:
        assert scorer.verifier.fingerprint
    except UsageError as error:
        pytest.skip(str(error))
    return scorer
