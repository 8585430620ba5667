"""Writes report.png, the picture of the HTML report. It needs Chromium on PATH."""

import base64
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from tests.explain.browser import Browser  # noqa: E402

DIMS = "batch=1..8,new=1..64,past=0..1984,total=1..2048"
WIDTH = 1100

with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
    report = Path(folder, "report.html")
    command = ["explain", "examples/decoder.onnxtxt", "--dim", DIMS, "-o", str(report)]
    subprocess.run([sys.executable, "-m", "symshape", *command], cwd=ROOT, check=True)
    browser = Browser(Path(folder, "profile"))
    try:
        browser.call("Emulation.setScrollbarsHidden", hidden=True)
        browser.resize(WIDTH, 2000)
        browser.open(report)
        top, bottom = browser.evaluate("[byId('sizes').offsetTop - 10, byId('values').offsetTop - 2]")
        clip = {"x": 10, "y": top, "width": WIDTH - 20, "height": bottom - top, "scale": 1}
        picture = browser.call("Page.captureScreenshot", clip=clip)["data"]
    finally:
        browser.close()
(ROOT / "docs" / "report.png").write_bytes(base64.b64decode(picture))
