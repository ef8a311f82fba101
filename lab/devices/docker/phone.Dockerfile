# A virtual phone behind the lab's relay. `--on docker` builds this from the installed package, and
# Compose from a checkout: the paths are the same in both.
ARG BASE_IMAGE=python:3.12-slim

FROM ${BASE_IMAGE} AS phone
RUN python -m pip install --no-cache-dir --disable-pip-version-check "lxml>=5" "pillow>=12"
WORKDIR /opt/simlab
COPY lab/devices/docker/relay.py lab/devices/docker/tunnel.py lab/devices/docker/
COPY lab/virtual lab/virtual
# The root is read-only when it runs, so the bytecode is written now.
RUN python -c "import lab.devices.docker.relay, lab.virtual.command" && chmod -R a+rX .
ENV HOME=/tmp
LABEL dev.simlab.image=phone
USER 10001:10001
ENTRYPOINT ["python", "-m", "lab.devices.docker.relay"]
