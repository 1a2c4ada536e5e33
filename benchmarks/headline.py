"""The comparisons of the README, but for those with encoders, each in a new process."""

import subprocess
import sys
from pathlib import Path

PARTS = {
    "tagging": "accuracy speed",
    "entities": "accuracy speed_and_confidence",
    "startup": "first_prediction",
    "compat": "fit calls",
    "addresses": "addresses",
    "label_sets": "tuned",
    "spans": "litbank",
    "graphs": "accuracy",
    "transducer": "french bulgarian",
    "layers": "crf",
    "parsing": "hungarian speed",
    "annotation": "hungarian",
    "beside_spacy": "",
}


def has_run(name):
    script = Path(__file__).with_name(f"{name}.py")
    print(f"\n## {script.name}", flush=True)
    return subprocess.run([sys.executable, script, *PARTS[name].split()]).returncode == 0


if __name__ == "__main__":
    if failed := [name for name in PARTS if not has_run(name)]:
        sys.exit(f"these did not finish: {', '.join(failed)}")
