FROM python:3.12-slim

RUN apt-get update \
    && apt-get install -y --no-install-recommends chromium fonts-dejavu-core libgomp1 tesseract-ocr \
    && rm -rf /var/lib/apt/lists/*

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[browser]" \
    && useradd --create-home research \
    && install -d -o research /data /models

USER research
ENV RESEARCH_HOME=/data RESEARCH_MODELS_DIR=/models
EXPOSE 8800
CMD ["bash", "/source/scripts/container.sh"]
