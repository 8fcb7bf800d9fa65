"""ray_cluster.yaml and deploy/, read as Ray reads them. Nothing here imports Ray or calls AWS."""

import importlib.util
import json
import re
import shlex
import subprocess
from pathlib import Path

import jsonschema
import pytest
import yaml

from jobs.cli import build_parser
from jobs.submit_client import RAY_SERIES
from lexray import __version__

ROOT = Path(__file__).parent.parent
AUTOSCALER = Path(importlib.util.find_spec("ray").origin).parent / "autoscaler"
PINS = dict(re.findall(r"^(\S+)==(\S+)$", (ROOT / "constraints.txt").read_text(), re.M))


def load(path):
    return yaml.safe_load(path.read_text())


OURS = load(ROOT / "ray_cluster.yaml")
# Ray takes each top-level key that is left out from its defaults.
CONFIG = load(AUTOSCALER / "aws/defaults.yaml") | OURS
NODES = CONFIG["available_node_types"]
COMMANDS = [line for key, lines in CONFIG.items() if key.endswith("_commands") for line in lines]
STACK = load(ROOT / "deploy/aws.yaml")


def statements(node):
    """All that the role of a node type may do."""
    parts = STACK["Resources"]
    name = NODES[node]["node_config"]["IamInstanceProfile"]["Name"]
    wanted = {"Fn::Sub": name.replace(CONFIG["cluster_name"], "${ClusterName}")}
    (profile,) = (
        part["Properties"]
        for part in parts.values()
        if part["Properties"].get("InstanceProfileName") == wanted
    )
    role = parts[profile["Roles"][0]["Ref"]]["Properties"]
    policies = [parts[arn["Ref"]]["Properties"] for arn in role["ManagedPolicyArns"]]
    policies += role.get("Policies", [])
    return [rule for policy in policies for rule in policy["PolicyDocument"]["Statement"]]


def test_it_meets_rays_schema():
    schema = json.loads((AUTOSCALER / "ray-schema.json").read_text())
    jsonschema.validate(OURS, schema)
    jsonschema.validate(CONFIG, schema)


def test_each_node_is_a_valid_request_to_ec2():
    import botocore.session
    from botocore.validate import validate_parameters

    model = botocore.session.Session().get_service_model("ec2")
    shape = model.operation_model("RunInstances").input_shape
    for node in NODES.values():
        validate_parameters(node["node_config"] | {"MinCount": 1, "MaxCount": 1}, shape)
        assert node["node_config"]["InstanceType"] in shape.members["InstanceType"].enum


def test_the_commands_are_valid_shell():
    for line in COMMANDS:
        subprocess.run(["bash", "-n", "-c", line], check=True)


def test_the_head_takes_no_work_and_workers_scale_from_none():
    head, cpu, gpu = NODES[CONFIG["head_node_type"]], NODES["cpu"], NODES["gpu"]
    assert head["resources"] == {"CPU": 0}
    assert "InstanceMarketOptions" not in head["node_config"]
    assert cpu["node_config"]["InstanceMarketOptions"] == {"MarketType": "spot"}
    assert "GPU" not in cpu["resources"]
    assert gpu["resources"]["GPU"] == 1
    assert cpu["min_workers"] == gpu["min_workers"] == 0
    assert 0 < gpu["max_workers"] == CONFIG["max_workers"] - cpu["max_workers"]


def test_versions_are_ours():
    text = "\n".join([*COMMANDS, (ROOT / "deploy/Dockerfile").read_text()])
    assert set(re.findall(r"(\w+)==([\w.]+)", text)) == {(n, PINS[n]) for n in ("ray", "torch")}
    assert PINS["ray"].startswith(f"{RAY_SERIES}.")
    for install in re.findall(r"pip install [^;&\n]*", text):
        assert "constraints.txt" in install or "--no-deps" in install
    assert re.search(r"--python 3\.11\.\d+ ", text)


def test_every_node_gets_lexray_and_nothing_else_from_the_checkout():
    wheel = f"lexray-{__version__}-py3-none-any.whl"
    assert sorted(CONFIG["file_mounts"].values()) == ["constraints.txt", f"dist/{wheel}"]
    assert f"~/lexray/{wheel}" in CONFIG["file_mounts"]
    assert CONFIG["setup_commands"][-1].endswith(f"~/lexray/{wheel}")
    assert not any("worker_setup_commands" in node for node in NODES.values())


@pytest.mark.parametrize(("vendor", "is_cpu_build"), [("0x10de", False), ("0x1d0f", True)])
def test_only_a_gpu_node_takes_the_cuda_torch(tmp_path, vendor, is_cpu_build):
    (tmp_path / "0000").mkdir()
    (tmp_path / "0000/vendor").write_text(vendor)
    (line,) = (line for line in COMMANDS if "torch==" in line)
    script = 'pip() { echo "$@"; }; python() { echo "$@"; }; ' + line
    script = script.replace("/sys/bus/pci/devices", shlex.quote(str(tmp_path)))
    ran = subprocess.check_output(["bash", "-c", script], text=True)
    assert ("whl/cpu" in ran) == is_cpu_build
    assert ("cuda.is_available" in ran) != is_cpu_build


def test_no_port_is_open_to_the_world():
    assert len({tuple(node["node_config"]["SecurityGroupIds"]) for node in NODES.values()}) == 1
    assert CONFIG["auth_mode"] == "token"
    assert "--dashboard-host=127.0.0.1" in CONFIG["head_start_ray_commands"][-1]
    assert "--disable-usage-stats" in CONFIG["head_start_ray_commands"][-1]
    assert "0.0.0.0" not in json.dumps([CONFIG, STACK])
    (rule,) = STACK["Resources"]["Group"]["Properties"]["SecurityGroupIngress"]
    assert (rule["FromPort"], rule["ToPort"], rule["CidrIp"]) == (22, 22, {"Ref": "SshFrom"})
    pattern = STACK["Parameters"]["SshFrom"]["AllowedPattern"]
    ranges = ["203.0.113.7/32", "0.0.0.0/0", "128.0.0.0/1"]
    assert [bool(re.fullmatch(pattern, text)) for text in ranges] == [True, False, False]


@pytest.mark.parametrize("node", ["cpu", "gpu"])
def test_a_worker_reads_one_bucket_and_writes_one_folder(node):
    rights = {
        action: rule["Resource"]["Fn::Sub"].partition(":::")[2]
        for rule in statements(node)
        for action in rule["Action"]
    }
    assert rights == {
        "s3:ListBucket": "${Bucket}",
        "s3:GetObject": "${Bucket}/*",
        "s3:PutObject": "${Bucket}/${WritePrefix}/*",
        "s3:DeleteObject": "${Bucket}/${WritePrefix}/*",
    }


def test_the_head_ends_only_its_own_nodes():
    rules = statements("head")
    assert not [action for rule in rules for action in rule["Action"] if "*" in action]
    (ending,) = (rule for rule in rules if "ec2:TerminateInstances" in rule["Action"])
    assert list(ending["Condition"]["StringEquals"]) == ["aws:ResourceTag/ray-cluster-name"]
    assert STACK["Parameters"]["ClusterName"]["Default"] == CONFIG["cluster_name"]
    assert CONFIG["provider"]["cache_stopped_nodes"] is False


def test_the_kuberay_example():
    job = load(ROOT / "deploy/rayjob.yaml")["spec"]
    cluster = job["rayClusterSpec"]
    assert (cluster["rayVersion"], cluster["authOptions"]) == (PINS["ray"], {"mode": "token"})
    assert cluster["headGroupSpec"]["rayStartParams"]["num-cpus"] == "0"
    command = shlex.split(job["entrypoint"].removeprefix("python -m jobs "))
    assert build_parser().parse_args(command).out.startswith("s3://")
