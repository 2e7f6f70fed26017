# The plugin alone, for deploy/job.yaml. It talks to the API server itself, so the image has no kubectl.
ARG NODE_IMAGE=node:24-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /source
COPY . .
# `npm pack` installs the build tools and builds.
RUN npm pack && tar -xzf kubectl-cozy-*.tgz

FROM ${NODE_IMAGE}
COPY --from=build /source/package /opt/kubectl-cozy
# By number, so that the kubelet can check runAsNonRoot.
USER 1000:1000
ENTRYPOINT ["node", "/opt/kubectl-cozy/bin/run.js"]
CMD ["--help"]
