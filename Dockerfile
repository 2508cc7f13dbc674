# One image for every container of docker-compose.yml. BASE is any Debian 12 or 13 image with Node 20.19 or newer.
ARG BASE=node:24-bookworm-slim

FROM ${BASE} AS build
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error
COPY . .
RUN npm run --silent build

FROM ${BASE}
# etcd, containerd and the other programs go to /opt/pinnace, as they go to a user's cache on a machine.
ENV XDG_CACHE_HOME=/opt \
    PATH=/usr/local/lib/pinnace/bin:/opt/pinnace/bin:${PATH}
COPY --from=build /source/package.json /usr/local/lib/pinnace/
COPY --from=build /source/bin /usr/local/lib/pinnace/bin
COPY --from=build /source/dist /usr/local/lib/pinnace/dist
COPY --from=build /source/examples /usr/local/lib/pinnace/examples
RUN pinnace container install
CMD ["pinnace", "--help"]
