# make deb && docker build --file examples/Dockerfile --tag cled:0.1.0 build/dist
FROM debian:12-slim
COPY cled_*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates /tmp/cled_*.deb \
  && rm -rf /tmp/cled_*.deb /var/lib/apt/lists
USER 65534
ENTRYPOINT ["cled"]
