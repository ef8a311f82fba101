# The lab: every `simlab` command, and the dashboard by default. Apple's simulators cannot run in a container.
ARG BASE_IMAGE=python:3.12-slim

FROM ${BASE_IMAGE}
# Such as models, for `--agent PROVIDER:MODEL`.
ARG EXTRAS=""
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src

# The dependencies go in first, under an empty project, so that a change of code does not fetch them again.
COPY pyproject.toml ./
RUN touch README.md && mkdir simlab && touch simlab/__init__.py \
    && python -m pip install ".${EXTRAS:+[$EXTRAS]}"
COPY . .
RUN python -m pip install --no-deps --force-reinstall . \
    && install -d -o 10001 -g 10001 /data /home/simlab

ENV HOME=/home/simlab
USER 10001:10001
WORKDIR /data
EXPOSE 8760
# The check has no token, so a healthy dashboard turns it away.
HEALTHCHECK --interval=5s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8760); c.request('GET', '/'); assert c.getresponse().status == 403"]
CMD ["simlab", "dashboard", "--host", "0.0.0.0", "--allow-remote"]
