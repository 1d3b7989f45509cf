# Build from the repository's root: docker build -f deploy/Dockerfile -t taskworld .
ARG PYTHON_IMAGE=python:3.11-slim

FROM ${PYTHON_IMAGE} AS build
WORKDIR /source
COPY pyproject.toml README.md requirements.lock ./
COPY gateway gateway
COPY policies policies
# The lock file also pins the development tools, so here it only constrains.
RUN python -m venv /opt/taskworld \
    && /opt/taskworld/bin/pip install --no-cache-dir --constraint requirements.lock '.[otel]' \
    && /opt/taskworld/bin/pip uninstall --yes pip setuptools

FROM ${PYTHON_IMAGE}
COPY --from=build /opt/taskworld /opt/taskworld
ENV PATH=/opt/taskworld/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    TASKWORLD_HOST=0.0.0.0
USER 10001:10001
EXPOSE 8765
HEALTHCHECK --interval=10s --timeout=6s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8765, timeout=5); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["taskworld"]
CMD ["serve"]
