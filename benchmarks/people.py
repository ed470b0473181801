"""How soon a click on the trial page is answered, with 30 participants at work.

One is a real browser, timed from the click to the paint. The other 29 send what it does, and are
timed to the server's answer. A call's answer is the page's "Running…": the method's own time, and
its wait for a core, are left out.
"""

import asyncio
import random
import re
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
from _timing import EVALXRL
from playwright.sync_api import sync_playwright

VISITORS, TARGET = 30, 150
PAUSE = 2.0
"""Seconds between a visitor's actions, at most."""
LINES = ["mask fan_a wind_m_s", "offset damper -0.05", "override fan_b when load_b_kw > 92"]

# Milliseconds from a click to the first paint after the page has changed in the way named.
TIMED = """async ([selector, outcome]) => {
  const started = performance.now();
  document.querySelector(selector).click();
  while (!document.querySelector(outcome)) await new Promise(requestAnimationFrame);
  await new Promise((done) => setTimeout(done));
  return performance.now() - started;
}"""


@contextmanager
def study():
    with tempfile.TemporaryDirectory() as folder:
        (consent := Path(folder, "consent.md")).write_text("This is a benchmark.")
        options = {
            "coder": "external:people",
            "malfunctions": "datacenter/frozen-1",
            "arms": "rows,saliency",
            "repeats": VISITORS // 2,
            "seed": random.randrange(2**31),  # Or explanations would come from the cache.
            "consent": consent,
            "port": 0,
            "out": Path(folder, "study"),
        }
        command = [*EVALXRL, "run", *(f"--{name}={value}" for name, value in options.items())]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                lines = (server.stdout.readline() for _ in range(VISITORS))
                yield [re.search(r"http://\S+", line)[0] for line in lines]
            finally:
                server.send_signal(signal.SIGINT)


async def participant(link, client, times):
    address, _, token = link.rpartition("/")
    pauses = random.Random(token)

    async def ask(verb, pause=PAUSE, **body):
        await asyncio.sleep(pauses.uniform(0, pause))
        started = time.perf_counter()
        answer = (await client.post(f"{address}/api/trial/{token}/{verb}", json=body)).json()
        times[verb].append(1000 * (time.perf_counter() - started))
        assert "error" not in answer and not answer.get("failed"), answer
        return answer

    await ask("state")
    for position in (1, 2):
        method = (await ask("begin", position=position - 1))["trial"]["methods"][0]["id"]
        state = await ask("explain", position=position, method=method)
        for count in range(1, len(LINES) + 1):
            await ask("check", position=position, repairs="\n".join([*LINES[:count], "sca"]))
        while state.get("waiting") or state["explaining"]:
            state = await ask("wait", pause=0)
        await ask("submit", position=position, repairs="\n".join(LINES))


async def participants(links):
    times = defaultdict(list)
    async with httpx.AsyncClient(timeout=600, trust_env=False) as client:
        await asyncio.gather(*(participant(link, client, times) for link in links))
    return {verb: each for verb, each in times.items() if verb != "wait"}


def in_browser(page):
    def click(selector, outcome):
        page.wait_for_timeout(1000 * PAUSE / 2)
        return page.evaluate(TIMED, [selector, outcome])

    for _ in range(2):
        yield click(".rest .primary", ".bench")
        yield click(".methods form > button", ".methods [aria-disabled=true]")
        yield click(".repairs [role=option]", ".repairs [role=option]")
        page.locator("textarea").fill("\n".join(LINES))
        page.wait_for_selector(".answer", timeout=600_000)
        yield click(".repairs > .controls button", "dialog[open]")
        yield click("dialog .primary", ".rest")


def report(name, times):
    slow = statistics.quantiles(times, n=20, method="inclusive")[-1]
    print(
        f"{name:<10}{len(times):4} clicks  median {statistics.median(times):4.0f} ms  "
        f"95th percentile {slow:4.0f} ms  {slow / TARGET:.2f} of {TARGET} ms"
    )


def main():
    with sync_playwright() as playwright, study() as (link, *links), ThreadPoolExecutor(1) as pool:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(link)
        page.wait_for_selector(".rest")
        others = pool.submit(asyncio.run, participants(links))
        times = {"browser": list(in_browser(page)), **others.result()}
    for name, each in times.items():
        report(name, each)
    report("all", [one for each in times.values() for one in each])


if __name__ == "__main__":
    main()
