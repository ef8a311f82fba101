# A virtual phone behind the lab's relay. `--on docker` builds this from the installed package, and
# Compose from a checkout: the paths are the same in both.
ARG BASE_IMAGE=python:3.12-slim

FROM ${BASE_IMAGE} AS libraries
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 HOME=/tmp
RUN python -m pip install "cachetools>=5.5" "cloudpickle>=3" "lxml>=5" "msgspec>=0.19" "pillow>=12" "zlib-ng>=1"
LABEL dev.simlab.image=phone
WORKDIR /opt/simlab
ENTRYPOINT ["python", "-m", "lab.devices.docker.relay"]

FROM libraries AS phone
COPY lab/devices/docker/relay.py lab/devices/docker/tunnel.py lab/devices/docker/
COPY lab/virtual lab/virtual
# The root is read-only when it runs, so the bytecode is written now.
RUN python -c "import lab.devices.docker.relay, lab.virtual.command" && chmod -R a+rX .
USER 10001:10001

# The same with Chromium, for web apps. The code goes in last, so that a new version does not fetch it again.
FROM libraries AS web-phone
ARG PACKAGES="chromium-headless-shell fonts-liberation libatomic1"
RUN dpkg --status $PACKAGES >/dev/null 2>&1 || { apt-get update \
    && apt-get install -y --no-install-recommends $PACKAGES && rm -r /var/lib/apt/lists; }
# Chromium's own sandbox needs user namespaces, which a container with no capabilities is denied.
RUN python -m pip install "playwright>=1.50" \
    && printf '#!/bin/sh\nexec /usr/bin/chromium-headless-shell --no-sandbox "$@"\n' \
       > /usr/local/bin/chromium-headless-shell \
    && chmod 755 /usr/local/bin/chromium-headless-shell
COPY --from=phone /opt/simlab .
USER 10001:10001
