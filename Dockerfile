FROM python:3.11-slim

# Cluster Autoscaler's chart runs ./cluster-autoscaler from here.
WORKDIR /
COPY LICENSE README.md pyproject.toml requirements-dev.txt source/
COPY src source/src
# pip compiles as it installs, so nothing needs to be written at run time.
RUN python -m venv --without-pip opt/trimtab \
    && python -m pip --python opt/trimtab/bin/python install --no-cache-dir \
        --constraint source/requirements-dev.txt './source[all]' \
    && ln -s opt/trimtab/bin/cluster-autoscaler cluster-autoscaler

ENV PATH=/opt/trimtab/bin:$PATH PYTHONDONTWRITEBYTECODE=1
# A number, because the kubelet cannot verify runAsNonRoot for a name.
USER 65532:65532
EXPOSE 8085
ENTRYPOINT ["trimtab"]
