ARG ID=9
FROM base:1 AS build
ARG ID
ENV NAME=web
FROM build
USER ${ID}:${NAME:-web}
