# From the repository's root: docker build -f deploy/Dockerfile -t gatehouse .

# The SQL parser and SQLite are C, so both stages share one libc.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=1 go build -trimpath -ldflags "-X main.version=${VERSION}" -o /gatehouse ./cmd/gatehouse

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /data --shell /usr/sbin/nologin gatehouse \
    && install -d -o gatehouse -g gatehouse -m 0700 /data
COPY --from=build /gatehouse /usr/local/bin/gatehouse

# Numeric, so that Kubernetes can tell that it is not root.
USER 10001:10001
# The default SQLite store and its key land here.
WORKDIR /data
VOLUME /data
# The sessions of one OAuth client share a refresh token. Without this, one that
# refreshes late is taken for a thief, and ends the connection for all.
ENV GATEHOUSE_REFRESH_GRACE=2m
EXPOSE 8080 9464
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8080/ready"]
ENTRYPOINT ["gatehouse"]
CMD ["serve", "--addr", ":8080", "--metrics-addr", ":9464"]
