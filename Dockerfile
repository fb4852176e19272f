# UNTESTED: this file has never been built. docs/operating.md says how to use it.
FROM debian:12 AS build
WORKDIR /manx
COPY . .
RUN ./run package

FROM debian:12-slim
RUN --mount=from=build,source=/manx/build/package,target=/package \
    apt-get update && apt-get install --yes --no-install-recommends /package/*.deb && rm -rf /var/lib/apt/lists/*
USER manx
VOLUME /var/lib/manx
EXPOSE 7700
ENTRYPOINT ["manx", "serve", "--config", "/etc/manx/manx.yaml", "--data", "/var/lib/manx", "--listen", ":7700"]
