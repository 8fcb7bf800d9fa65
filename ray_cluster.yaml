# A Lexray cluster on AWS. docs/cluster.md gives the steps. It has not been launched on AWS.
#
# Before `ray up`: create the stack in deploy/aws.yaml, put its security group below, and build the
# wheel. Run `ray up` from this folder.
cluster_name: lexray # the stack's ClusterName
auth_mode: token # `ray up` copies ~/.ray/auth_token to the nodes, and makes one if there is none
max_workers: 36
upscaling_speed: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1 # that of your buckets
  cache_stopped_nodes: false # so that `ray down` leaves no disk with judgments on it

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: { CPU: 0 } # it plans and keeps the record, and Ray gives it no tasks
    node_config:
      InstanceType: m7a.xlarge
      ImageId: &ubuntu resolve:ssm:/aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id
      IamInstanceProfile: { Name: lexray-head }
      # Every node type names it. For one that did not, Ray would open SSH to the world.
      SecurityGroupIds: &group [sg-REPLACE-ME]
      MetadataOptions: &metadata { HttpTokens: required }
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: { VolumeSize: 150, VolumeType: gp3, Encrypted: true, DeleteOnTermination: true }

  cpu:
    min_workers: 0
    max_workers: 32
    resources: { CPU: 16 }
    node_config:
      InstanceType: m7a.4xlarge # 16 whole cores, with the 4 GiB each that a transformer needs
      InstanceMarketOptions: { MarketType: spot }
      ImageId: *ubuntu
      IamInstanceProfile: &worker { Name: lexray-worker }
      SecurityGroupIds: *group
      MetadataOptions: *metadata
      BlockDeviceMappings: *disk

  gpu:
    min_workers: 0
    max_workers: 4
    resources: { CPU: 8, GPU: 1 }
    node_config:
      InstanceType: g6.2xlarge
      ImageId: resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      IamInstanceProfile: *worker
      SecurityGroupIds: *group
      MetadataOptions: *metadata
      BlockDeviceMappings: *disk

# Single files, so that nothing else in this folder leaves the machine.
file_mounts:
  ~/lexray/lexray-0.1.0-py3-none-any.whl: dist/lexray-0.1.0-py3-none-any.whl
  ~/lexray/constraints.txt: constraints.txt
  # Lines such as `export LEXRAY_API_KEY=...`, for every job on the cluster:
  # ~/lexray/secrets.sh: ~/.config/lexray/cluster-secrets.sh

# Ray needs the same Python on every node, down to the patch number.
setup_commands:
  - >-
    set -o pipefail; curl -fsSL https://astral.sh/uv/0.14.0/install.sh
    | UV_UNMANAGED_INSTALL=~/lexray/uv sh
  - test -d ~/lexray/venv || ~/lexray/uv/uv venv --seed --python 3.11.7 ~/lexray/venv
  - >-
    grep -q lexray/venv ~/.bashrc
    || echo 'source ~/lexray/venv/bin/activate; . ~/lexray/secrets.sh 2>/dev/null' >> ~/.bashrc
  # PyPI's torch is the CUDA build. A node with no NVIDIA device takes the far smaller one.
  - >-
    if grep -qs 0x10de /sys/bus/pci/devices/*/vendor;
    then pip install -q -c ~/lexray/constraints.txt torch==2.13.0
    && python -c 'import torch; assert torch.cuda.is_available()';
    else pip install -q --no-deps --index-url https://download.pytorch.org/whl/cpu torch==2.13.0; fi
  - pip install -q -c ~/lexray/constraints.txt ray==2.61.0 ~/lexray/lexray-0.1.0-py3-none-any.whl
  # A wheel that was built again has the same version.
  - pip install -q --no-deps --force-reinstall ~/lexray/lexray-0.1.0-py3-none-any.whl

# Left out, these would be Ray's defaults, which install packages at other versions.
head_setup_commands: []
worker_setup_commands: []

# The dashboard listens on loopback, and `ray dashboard` reaches it through SSH. With usage
# statistics off, Ray still sends one report, so that goes to a closed port.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; HF_HUB_DISABLE_TELEMETRY=1 RAY_USAGE_STATS_ENABLED=0
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
    ray start --head --port=6379 --object-manager-port=8076 --num-cpus=0 --disable-usage-stats
    --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; HF_HUB_DISABLE_TELEMETRY=1 RAY_USAGE_STATS_ENABLED=0
    ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076
