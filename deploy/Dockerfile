# Build from the repository's root: docker build -f deploy/Dockerfile -t changeover .
# Debian and not Alpine: Temporal's SDK has native code for glibc only.
FROM node:24-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
# With scripts, npm would build before the source is there.
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts && rm -r dist/bench

FROM node:24-bookworm-slim
# The worker checks Temporal's certificate against the system's roots, which the slim image lacks.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o node -g node -m 700 /data
ENV NODE_ENV=production
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
# The image's "node" user, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 4400 4401 4402
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["--help"]
