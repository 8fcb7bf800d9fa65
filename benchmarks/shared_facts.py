"""A local verifier's answers a second with the facts shared, against one prompt a question.

    python benchmarks/shared_facts.py [--llm NAME] [--plain N]

The facts are the first 200 words of the fictional cases, and the 64 questions are spread evenly
over the starter pool. The shared side starts cold, so its time includes reading the facts. A plain
prompt costs the same however many follow, so that side times N of the 64, evenly spread.
"""

import argparse
import json
import time

import numpy as np

from lepec.pairs import Pair
from lepec.pool import STARTER, read_pool
from lepec.verifiers.language_model import LanguageModelVerifier
from lexray.language_models.local import LocalModel

WORDS, QUESTIONS = 200, 64


def timed(name: str, share: bool, pair: Pair, questions: list[str]) -> tuple[np.ndarray, list]:
    verifier = LanguageModelVerifier(LocalModel(name, share))
    verifier.answers([Pair("A warm-up.", "None")], ["Is it?", "Is it not?"])
    wall, cpu = time.perf_counter(), time.process_time()
    answers = verifier.answers([pair], questions)[0]
    seconds = [time.perf_counter() - wall, time.process_time() - cpu]
    return answers, [len(questions) / spent for spent in seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llm", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--plain", type=int, default=16, choices=(4, 8, 16, 32, 64))
    args = parser.parse_args()
    checks = [json.loads(line) for line in (STARTER / "checks.jsonl").read_text().splitlines()]
    words = " ".join(dict.fromkeys(check["facts"] for check in checks)).split()
    pair = Pair(" ".join(words[:WORDS]), checks[0]["issue"])
    pool = read_pool(STARTER / "questions.csv")
    questions = [pool[i * len(pool) // QUESTIONS].text for i in range(QUESTIONS)]
    step = QUESTIONS // args.plain
    shared, fast = timed(args.llm, True, pair, questions)
    plain, slow = timed(args.llm, False, pair, questions[::step])
    for clock, ours, theirs in zip(("wall", "CPU"), fast, slow, strict=True):
        print(
            f"Answers a {clock} second: {ours:.2f} against {theirs:.2f}, {ours / theirs:.1f} times"
        )
    print(f"Largest difference in probability: {np.abs(shared[::step] - plain).max():.1e}")


if __name__ == "__main__":
    main()
