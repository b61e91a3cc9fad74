"""Records who is doing what in photos and videos."""

import os

# Both libraries report home by default, and read these only when they are first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
