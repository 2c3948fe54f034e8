# Build it in a folder that holds this one's files, the release archive, and your openclaw.lock with
# any local sources that it names. The base must have a glibc as new as the archive's build machine.
FROM node:22-bookworm-slim

# hadolint ignore=DL3008
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates git python3 python3-venv tini \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --create-home openclaw \
 && install -d -o openclaw -g openclaw /var/lib/openclaw /data

ADD openclaw-*-linux.tar.gz /opt/
COPY replica /usr/local/bin/
RUN ln -s /opt/openclaw-*/bin/* /usr/local/bin/

USER 10001
ENV OPENCLAW_STATE_DIR=/var/lib/openclaw OPENCLAW_VOLUME=/data OPENCLAW_LOG_FORMAT=json
COPY --chown=10001 openclaw.yaml /var/lib/openclaw/
# Installs run in the sandbox, so the machine that builds the image needs Landlock too.
RUN --mount=type=bind,target=/context replica bake /context/openclaw.lock

VOLUME /data
EXPOSE 18900
ENTRYPOINT ["tini", "--", "replica", "serve"]
CMD ["--bind", "0.0.0.0"]
