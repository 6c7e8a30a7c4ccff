# One image for every process; docker-compose.yml chooses which. See docs/deployment.md.

ARG BASE=python:3.11-slim-trixie

FROM ${BASE} AS build
RUN apt-get update \
    && apt-get install --yes --no-install-recommends build-essential cargo \
    && rm -rf /var/lib/apt/lists/*
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source

# The locked dependencies come first, so that a change to the code keeps this layer.
COPY requirements/build.txt requirements/runtime.txt requirements/
RUN pip install --require-hashes --no-deps --requirement requirements/build.txt \
    && python -m venv --without-pip /opt/hashroot \
    && pip --python /opt/hashroot/bin/python install \
        --require-hashes --no-deps --requirement requirements/runtime.txt

COPY . .
RUN --mount=type=cache,target=/root/.cache/hashroot \
    CMAKE_ARGS=-DHASHROOT_SYSTEM_LIBOQS=OFF \
    pip wheel --no-build-isolation --no-deps --wheel-dir /wheels . \
    && pip --python /opt/hashroot/bin/python install --no-deps /wheels/*.whl

FROM ${BASE}
# A new volume takes its owner and mode from the folder that it is mounted on.
RUN groupadd --gid 10001 hashroot \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/hashroot --no-create-home \
        --shell /usr/sbin/nologin hashroot \
    && install -d -o hashroot -g hashroot -m 700 /var/lib/hashroot \
        /var/lib/hashroot/ca_keys /var/lib/hashroot/data /var/lib/hashroot/run \
        /var/lib/hashroot/archives
COPY --from=build /opt/hashroot /opt/hashroot
ENV PATH=/opt/hashroot/bin:$PATH HASHROOT_DIR=/var/lib/hashroot PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /var/lib/hashroot
EXPOSE 8443 8080
ENTRYPOINT ["hashroot"]
CMD ["--help"]
