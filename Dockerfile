# docs/development/packaging.md describes the build arguments.
ARG BASE_IMAGE=docker.io/library/node:24.22.2-trixie-slim@sha256:0820eaa85e07d0490446dd01d14707e17e6108a36988cf374899cd057eb3812d
ARG ARGOCD_IMAGE=quay.io/argoproj/argocd:v3.4.5@sha256:224e454cfd8c1818fec3ed17b72b2034c9a3915fa819e1dcccafc753776d446a

FROM ${ARGOCD_IMAGE} AS argocd

FROM ${BASE_IMAGE} AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts/bundle.js scripts/image-programs.ts scripts/
COPY src src
COPY crds crds
ARG DOWNLOAD_MIRROR
ARG DOWNLOAD_CHECKSUMS
RUN node --import tsx scripts/image-programs.ts /programs
RUN npm run build && npm prune --omit=dev --no-audit --no-fund
# The build context has the modes of its owner's umask, and any user must be able to run the result.
RUN chmod -R a+rX package.json crds

FROM ${BASE_IMAGE}
# OpenSSH refuses a UID that has no passwd entry. libnss-unknown gives every UID one, without writing a file.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates git git-lfs libnss-unknown openssh-client tini \
  && rm -rf /var/lib/apt/lists/*
COPY --from=argocd /usr/local/bin/argocd /usr/local/bin/
COPY --from=build /programs/ /usr/local/bin/
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
# `fleetstep doctor` compares the cluster's CRDs with these.
COPY --from=build /app/crds /app/crds
# Argo's program takes its role from the name by which it is called.
RUN ln -s argocd /usr/local/bin/argocd-k8s-auth \
  && ln -s argocd /usr/local/bin/argocd-cmp-server \
  && ln -s /app/dist/cli/main.js /usr/local/bin/fleetstep \
  && install -d -m 1777 /var/cache/fleetstep
ENV NODE_ENV=production HOME=/tmp XDG_CACHE_HOME=/var/cache
# On a large node V8 would take 128 MiB for new objects alone. A running process cannot change that.
# The others have glibc give freed memory back, which it would keep for each of Node's threads.
ENV NODE_OPTIONS=--max-semi-space-size=8 MALLOC_ARENA_MAX=1 MALLOC_TRIM_THRESHOLD_=131072
# By number, so that Kubernetes can tell that it is not root. Any other UID works too.
USER 1000:1000
# A release that does not run on this architecture fails the build, not a rollout.
RUN fleetstep --version && helm version && helm3 version && kustomize version && jsonnet --version \
  && git lfs version && argocd-k8s-auth --help > /dev/null && cat /app/crds/*.yaml > /dev/null
EXPOSE 8080
# tini reaps the ssh and helper processes that a killed git leaves behind.
ENTRYPOINT ["tini", "--", "fleetstep"]
CMD ["--help"]
