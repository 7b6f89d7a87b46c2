# From the checkout's top: docker build -f deploy/containers/Dockerfile -t opfeed .
FROM debian:12-slim AS build
COPY . /source
RUN /source/deploy/package

FROM debian:12-slim
COPY --from=build /source/build/opfeed_*.deb /tmp/
# hadolint ignore=DL3008
RUN groupadd --gid 10001 opfeed && useradd --no-log-init --uid 10001 --gid opfeed opfeed \
  && apt-get update && apt-get install -y --no-install-recommends ca-certificates /tmp/opfeed_*.deb \
  && rm -rf /var/lib/apt/lists/* /tmp/opfeed_*.deb
USER 10001:10001
ENTRYPOINT ["opfeed"]
CMD ["run"]
