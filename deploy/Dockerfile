# The image for rayjob.yaml, for CPUs. Build it from the checkout, after the wheel.
# KubeRay's probes need wget, which the slim image lacks.
FROM python:3.11-bookworm
COPY constraints.txt dist/lexray-*.whl /tmp/lexray/
RUN pip install --no-cache-dir --no-deps --index-url https://download.pytorch.org/whl/cpu torch==2.13.0 \
    && pip install --no-cache-dir -c /tmp/lexray/constraints.txt /tmp/lexray/lexray-*.whl \
    && useradd --create-home ray
ENV HF_HUB_DISABLE_TELEMETRY=1 RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
USER ray
WORKDIR /home/ray
