"""Models: the catalogue, the servers that run them, the chat client and the encoders."""

import os

# Both libraries read these when they are imported, and report home unless told not to.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
