"""Writes the OpenAPI document: `python -m service.openapi [PATH]`."""

import json
import sys
from pathlib import Path

from service.app import create_app

if __name__ == "__main__":
    path = Path(sys.argv[1] if len(sys.argv) > 1 else "openapi/openapi.json")
    text = json.dumps(create_app().openapi(), indent=2, ensure_ascii=False)
    path.write_text(f"{text}\n", encoding="utf-8")
