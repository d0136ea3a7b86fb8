"""`python -m fuzz READER [libFuzzer flags] [files to repeat]`. The corpus and findings go in `build/fuzz/`."""

import logging
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["watchline"]):
    from fuzz import targets

CHECKOUT = Path(__file__).parents[1]
SEEDS = {
    "feed": ["app/samples/first/*", "app/samples/later/*", "fuzz/seeds/*.xml"],
    "whitelist": ["app/*/authority-feeds.md", "app/starter/whitelists/*.md", "fuzz/seeds/*.md"],
    "opml": ["fuzz/seeds/*.opml"],
}


def main(reader, *flags):
    if reader not in SEEDS:
        sys.exit(f'there is no reader "{reader}"; use one of: {", ".join(SEEDS)}')
    corpus = CHECKOUT / "build" / "fuzz" / reader
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in (seed for pattern in SEEDS[reader] for seed in CHECKOUT.glob(pattern)):
        (corpus / f"{seed.parent.name}-{seed.name}").write_bytes(seed.read_bytes())
    logging.disable()
    words = CHECKOUT / "fuzz" / "words" / f"{reader}.dict"
    defaults = [f"-dict={words}", f"-artifact_prefix={corpus}-", "-max_len=8192", "-timeout=20", "-print_final_stats=1"]
    inputs = [] if any(not flag.startswith("-") for flag in flags) else [str(corpus)]
    atheris.Setup([sys.argv[0], *inputs, *defaults, *flags], getattr(targets, reader))
    atheris.Fuzz()


main(*sys.argv[1:] or [""])
